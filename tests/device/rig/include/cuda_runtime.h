#pragma once

// Stands in for what nvcc adds to C++, so that a host compiler can build the backend's source. The declarations of the
// runtime and of cuBLAS are the toolkit's own, and the rig defines those that the backend calls.

#include <cuda_runtime_api.h>

#include <cfenv>
#include <cmath>
#include <cstring>
#include <functional>
#include <type_traits>
#include <utility>

#include "device/rig/arena.hpp"
#include "device/rig/rig.hpp"

// The rig has stand-ins for NCCL, and needs only its declarations.
#if __has_include(<nccl.h>)
#define CDIB_WITH_NCCL
#endif

#undef __launch_bounds__
#define __launch_bounds__(threads, blocks)

inline dim3 threadIdx, blockIdx, blockDim, gridDim;

inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }

inline void __syncthreads() { rig::wait_for_block(); }

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  static_assert(sizeof(T) == sizeof(unsigned));
  rig::require(mask == 0xFFFFFFFFU, "only shuffles of a whole warp are emulated");
  unsigned bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  bits = rig::exchange(bits, static_cast<int>(threadIdx.x % 32) ^ distance);
  std::memcpy(&value, &bits, sizeof bits);
  return value;
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
  unsigned votes = (vote ? 1U : 0U) << threadIdx.x % 32;
  for (int distance = 1; distance < 32; distance *= 2) votes |= __shfl_xor_sync(mask, votes, distance);
  return votes;
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }

/// Only integers: sums of floats in no fixed order would not repeat.
inline int atomicAdd(int* sum, int value) { return (*sum += value) - value; }

inline int atomicExch(int* place, int value) { return std::exchange(*place, value); }
inline int atomicMin(int* place, int value) { return std::exchange(*place, min(*place, value)); }

namespace rig {

/// Work waits in its stream until the host waits for it, or goes into a graph.
void enqueue(cudaStream_t stream, std::function<void()> work);

/// Runs `thread` for each thread of each block.
void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread);

}  // namespace rig

namespace cdib::detail::cuda {
struct ScoreTile;  // whose kernels compare NaN on purpose
}

template <class Kernel>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*function)(Kernel), Kernel kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) <= 4096);
  const dim3 grid = config->gridDim;
  const dim3 block = config->blockDim;
  if (grid.x - 1 >= 0x7FFFFFFF || grid.y - 1 >= 65535 || grid.z - 1 >= 65535 || block.y != 1 || block.z != 1 ||
      block.x - 1 >= Kernel::most_threads || block.x > 1024 || block.x % 32 != 0) {
    return cudaErrorInvalidConfiguration;
  }
  rig::break_host_pointers(&kernel, sizeof kernel);
  rig::enqueue(config->stream, [shape = *config, function, kernel] {
    if (std::is_convertible_v<Kernel*, cdib::detail::cuda::ScoreTile*>) fedisableexcept(FE_INVALID);
    rig::run_grid(shape, [&] { function(kernel); });
  });
  return cudaSuccess;
}
