# cdib::cli, the command's subcommands, for a program that calls cli_main. An installed package has their sources, so
# they are compiled with the project's own compiler and flags: once, and only if a program links them.

function(cdib_add_cli_library folder version)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(TARGET cdib_cli OR NOT sources)
    return()
  endif()
  add_library(cdib_cli STATIC EXCLUDE_FROM_ALL ${sources})
  add_library(cdib::cli ALIAS cdib_cli)
  target_link_libraries(cdib_cli PUBLIC cdib::cdib)
  target_compile_definitions(cdib_cli PRIVATE FMT_HEADER_ONLY CDIB_PROJECT_VERSION="${version}")

  # Only headers are needed, and importing their packages' targets could clash with the project's own.
  foreach(header CLI/CLI.hpp fmt/core.h boost/math/distributions/students_t.hpp)
    string(REGEX REPLACE "/.*" "" name ${header})
    find_path(CDIB_${name}_INCLUDE_DIR ${header})
    if(CDIB_${name}_INCLUDE_DIR)
      target_include_directories(cdib_cli SYSTEM PRIVATE ${CDIB_${name}_INCLUDE_DIR})
    elseif(CDIB_BUILD_CLI)
      message(FATAL_ERROR "The cdib command needs ${header}: install CLI11, fmt and Boost, or set CDIB_BUILD_CLI=OFF")
    endif()
  endforeach()

  # Most of a file's build time goes on the headers, so the subcommands are compiled as one. The report's code is
  # apart, since it runs for a second and would take a minute to optimise.
  set_target_properties(cdib_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_source_files_properties(${folder}/compare.cpp PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-Og>")
endfunction()
