include(CMakeFindDependencyMacro)
find_dependency(Eigen3 NO_MODULE)
find_dependency(nlohmann_json 3.10)
find_dependency(Threads)

# cdib::cdib links these where they are found. cdib::serve needs neither.
find_package(OpenMP QUIET COMPONENTS CXX)
find_package(ZLIB QUIET)

include("${CMAKE_CURRENT_LIST_DIR}/cdib-targets.cmake")
