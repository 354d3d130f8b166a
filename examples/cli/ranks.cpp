#include "ranks.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <exception>

#include "commands.hpp"

#ifdef CDIB_WITH_MPI
#include "cdib/mpi.hpp"
#endif

namespace cdib::cli {
namespace {

#ifdef CDIB_WITH_MPI
void run_under_mpi(const std::function<void(const Rank&)>& work) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  std::exception_ptr interruption;
  {
    const Mpi mpi;
    const int errors = dup(STDERR_FILENO);
    if (mpi.rank() != 0) {
      const int nowhere = open("/dev/null", O_WRONLY);
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
    }
    fmt::print(stderr, "Running as {} ranks\n", mpi.size());
    try {
      work({&mpi, mpi.rank() == 0});
    } catch (const Interrupted&) {
      interruption = std::current_exception();  // all ranks have agreed on it
    } catch (const std::exception& error) {
      dup2(errors, STDERR_FILENO);
      fmt::print(stderr, "error: rank {}: {}\n", mpi.rank(), error.what());
      MPI_Abort(MPI_COMM_WORLD, dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1);
    }
  }
  MPI_Finalize();
  if (interruption) std::rethrow_exception(interruption);
}
#else
void run_under_mpi(const std::function<void(const Rank&)>& /*work*/) {
  throw Error("this cdib was built without MPI, so each rank would train alone: install Open MPI and build it again");
}
#endif

}  // namespace

void run_as_rank(const std::function<void(const Rank&)>& work) {
  // Starting MPI takes a good part of a second, which a process on its own is spared.
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr) return run_under_mpi(work);
  work({});
}

}  // namespace cdib::cli
