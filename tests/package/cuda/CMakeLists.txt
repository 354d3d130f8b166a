# A user's project, which uses a GPU with an installed cdib.
cmake_minimum_required(VERSION 3.22)
project(shop LANGUAGES CXX CUDA)

find_package(cdib 0.1 REQUIRED)
add_executable(on_gpu main.cu)
target_compile_options(on_gpu PRIVATE -Werror=all-warnings)
target_link_libraries(on_gpu PRIVATE cdib::cuda)

add_library(host_formula OBJECT EXCLUDE_FROM_ALL host_formula.cu)
target_link_libraries(host_formula PRIVATE cdib::cuda)
set_target_properties(host_formula PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
