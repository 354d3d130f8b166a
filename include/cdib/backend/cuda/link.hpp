#pragma once

#include <cstddef>
#include <memory>

#include "cdib/backend/cuda/device.hpp"
#include "cdib/core/cluster.hpp"

#ifdef CDIB_WITH_NCCL
#include <nccl.h>
#include <cstring>
#include <span>
#include <vector>
#endif

namespace cdib::detail::cuda {

/// A rank takes the GPU with its local number.
struct GpuClaim {
  static void claim(const Cluster& cluster) {
    int gpus = 0;
    cuda::check(cudaGetDeviceCount(&gpus), "counting the GPUs");
    // A scheduler may show each rank only its own GPU.
    if (gpus > 1 && cluster.local_rank() >= gpus) {
      throw Error(concat("each rank needs a GPU of its own, and the machine of rank ", cluster.rank(), " has ", gpus));
    }
    cuda::check(cudaSetDevice(gpus > 1 ? cluster.local_rank() : 0), "choosing a GPU");
  }
};

#ifdef CDIB_WITH_NCCL

/// Joins the GPUs by NCCL. Its members mean what the host's do.
class Link : public GpuClaim {
 public:
  explicit Link(const Cluster& cluster) {
    claim(cluster);
    ncclUniqueId id{};
    if (cluster.rank() == 0) check(ncclGetUniqueId(&id));
    // As bytes, since a vector of NCCL's ids crashes nvcc 13.0.
    std::vector<std::byte> ids(sizeof id * cluster.size());
    cluster.gather(std::as_bytes(std::span(&id, 1)), ids);
    std::memcpy(&id, ids.data(), sizeof id);
    ncclComm_t made = nullptr;
    check(ncclCommInitRank(&made, cluster.size(), id, cluster.rank()));
    ranks_.reset(made);
  }

  void sum(Device& device, float* values, std::size_t count) const {
    check(ncclAllReduce(values, values, count, ncclFloat, ncclSum, ranks_.get(), device.stream()));
  }

  template <class T>
  void gather(Device& device, const T* mine, std::size_t count, T* everyones) const {
    check(ncclAllGather(mine, everyones, count * sizeof(T), ncclChar, ranks_.get(), device.stream()));
  }

 private:
  /// Destroying would wait for the other ranks, which an exception on this one may have left behind.
  struct Abort {
    void operator()(ncclComm_t ranks) const noexcept { ncclCommAbort(ranks); }
  };

  static void check(ncclResult_t status) {
    if (status == ncclSuccess) return;
    throw Error(concat("NCCL failed: ", ncclGetErrorString(status),
                       status == ncclInvalidUsage ? ". Has each rank a GPU of its own?" : ""));
  }

  std::unique_ptr<ncclComm, Abort> ranks_;
};

#else

class Link : public GpuClaim {
 public:
  explicit Link(const Cluster& /*cluster*/) {
    throw Error("several ranks on GPUs need NCCL: define CDIB_WITH_NCCL and link it");
  }

  static void sum(Device& /*device*/, float* /*values*/, std::size_t /*count*/) {}
  static void gather(Device& /*device*/, const void* /*mine*/, std::size_t /*count*/, void* /*everyones*/) {}
};

#endif

}  // namespace cdib::detail::cuda
