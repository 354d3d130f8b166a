#pragma once

#include <fcntl.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>

#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/eval/evaluate.hpp"

#ifdef CDIB_WITH_MPI
#include "cdib/mpi.hpp"
#endif

namespace cdib::detail::cli {

/// This process's place among those that mpirun started.
struct Rank {
  decltype(EvaluateOptions::cluster) cluster = nullptr;  // null for a process on its own
  bool leads = true;                                     // it alone writes files
};

#ifdef CDIB_WITH_MPI
inline void run_under_mpi(const std::function<void(const Rank&)>& work) {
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
    } catch (const Exit&) {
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
inline void run_under_mpi(const std::function<void(const Rank&)>& /*work*/) {
  throw Error("this cdib was built without MPI, so each rank would train alone: install Open MPI and build it again");
}
#endif

/// Runs a command's work. Under mpirun only the leader's output is shown, and an error on any rank ends the job.
inline void run_as_rank(const std::function<void(const Rank&)>& work) {
  // Starting MPI takes a good part of a second, which a process on its own is spared.
  const bool is_launched = std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr;
  is_launched && !caller().is_program() ? run_under_mpi(work) : work({});
}

}  // namespace cdib::detail::cli
