# The Python package's extension. A wheel installs it; otherwise the whole package is put in python/ of the build folder.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(cdib_python NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE examples/python/core/module.cpp)
set_target_properties(cdib_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/cdib)
target_link_libraries(cdib_python PRIVATE cdib_variants ${CMAKE_DL_LIBS})
target_compile_options(cdib_python PRIVATE ${cdib_warnings} -O2)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  # Its calls stay inside it, whatever else the process has loaded.
  target_link_options(cdib_python PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic)
endif()

if(SKBUILD)
  install(TARGETS cdib_python LIBRARY DESTINATION cdib)
else()
  cdib_glob(sources examples/python/cdib/*.py*)
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    configure_file(${source} python/cdib/${name} COPYONLY)
  endforeach()
endif()
