# cdib::utf8proc, where that library is found. Only the text encoder needs it. Debian's has no package for CMake.

if(NOT TARGET cdib::utf8proc AND NOT CMAKE_DISABLE_FIND_PACKAGE_utf8proc)
  find_path(CDIB_UTF8PROC_INCLUDE_DIR utf8proc.h)
  find_library(CDIB_UTF8PROC_LIBRARY utf8proc)
  if(CDIB_UTF8PROC_INCLUDE_DIR AND CDIB_UTF8PROC_LIBRARY)
    add_library(cdib::utf8proc INTERFACE IMPORTED GLOBAL)
    target_include_directories(cdib::utf8proc INTERFACE ${CDIB_UTF8PROC_INCLUDE_DIR})
    target_link_libraries(cdib::utf8proc INTERFACE ${CDIB_UTF8PROC_LIBRARY})
    target_compile_definitions(cdib::utf8proc INTERFACE CDIB_WITH_UTF8PROC)
  endif()
endif()
