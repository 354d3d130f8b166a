#pragma once

// Training on several machines. This is the only header that needs MPI: link cdib::mpi.

#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX
#endif
#include <mpi.h>

#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include "cdib/core/cluster.hpp"
#include "cdib/core/error.hpp"

namespace cdib {

/// The ranks of a communicator, for `FitOptions::cluster` and `EvaluateOptions::cluster`. The program initialises MPI,
/// with MPI_THREAD_FUNNELED or more, and finalises it once this object is gone. If a call throws on one rank, the
/// others may be waiting for it: end the job with MPI_Abort.
class Mpi final : public detail::Cluster {
 public:
  explicit Mpi(MPI_Comm communicator = MPI_COMM_WORLD) {
    int initialised = 0;
    MPI_Initialized(&initialised);
    if (initialised == 0) throw Error("call MPI_Init_thread before making a cdib::Mpi");
    check(MPI_Comm_dup(communicator, &ranks_));
    check(MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(ranks_, &rank_));
    check(MPI_Comm_size(ranks_, &size_));
    MPI_Comm machine = MPI_COMM_NULL;
    check(MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine));
    check(MPI_Comm_rank(machine, &local_rank_));
    check(MPI_Comm_free(&machine));
  }
  ~Mpi() override { MPI_Comm_free(&ranks_); }
  Mpi(const Mpi&) = delete;
  Mpi& operator=(const Mpi&) = delete;

  int rank() const override { return rank_; }
  int size() const override { return size_; }

 private:
  int local_rank() const override { return local_rank_; }

  void sum(std::span<float> values) const override {
    check(MPI_Allreduce(MPI_IN_PLACE, values.data(), count(values.size()), MPI_FLOAT, MPI_SUM, ranks_));
  }

  void gather(std::span<const std::byte> mine, std::span<std::byte> everyones) const override {
    const int bytes = count(mine.size());
    check(MPI_Allgather(mine.data(), bytes, MPI_BYTE, everyones.data(), bytes, MPI_BYTE, ranks_));
  }

  static int count(std::size_t size) {
    if (!std::in_range<int>(size)) throw Error(detail::concat("MPI can't send ", size, " values in one message"));
    return static_cast<int>(size);
  }

  static void check(int status) {
    if (status == MPI_SUCCESS) return;
    std::string text(MPI_MAX_ERROR_STRING, ' ');
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    throw Error("MPI failed: " + text.substr(0, length));
  }

  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
};

}  // namespace cdib
