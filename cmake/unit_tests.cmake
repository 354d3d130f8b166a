# One doctest program, and a CTest test for each of its files.

find_package(doctest REQUIRED)
cmake_path(SET default_shared_dir NORMALIZE ${PROJECT_SOURCE_DIR}/../shared)
set(CDIB_SHARED_DIR ${default_shared_dir} CACHE PATH "Data sets and reference results; tests that lack theirs skip")
if(CDIB_SANITIZE)
  set(CDIB_SHARED_DIR "") # whole data sets would take minutes, on the same code
endif()
set(cdib_test_definitions
  CDIB_SHARED_DIR="${CDIB_SHARED_DIR}" CDIB_FIXTURE_DIR="${PROJECT_SOURCE_DIR}/tests/fixtures")

# cdib_add_test(<group>/<name> <command>...) runs the command in an empty folder, scratch/<group>/<name>.
function(cdib_add_test name)
  add_test(NAME ${name} COMMAND bash -c [[rm -rf "$0" && mkdir -p "$0" && cd "$0" && exec "$@"]]
    ${PROJECT_BINARY_DIR}/scratch/${name} ${ARGN})
  cmake_path(GET name PARENT_PATH group)
  set_tests_properties(${name} PROPERTIES
    LABELS ${group} SKIP_RETURN_CODE 77 TIMEOUT 900 ENVIRONMENT "UBSAN_OPTIONS=print_stacktrace=1")
endfunction()

if(CDIB_SANITIZE MATCHES thread)
  cdib_glob(test_sources tests/serving_threads_test.cpp)
else()
  cdib_glob(test_sources tests/*_test.cpp)
endif()
cdib_glob(support_sources tests/support/*.cpp)

cdib_add_program(cdib_tests tests/unit
  SOURCES tests/main.cpp ${support_sources} ${test_sources} LINK cdib::compiled doctest::doctest)
target_include_directories(cdib_tests PRIVATE tests)
target_compile_definitions(cdib_tests PRIVATE ${cdib_test_definitions} DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
# Each file would instantiate the library anew, so they are compiled as one, beside doctest's own code.
set_target_properties(cdib_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(tests/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
if(CDIB_SANITIZE)
  cdib_sanitize(cdib_tests ${CDIB_SANITIZE})
  cdib_sanitize(cdib_compiled ${CDIB_SANITIZE})
  # These add code to every dereference, and AddressSanitizer finds most of what they would. The fuzzers keep them.
  foreach(target cdib_tests cdib_compiled)
    target_compile_options(${target} PRIVATE -fno-sanitize=null,alignment,vptr,object-size,pointer-overflow)
  endforeach()
else()
  # That halves their build. The command's tests and the examples run fully optimised code.
  target_compile_options(cdib_tests PRIVATE -O1)
  target_link_libraries(cdib_tests PRIVATE cdib::native) # so their own loops are compiled for one instruction set
endif()

foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  cdib_add_test(unit/${name} $<TARGET_FILE:cdib_tests> --source-file=*/${name}.cpp)
  set_tests_properties(unit/${name} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()
