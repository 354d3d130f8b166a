# cdib::mpi, for programs that include "cdib/mpi.hpp". It is installed even from a machine without MPI.

set(MPI_CXX_SKIP_MPICXX ON)
if(CDIB_MPI STREQUAL AUTO AND NOT CDIB_SANITIZE)
  find_package(MPI QUIET COMPONENTS CXX)
elseif(CDIB_MPI AND NOT CDIB_SANITIZE)
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()
if(CDIB_MPI AND MPI_CXX_FOUND) # the target exists even where nothing was found
  set(cdib_with_mpi ON)
endif()

cdib_add_library(mpi)
target_link_libraries(cdib_mpi INTERFACE cdib_cdib MPI::MPI_CXX)
