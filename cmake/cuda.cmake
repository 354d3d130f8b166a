# cdib::cuda, which .cu files link to use the CUDA backend, and the toolkit for cdib's own programs.

if(CDIB_CUDA AND NOT CDIB_SANITIZE)
  if(CDIB_CUDA STREQUAL AUTO)
    include(CheckLanguage)
    check_language(CUDA)
  endif()
  if(CMAKE_CUDA_COMPILER OR NOT CDIB_CUDA STREQUAL AUTO)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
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
target_compile_options(cdib_cuda INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)

set(cdib_cuda_warnings -Xcompiler=-Wall,-Wextra,-Wno-restrict,-Wno-maybe-uninitialized)
if(CDIB_WERROR)
  list(APPEND cdib_cuda_warnings -Werror=all-warnings -Xcompiler=-Werror)
endif()
