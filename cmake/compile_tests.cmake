# Tests of what compiles, what links and what must not compile.

# The flags for parsing any file of the project go in a response file, which clang-tidy reads too.
set(flags -std=c++20 -fopenmp-simd -DCDIB_OPENMP_SIMD ${OpenMP_CXX_FLAGS} "-I\"${PROJECT_SOURCE_DIR}/include\"")
foreach(dependency Eigen3::Eigen nlohmann_json::nlohmann_json doctest::doctest)
  get_target_property(folders ${dependency} INTERFACE_INCLUDE_DIRECTORIES)
  list(REMOVE_ITEM folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES} folders-NOTFOUND)
  list(TRANSFORM folders REPLACE ".+" "-isystem \"\\0\"")
  list(APPEND flags ${folders})
endforeach()
if(cdib_with_mpi)
  list(TRANSFORM MPI_CXX_INCLUDE_DIRS REPLACE ".+" "-isystem \"\\0\"" OUTPUT_VARIABLE folders)
  list(APPEND flags ${folders} -DCDIB_WITH_MPI)
endif()
if(CDIB_BUILD_PYTHON)
  list(APPEND flags "-isystem \"${Python_INCLUDE_DIRS}\"" "-isystem \"${NB_DIR}/include\"")
endif()
list(JOIN flags "\n" flags)
file(GENERATE OUTPUT parse.flags CONTENT "${flags}\n")
set(compiler ${CMAKE_CXX_COMPILER} @${PROJECT_BINARY_DIR}/parse.flags)
set(parse ${compiler} -fsyntax-only)

# Headers that many others include, the costliest first, are precompiled for the tests of those others.
# Clang keeps their instantiated templates too, which makes those tests several times as quick as under GCC.
find_program(CDIB_CLANG clang++)
set(header_compiler ${compiler} ${cdib_warnings})
if(CDIB_CLANG)
  set(header_compiler ${CDIB_CLANG} @${PROJECT_BINARY_DIR}/parse.flags -fpch-instantiate-templates -Wall -Wextra)
endif()
set(precompiled ${PROJECT_BINARY_DIR}/precompiled)
set(compiles_alone bash ${PROJECT_SOURCE_DIR}/tests/support/compiles_alone.sh)

# Under CDIB_COMPILED a header gets the least from those that it includes, so that check is both stricter and quicker.
# A header with entries to the engine is checked with their definitions.
set(mode_compiled -DCDIB_COMPILED -DCDIB_COMPILED_COMMAND)
set(common_compiled "cdib/cli/commands.hpp cdib/compare/study.hpp cdib/train/introspection.hpp cdib/io/model_file.hpp \
cdib/nn/nn.hpp cdib/nn/builder.hpp nlohmann/json.hpp Eigen/Core cdib/core/error.hpp")
set(common_inline "cdib/serve/open_model.hpp nlohmann/json.hpp")
foreach(mode compiled inline)
  cdib_add_test(header/precompile_${mode}
    ${compiles_alone} prepare ${precompiled}_${mode} "${common_${mode}}" ${header_compiler} ${mode_${mode}})
  set_tests_properties(header/precompile_${mode} PROPERTIES FIXTURES_SETUP precompiled_${mode} COST 100)
endforeach()

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/*.hpp)
list(FILTER headers EXCLUDE REGEX "^cdib/backend/cuda|_on_cuda")
if(NOT cdib_with_mpi)
  list(REMOVE_ITEM headers cdib/mpi.hpp)
endif()
set(includes "")
foreach(header IN LISTS headers)
  string(REGEX REPLACE "^cdib/" "header/" name ${header})
  file(STRINGS include/${header} entries REGEX "^#if CDIB_DEFINES_(ENGINE|KERNELS)")
  set(mode compiled)
  if(entries)
    set(mode inline)
  endif()
  cdib_add_test(${name} ${compiles_alone} check ${precompiled}_${mode} ${header} ${header_compiler} ${mode_${mode}})
  # All of them take a quarter of an hour of one core, so only those that the docs tell users to include run in CI.
  set(label inner_header)
  if(header MATCHES "^cdib/(methods/)?[^/]+$")
    set(label header)
  endif()
  set_tests_properties(${name} PROPERTIES LABELS ${label} FIXTURES_REQUIRED precompiled_${mode})
  string(APPEND includes "#include <${header}>\n")
endforeach()

# One object is linked twice, which fails if a definition lacks `inline`.
file(GENERATE OUTPUT link/every_header.cpp CONTENT "${includes}")
add_library(cdib_every_header OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/link/every_header.cpp)
target_link_libraries(cdib_every_header PUBLIC cdib::cdib)
target_include_directories(cdib_every_header SYSTEM PRIVATE ${MPI_CXX_INCLUDE_DIRS})
target_compile_options(cdib_every_header PRIVATE ${cdib_warnings} -O0)
file(GENERATE OUTPUT link/main.cpp CONTENT "int main() {}\n")
cdib_add_program(cdib_link tests/link SOURCES ${PROJECT_BINARY_DIR}/link/main.cpp LINK cdib_every_header)
target_link_options(cdib_link PRIVATE $<TARGET_OBJECTS:cdib_every_header>)
set_target_properties(cdib_link PROPERTIES EXCLUDE_FROM_ALL ON)
cdib_add_test(header/two_files_link ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target cdib_link)
set_tests_properties(header/two_files_link PROPERTIES RESOURCE_LOCK build_folder COST 30)

cdib_add_test(header/layers python3 ${PROJECT_SOURCE_DIR}/tests/support/layers.py ${PROJECT_SOURCE_DIR}/include/cdib)

cdib_glob(sources tests/compile_fail/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  cdib_add_test(compile_fail/${name} bash ${PROJECT_SOURCE_DIR}/tests/support/must_not_compile.sh ${source} ${parse} -DCDIB_COMPILED)
endforeach()
