# The targets with compiled code. An installed package has their sources, so they are built with the project's own
# compiler and flags: once, and only if a program links them.
#   cdib::compiled   the engine (see cdib/core/compiled.hpp), and the subcommands where their dependencies are found
#   cdib::cli        the subcommands alone, for a program that compiles the engine itself

# Only headers are needed, and importing their packages' targets could clash with the project's own.
function(cdib_add_subcommands target folder)
  foreach(header CLI/CLI.hpp fmt/core.h boost/math/distributions/students_t.hpp)
    string(REGEX REPLACE "/.*" "" name ${header})
    find_path(CDIB_${name}_INCLUDE_DIR ${header})
    if(CDIB_${name}_INCLUDE_DIR)
      target_include_directories(${target} SYSTEM PRIVATE ${CDIB_${name}_INCLUDE_DIR})
    elseif(CDIB_BUILD_CLI)
      message(FATAL_ERROR "The cdib command needs ${header}: install CLI11, fmt and Boost, or set CDIB_BUILD_CLI=OFF")
    elseif(target STREQUAL cdib_compiled)
      return()
    endif()
  endforeach()
  target_sources(${target} PRIVATE ${folder}/command.cpp ${folder}/comparison.cpp)
  target_compile_definitions(${target} PUBLIC CDIB_COMPILED_COMMAND)
  find_package(SQLite3 QUIET)
  if(SQLite3_FOUND AND EXISTS ${CDIB_boost_INCLUDE_DIR}/boost/beast/http/read.hpp)
    target_sources(${target} PRIVATE ${folder}/server.cpp)
    target_compile_definitions(${target} PRIVATE CDIB_WITH_SERVER)
    target_link_libraries(${target} PRIVATE SQLite::SQLite3)
  endif()
  set(gcc_or_clang "$<CXX_COMPILER_ID:GNU,Clang,AppleClang>")
  set_source_files_properties(${folder}/comparison.cpp PROPERTIES COMPILE_OPTIONS "$<${gcc_or_clang}:-Og>")
  set_source_files_properties(${folder}/server.cpp PROPERTIES COMPILE_OPTIONS "$<${gcc_or_clang}:-O1>")
  # Beside a compiled engine, the subcommands do little but parse options and print.
  set_source_files_properties(${folder}/command.cpp PROPERTIES
    COMPILE_OPTIONS "$<$<AND:${gcc_or_clang},$<STREQUAL:$<TARGET_PROPERTY:NAME>,cdib_compiled>>:-O1>")
endfunction()

# Sets CDIB_CAN_DISPATCH. It takes GCC 12 and a loader with indirect functions, on x86-64.
function(cdib_check_dispatch)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles([=[
    #ifndef __clang__
    [[gnu::target_clones("arch=x86-64-v3", "default")]] int level() { return __builtin_cpu_supports("x86-64-v4"); }
    #endif
    int main() { return level(); }]=] CDIB_CAN_DISPATCH)
endfunction()

# The kernels for SSE2, AVX2 and AVX-512, of which the loader picks one.
function(cdib_add_dispatch folder)
  target_compile_definitions(cdib_compiled PUBLIC CDIB_DISPATCH)
  target_sources(cdib_compiled PRIVATE ${folder}/dispatch.cpp)
  set_source_files_properties(${folder}/dispatch.cpp PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-fno-lto")
  foreach(level v1 v3 v4)
    set(kernels cdib_kernels_${level})
    string(REPLACE "-v1" "" architecture x86-64-${level})
    add_library(${kernels} OBJECT EXCLUDE_FROM_ALL ${folder}/kernels.cpp)
    set_target_properties(${kernels} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(${kernels} PRIVATE cdib::cdib)
    target_compile_definitions(${kernels} PRIVATE CDIB_COMPILED CDIB_DISPATCH CDIB_BUILDING_KERNELS=kernels_${level})
    target_compile_options(${kernels} PRIVATE -march=${architecture} -O3 -fwhole-program -fno-lto)
    target_sources(cdib_compiled PRIVATE $<TARGET_OBJECTS:${kernels}>)
  endforeach()
endfunction()

function(cdib_add_compiled_libraries folder)
  if(TARGET cdib_compiled)
    return()
  endif()
  add_library(cdib_compiled STATIC EXCLUDE_FROM_ALL ${folder}/engine.cpp)
  add_library(cdib::compiled ALIAS cdib_compiled)
  target_compile_definitions(cdib_compiled PUBLIC CDIB_COMPILED)
  set_target_properties(cdib_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)  # a plug-in may link it
  target_compile_options(cdib_compiled PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-fno-semantic-interposition>)
  cdib_check_dispatch()
  if(CDIB_NATIVE OR NOT (DEFINED CDIB_NATIVE OR CDIB_CAN_DISPATCH))
    target_link_libraries(cdib_compiled PUBLIC cdib::native)
  else()
    target_link_libraries(cdib_compiled PUBLIC cdib::cdib)
  endif()
  if(CDIB_SANITIZE)
    return()
  elseif(CDIB_CAN_DISPATCH AND NOT CDIB_NATIVE)
    cdib_add_dispatch(${folder})
  endif()
  cdib_add_subcommands(cdib_compiled ${folder})

  add_library(cdib_cli STATIC EXCLUDE_FROM_ALL)
  add_library(cdib::cli ALIAS cdib_cli)
  target_link_libraries(cdib_cli PUBLIC cdib::cdib)
  cdib_add_subcommands(cdib_cli ${folder})
endfunction()
