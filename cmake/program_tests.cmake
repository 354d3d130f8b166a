# Tests that run whole programs: the examples, the command, and an outside project that uses the package.

cdib_glob(sources examples/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(target cdib_example_${name})
  if(name STREQUAL serve)
    cdib_add_program(${target} examples/${name} SOURCES ${source} LINK cdib::serve)
    cdib_add_test(example/serve $<TARGET_FILE:${target}> ../quick_start/shop.safetensors)
    set_tests_properties(example/serve PROPERTIES FIXTURES_REQUIRED quick_start)
    cdib_add_test(example/serve_links_no_openmp ${CMAKE_OBJDUMP} -p $<TARGET_FILE:${target}>)
    set_tests_properties(example/serve_links_no_openmp PROPERTIES FAIL_REGULAR_EXPRESSION "lib[gi]?omp")
  else()
    cdib_add_program(${target} examples/${name} SOURCES ${source} LINK cdib::compiled)
    cdib_add_test(example/${name} $<TARGET_FILE:${target}>)
    set_tests_properties(example/${name} PROPERTIES FIXTURES_SETUP ${name})
  endif()
  target_compile_options(${target} PRIVATE -O1) # they run for seconds, and take far longer to optimise
endforeach()

cdib_add_test(example/own_variant_compares bash ${PROJECT_SOURCE_DIR}/tests/support/own_variant.sh
  $<TARGET_FILE:cdib_example_own_variant>)

cdib_glob(pages docs/*.md)
list(FILTER pages EXCLUDE REGEX "/cuda\\.md$") # examples/on_gpu.cu has its lines, for nvcc
set(snippets ${PROJECT_SOURCE_DIR}/tests/support/snippets.py)
add_custom_command(OUTPUT snippets.cpp DEPENDS ${snippets} README.md ${pages} VERBATIM
  COMMAND python3 ${snippets} snippets.cpp ${PROJECT_SOURCE_DIR}/README.md ${pages})
cdib_add_program(cdib_snippets tests/snippets SOURCES ${PROJECT_BINARY_DIR}/snippets.cpp LINK cdib::compiled)
target_compile_options(cdib_snippets PRIVATE -O0 -Wno-shadow -Wno-unused)
cdib_add_test(example/snippets_of_the_docs $<TARGET_FILE:cdib_snippets>)

if(TARGET cdib_command)
  add_library(cdib_failing_calls MODULE tests/support/preload/failing_calls.cpp)
  target_compile_options(cdib_failing_calls PRIVATE ${cdib_warnings})
  target_link_libraries(cdib_failing_calls PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(cdib_tests cdib_failing_calls)
  cdib_glob(scripts tests/cli/*.sh)
  foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    cdib_add_test(cli/${name} bash ${script} $<TARGET_FILE:cdib_command> ${CDIB_SHARED_DIR})
  endforeach()
  set_property(TEST cli/failed_writes APPEND PROPERTY ENVIRONMENT FAILING_CALLS=$<TARGET_FILE:cdib_failing_calls>)
endif()

if(CDIB_BUILD_PYTHON)
  cdib_glob(sources tests/python/test_*.py)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    cdib_add_test(python/${name} ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/python
      CDIB_COMMAND=$<TARGET_FILE:cdib_command>
      ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider --basetemp=pytest ${source})
  endforeach()
endif()

if(PROJECT_IS_TOP_LEVEL AND CDIB_INSTALL)
  foreach(way install archive subdirectory fetch)
    cdib_add_test(package/${way} ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER} CMAKE_GENERATOR=${CMAKE_GENERATOR}
      bash ${PROJECT_SOURCE_DIR}/tests/package/use.sh ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  endforeach()
  set_tests_properties(package/install package/archive PROPERTIES RESOURCE_LOCK build_folder COST 30)
endif()
