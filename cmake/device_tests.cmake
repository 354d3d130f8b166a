# The CUDA backend's tests. The same sources are built twice: by nvcc for a GPU, and by the host compiler for the rig.

set(device_tests operations models)
set(device_dir ${PROJECT_SOURCE_DIR}/tests/device)

function(cdib_skip_tests group reason)
  message(STATUS "Skipping the ${group} tests: ${reason}")
  cdib_add_test(${group}/all bash -c "echo 'Skipped: ${reason}' && exit 77")
endfunction()

# A CTest test for each source file.
function(cdib_add_device_tests group target)
  foreach(name IN LISTS device_tests)
    cdib_add_test(${group}/${name} $<TARGET_FILE:${target}> --source-file=*/${name}.cu)
    set_tests_properties(${group}/${name} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 ")
  endforeach()
endfunction()

file(REMOVE ${PROJECT_BINARY_DIR}/rig.flags)
if(NOT cdib_with_cuda)
  cdib_skip_tests(gpu "this build has no CUDA toolkit")
  cdib_skip_tests(device-on-host "this build has no CUDA toolkit")
  return()
endif()

# What both builds are compared with. As a library it is linked last, so the rig keeps its own sanitized functions.
add_library(cdib_device_reference STATIC ${device_dir}/reference.cpp)
target_include_directories(cdib_device_reference PRIVATE tests)
target_compile_options(cdib_device_reference PRIVATE ${cdib_warnings} -Og)
target_link_libraries(cdib_device_reference PRIVATE cdib::serve)

list(TRANSFORM device_tests REPLACE ".+" "${device_dir}/\\0.cu" OUTPUT_VARIABLE sources)
cdib_add_program(cdib_gpu_tests tests/gpu
  SOURCES ${device_dir}/gpu_main.cpp ${sources} LINK cdib_device_reference cdib::cuda doctest::doctest)
target_include_directories(cdib_gpu_tests PRIVATE tests)
target_compile_definitions(cdib_gpu_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(cdib_gpu_tests PRIVATE $<IF:$<COMPILE_LANGUAGE:CUDA>,-lineinfo,-O0>)
set(CDIB_GPU_TEST_ARCHITECTURES "" CACHE STRING
  "For a quicker test build: these architectures alone, and unoptimised code in the CUDA module")
if(CDIB_GPU_TEST_ARCHITECTURES)
  set_target_properties(cdib_gpu_tests PROPERTIES CUDA_ARCHITECTURES "${CDIB_GPU_TEST_ARCHITECTURES}")
  if(TARGET cdib_command_cuda)
    set_target_properties(cdib_command_cuda PROPERTIES CUDA_ARCHITECTURES "${CDIB_GPU_TEST_ARCHITECTURES}")
  endif()
endif()
# They take nvcc minutes. Without a driver they could only skip, and the command's module still has every kernel.
find_program(CDIB_NVIDIA_SMI nvidia-smi)
if(CDIB_NVIDIA_SMI)
  cdib_add_device_tests(gpu cdib_gpu_tests)
else()
  set_target_properties(cdib_gpu_tests PROPERTIES EXCLUDE_FROM_ALL ON)
  cdib_skip_tests(gpu "this machine has no NVIDIA driver")
endif()

if(TARGET cdib_command)
  cdib_add_test(cuda/command bash ${device_dir}/command.sh $<TARGET_FILE:cdib_command>)
endif()
if(PROJECT_IS_TOP_LEVEL AND CDIB_INSTALL)
  cdib_add_test(cuda/package ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER} CUDACXX=${CMAKE_CUDA_COMPILER}
    CMAKE_GENERATOR=${CMAKE_GENERATOR} bash ${PROJECT_SOURCE_DIR}/tests/package/cuda/use.sh ${PROJECT_SOURCE_DIR}
    ${PROJECT_BINARY_DIR})
  set_tests_properties(cuda/package PROPERTIES RESOURCE_LOCK build_folder COST 100)
endif()

find_path(CDIB_CCCL_DIR thrust/version.h PATHS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl NO_DEFAULT_PATH)
if(NOT CDIB_CCCL_DIR MATCHES "cccl$")
  cdib_skip_tests(device-on-host "the rig needs include/cccl, from CUDA 13")
  return()
endif()

# The rig's headers come before the toolkit's. These flags go in a response file too, which clang-tidy reads.
set(rig_folders ${CDIB_CCCL_DIR} ${CUDAToolkit_INCLUDE_DIRS})
list(REMOVE_ITEM rig_folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
set(rig_definition THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
list(TRANSFORM rig_folders REPLACE ".+" "-isystem \"\\0\"" OUTPUT_VARIABLE flags)
list(JOIN flags "\n" flags)
file(WRITE ${PROJECT_BINARY_DIR}/rig.flags
  "-I\"${device_dir}/rig/include\"\n-I\"${PROJECT_SOURCE_DIR}/tests\"\n-D${rig_definition}\n${flags}\n")

cdib_glob(sources tests/device/rig/*.cpp)
add_library(cdib_rig STATIC ${sources} tests/main.cpp)
target_include_directories(cdib_rig PUBLIC ${device_dir}/rig/include tests)
target_include_directories(cdib_rig SYSTEM PUBLIC ${rig_folders})
target_compile_definitions(cdib_rig PUBLIC ${rig_definition})
target_compile_options(cdib_rig PRIVATE ${cdib_warnings})
target_link_libraries(cdib_rig PUBLIC cdib::serve doctest::doctest)
cdib_sanitize(cdib_rig address)
target_compile_options(cdib_rig PRIVATE -O2)

foreach(name IN LISTS device_tests)
  file(GENERATE OUTPUT rig/${name}.cpp CONTENT "#include \"${device_dir}/${name}.cu\"\n")
endforeach()
list(TRANSFORM device_tests REPLACE ".+" "${PROJECT_BINARY_DIR}/rig/\\0.cpp" OUTPUT_VARIABLE sources)
cdib_add_program(cdib_rig_tests tests/device_on_host SOURCES ${sources} LINK cdib_device_reference cdib_rig)
target_compile_definitions(cdib_rig_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
cdib_sanitize(cdib_rig_tests address)
cdib_add_device_tests(device-on-host cdib_rig_tests)

cdib_glob(headers include/cdib/backend/cuda/*.hpp)
set(planted ${PROJECT_BINARY_DIR}/rig/planted)
add_custom_command(OUTPUT ${planted}/operations.cpp DEPENDS ${headers} ${device_dir}/faults.sh VERBATIM
  COMMAND bash ${device_dir}/faults.sh plant ${planted} ${PROJECT_SOURCE_DIR})
cdib_add_program(cdib_planted tests/planted_faults SOURCES ${planted}/operations.cpp LINK cdib_rig)
target_include_directories(cdib_planted BEFORE PRIVATE ${planted})
target_compile_definitions(cdib_planted PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
cdib_sanitize(cdib_planted address)
set_target_properties(cdib_planted PROPERTIES EXCLUDE_FROM_ALL ON)
cdib_add_test(planted/build ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target cdib_planted)
set_tests_properties(planted/build PROPERTIES RESOURCE_LOCK build_folder FIXTURES_SETUP planted)
cdib_add_test(planted/faults bash ${device_dir}/faults.sh find ${planted} $<TARGET_FILE:cdib_planted>)
set_tests_properties(planted/faults PROPERTIES FIXTURES_REQUIRED planted)

set(rig_compiler ${header_compiler} @${PROJECT_BINARY_DIR}/rig.flags)
cdib_add_test(header/precompile_cuda ${compiles_alone} prepare ${precompiled}_cuda
  "cdib/backend/cuda/loops.hpp cdib/backend/cuda/device.hpp" ${rig_compiler})
set_tests_properties(header/precompile_cuda PROPERTIES FIXTURES_SETUP precompiled_cuda)
cdib_glob(of_methods include/cdib/methods/*/*_on_cuda.hpp)
foreach(header IN LISTS headers of_methods)
  cmake_path(RELATIVE_PATH header BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/include/cdib OUTPUT_VARIABLE name)
  cdib_add_test(header/${name} ${compiles_alone} check ${precompiled}_cuda cdib/${name} ${rig_compiler})
  set_tests_properties(header/${name} PROPERTIES LABELS header FIXTURES_REQUIRED precompiled_cuda)
endforeach()
