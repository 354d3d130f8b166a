# A user's project, which gets cdib in one of three ways.
cmake_minimum_required(VERSION 3.22)
project(shop LANGUAGES CXX)

if(CDIB_FOLDER)
  add_subdirectory(${CDIB_FOLDER} cdib)
elseif(CDIB_URL)
  include(FetchContent)
  FetchContent_Declare(cdib GIT_REPOSITORY ${CDIB_URL} GIT_TAG main)
  FetchContent_MakeAvailable(cdib)
else()
  find_package(cdib 0.1 REQUIRED)
endif()

if(TARGET cdib_command OR TARGET cdib_tests OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "cdib brought its own programs or its build type into a user's project")
endif()

enable_testing()
foreach(library serve cdib native)
  add_executable(uses_${library} main.cpp)
  target_link_libraries(uses_${library} PRIVATE cdib::${library})
  add_test(NAME ${library} COMMAND uses_${library})
endforeach()

# Looked for only now, so that cdib must find it for itself.
find_package(OpenMP QUIET COMPONENTS CXX)
set_tests_properties(serve PROPERTIES PASS_REGULAR_EXPRESSION "^simd\n")
if(OpenMP_CXX_FOUND)
  set_tests_properties(cdib native PROPERTIES PASS_REGULAR_EXPRESSION "^simd threads\n")
endif()

if(EXAMPLE)
  add_executable(example ${EXAMPLE})
  target_link_libraries(example PRIVATE cdib::cdib)
  add_test(NAME example COMMAND example)
endif()

# Only built on request, since the command takes minutes. Configuring them fails without the targets or their sources.
foreach(library cli compiled)
  add_executable(with_${library} EXCLUDE_FROM_ALL ../../examples/own_variant.cpp)
  target_link_libraries(with_${library} PRIVATE cdib::${library})
endforeach()
