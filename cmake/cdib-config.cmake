include(CMakeFindDependencyMacro)
find_dependency(Eigen3 NO_MODULE)
find_dependency(nlohmann_json 3.10)
find_dependency(Threads)

# cdib::cdib links these where they are found. cdib::serve needs none of them.
find_package(OpenMP QUIET COMPONENTS CXX)
find_package(ZLIB QUIET)
find_package(LibArchive QUIET)
include("${CMAKE_CURRENT_LIST_DIR}/utf8proc.cmake")

# cdib::mpi is for projects that call find_package(MPI) themselves.

# cdib::cuda is for projects that have enabled the CUDA language.
if(CMAKE_CUDA_COMPILER_LOADED)
  find_package(CUDAToolkit QUIET)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/cdib-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/compiled.cmake")
cdib_add_compiled_libraries("${CMAKE_CURRENT_LIST_DIR}/compiled")
