# cdib::cuda, which .cu files link to use the CUDA backend, and the toolkit for cdib's own programs.

# An older nvcc would end the configuration with errors of its own, so it is asked before the language is enabled.
function(cdib_check_nvcc is_usable)
  set(${is_usable} ON PARENT_SCOPE)
  find_program(nvcc NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc PATHS ENV CUDA_PATH PATH_SUFFIXES bin NO_CACHE)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE banner ERROR_QUIET)
  if(NOT banner MATCHES "release ([0-9.]+)" OR CMAKE_MATCH_1 VERSION_GREATER_EQUAL 12.4)
    return()
  endif()
  set(problem "cdib needs CUDA 12.4 or later, but ${nvcc} is from ${CMAKE_MATCH_1}")
  if(NOT CDIB_CUDA STREQUAL AUTO)
    message(FATAL_ERROR "${problem}")
  endif()
  message(STATUS "${problem}, so this build is for the host alone")
  set(${is_usable} OFF PARENT_SCOPE)
endfunction()

if(CDIB_CUDA AND NOT CDIB_SANITIZE)
  cdib_check_nvcc(nvcc_is_usable)
  if(nvcc_is_usable AND CDIB_CUDA STREQUAL AUTO)
    include(CheckLanguage)
    check_language(CUDA)
  endif()
  if(nvcc_is_usable AND (CMAKE_CUDA_COMPILER OR NOT CDIB_CUDA STREQUAL AUTO))
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
    endif()
    enable_language(CUDA)
    if(CDIB_CUDA STREQUAL AUTO)
      find_package(CUDAToolkit 12)
    else()
      find_package(CUDAToolkit 12 REQUIRED)
    endif()
    if(TARGET CUDA::cublas)
      set(cdib_with_cuda ON)
      find_path(CDIB_NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
      find_library(CDIB_NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
      # nvcc always optimises kernels. Its -O is for the host's code, which only the command needs to be fast.
      string(REGEX REPLACE "-O[0-3] ?" "" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
    endif()
  endif()
elseif(CMAKE_CUDA_COMPILER_LOADED)
  find_package(CUDAToolkit) # for a parent project
endif()

# It is installed even from a machine without a toolkit. CMake knows cuda_std_20 only from 3.25.2.
cdib_add_library(cuda)
target_link_libraries(cdib_cuda INTERFACE cdib_cdib CUDA::cublas)
# nvcc only warns of a kernel that calls a host function, and then leaves the call and all that depends on it out.
target_compile_options(cdib_cuda INTERFACE
  "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--diag-error=20011,20013,20014,20015>")

set(cdib_cuda_warnings -Xcompiler=-Wall,-Wextra,-Wno-restrict,-Wno-maybe-uninitialized)
if(CDIB_WERROR)
  list(APPEND cdib_cuda_warnings -Werror=all-warnings -Xcompiler=-Werror)
endif()
