# The targets that users link.
#   cdib::serve    the headers, Eigen and nlohmann-json: enough to load a model and recommend, with no OpenMP runtime
#   cdib::cdib     adds OpenMP, and the libraries of the log readers and the text encoder
#   cdib::native   adds -march=native
#   cdib::cuda     adds cuBLAS, for files that nvcc compiles: see cuda.cmake

function(cdib_add_library name)
  add_library(cdib_${name} INTERFACE)
  add_library(cdib::${name} ALIAS cdib_${name})
  set_target_properties(cdib_${name} PROPERTIES EXPORT_NAME ${name})
endfunction()

# An installed package looks for these again, since it may be used on another machine.
function(cdib_link_if_found dependency)
  if(TARGET ${dependency})
    target_link_libraries(cdib_cdib INTERFACE $<BUILD_INTERFACE:${dependency}>)
  endif()
  target_link_libraries(cdib_cdib INTERFACE $<INSTALL_INTERFACE:$<TARGET_NAME_IF_EXISTS:${dependency}>>)
endfunction()

# A parent project may have brought its own copies.
if(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 REQUIRED NO_MODULE)
endif()
if(NOT TARGET nlohmann_json::nlohmann_json)
  find_package(nlohmann_json 3.10 REQUIRED)
endif()
find_package(Threads REQUIRED)
find_package(ZLIB)
find_package(LibArchive QUIET)

set(gcc_or_clang "$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang>")

cdib_add_library(serve)
target_compile_features(cdib_serve INTERFACE cxx_std_20)
target_include_directories(cdib_serve INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(cdib_serve INTERFACE Eigen3::Eigen nlohmann_json::nlohmann_json Threads::Threads)
target_compile_options(cdib_serve INTERFACE $<${gcc_or_clang}:-fopenmp-simd>)
target_compile_definitions(cdib_serve INTERFACE $<${gcc_or_clang}:CDIB_OPENMP_SIMD>)

cdib_add_library(cdib)
target_link_libraries(cdib_cdib INTERFACE cdib_serve)
cdib_link_if_found(ZLIB::ZLIB)
cdib_link_if_found(LibArchive::LibArchive)
target_compile_definitions(cdib_cdib INTERFACE
  $<BUILD_INTERFACE:$<$<BOOL:${LibArchive_FOUND}>:CDIB_WITH_LIBARCHIVE>>
  $<INSTALL_INTERFACE:$<$<TARGET_EXISTS:LibArchive::LibArchive>:CDIB_WITH_LIBARCHIVE>>)
include(${CMAKE_CURRENT_LIST_DIR}/utf8proc.cmake)
cdib_link_if_found(cdib::utf8proc)
if(NOT TARGET cdib::utf8proc)
  message(STATUS "cdib will refuse text models, since utf8proc is not found (libutf8proc-dev on Debian)")
endif()
# OpenMP's runtime synchronises in ways that ThreadSanitizer cannot see.
if(CDIB_OPENMP AND NOT CDIB_SANITIZE MATCHES thread)
  find_package(OpenMP COMPONENTS CXX)
  cdib_link_if_found(OpenMP::OpenMP_CXX)
endif()

cdib_add_library(native)
target_link_libraries(cdib_native INTERFACE cdib_cdib)
target_compile_options(cdib_native INTERFACE $<${gcc_or_clang}:-march=native>)
