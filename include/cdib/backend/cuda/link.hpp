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
    ChosenGpu::claim(gpus > 1 ? cluster.local_rank() : 0);
  }
};

#ifdef CDIB_WITH_NCCL

/// Joins the GPUs by NCCL. Its members mean what the host's do.
class Link : public GpuClaim {
 public:
  explicit Link(const Cluster& cluster) {
    claim(cluster);
    summed_ = new_event();
    ncclUniqueId id{};
    if (cluster.rank() == 0) check(ncclGetUniqueId(&id));
    // As bytes, since a vector of NCCL's ids crashes nvcc 13.0.
    std::vector<std::byte> ids(sizeof id * cluster.size());
    cluster.gather(std::as_bytes(std::span(&id, 1)), ids);
    std::memcpy(&id, ids.data(), sizeof id);
    ncclComm_t made = nullptr;
    check(ncclCommInitRank(&made, cluster.size(), id, cluster.rank()));
    // Destroying would wait for the other ranks, which an exception on this one may have left behind.
    ranks_.reset(made, ncclCommAbort);
  }

  void sum(Device& device, float* values, std::size_t count) const {
    watch_from(device);
    device.wait_for(summed_.get());  // or launches would pile up behind a sum that never ends, until one blocks
    check(ncclAllReduce(values, values, count, ncclFloat, ncclSum, ranks_.get(), device.stream()));
    cuda::check(cudaEventRecord(summed_.get(), device.stream()), "recording an event");
  }

  template <class T>
  void gather(Device& device, const T* mine, std::size_t count, T* everyones) const {
    watch_from(device);
    check(ncclAllGather(mine, everyones, count * sizeof(T), ncclChar, ranks_.get(), device.stream()));
  }

 private:
  /// A collective whose peer has died never ends, and NCCL only says so when it is asked.
  void watch_from(Device& device) const {
    device.while_waiting([known = std::weak_ptr(ranks_)] {
      ncclResult_t state = ncclSuccess;
      if (const auto ranks = known.lock()) check(ncclCommGetAsyncError(ranks.get(), &state));
      check(state);
    });
  }

  static void check(ncclResult_t status) {
    if (status == ncclSuccess) return;
    throw Error(concat("NCCL failed: ", ncclGetErrorString(status),
                       status == ncclInvalidUsage ? ". Has each rank a GPU of its own?" : ""));
  }

  std::shared_ptr<ncclComm> ranks_;
  Owned<cudaEvent_t> summed_;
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
