#pragma once

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>

#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/eval/evaluate.hpp"
#include "cdib/io/log/decimal.hpp"

#ifdef CDIB_WITH_MPI
#include "cdib/mpi.hpp"
#endif

namespace cdib::detail::cli {

/// This process's place among those that mpirun started.
struct Rank {
  decltype(EvaluateOptions::cluster) cluster = nullptr;  // null for a process on its own
  bool leads = true;                                     // it alone writes files
};

/// What a launcher has told this process, in the variables of Open MPI, or of MPICH and Intel MPI.
struct Launch {
  int rank = std::max({number_in("OMPI_COMM_WORLD_RANK"), number_in("PMIX_RANK"), number_in("PMI_RANK")});
  int fewest_ranks = std::max({number_in("OMPI_COMM_WORLD_SIZE"), number_in("PMI_SIZE"), rank + 1});

  static int number_in(const char* variable) {
    const char* text = std::getenv(variable);
    return text != nullptr ? integer_in<short>(text).value_or(0) : -1;
  }
};

#ifdef CDIB_WITH_MPI
inline void run_under_mpi(const Launch& launch, const std::function<void(const Rank&)>& work) {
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
      if (mpi.size() < launch.fewest_ranks)
        throw Error("the launcher belongs to another MPI than this cdib's, so each rank would train alone");
      if (provided < MPI_THREAD_FUNNELED) throw Error("this MPI allows no threads; cdib needs MPI_THREAD_FUNNELED");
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
inline void run_under_mpi(const Launch& launch, const std::function<void(const Rank&)>& work) {
  if (launch.fewest_ranks == 1) return work({});
  throw Error("this cdib was built without MPI, so each rank would train alone: install Open MPI and build it again");
}
#endif

/// Runs a command's work. Under mpirun only the leader's output is shown, and an error on any rank ends the job.
inline void run_as_rank(const std::function<void(const Rank&)>& work) {
  // Starting MPI takes a good part of a second, which a process on its own is spared.
  const Launch launch;
  launch.fewest_ranks > 0 && !caller().is_program() ? run_under_mpi(launch, work) : work({});
}

}  // namespace cdib::detail::cli
