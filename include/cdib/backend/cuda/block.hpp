#pragma once

#include <cstddef>

#include "cdib/backend/cuda/device.hpp"

// What hand-written kernels are made of. A kernel is an aggregate of its arguments, with a `most_threads` and a call
// operator that receives the block's `Shared` memory, if it names such a type.
namespace cdib::detail::cuda {

inline constexpr int warp_size = 32;

CDIB_SHARED constexpr int pieces(int count, int piece) { return (count + piece - 1) / piece; }

extern __shared__ __align__(32) float4 block_memory[];

template <class Kernel>
concept UsesSharedMemory = requires {
  typename Kernel::Shared;
};

template <class Kernel>
__device__ void run_in(void* shared, const Kernel& kernel) {
  if constexpr (UsesSharedMemory<Kernel>) {
    kernel(*static_cast<typename Kernel::Shared*>(shared));
  } else {
    kernel();
  }
}

/// How many of a kernel's blocks must fit in a multiprocessor's registers. Left to itself, the compiler spills some to
/// fit more.
template <class Kernel>
inline constexpr int resident_blocks = Kernel::most_threads <= 512 ? 2 : 1;

template <class Kernel>
__global__ void __launch_bounds__(Kernel::most_threads, resident_blocks<Kernel>)
    run_block(const __grid_constant__ Kernel kernel) {
  run_in(block_memory, kernel);
}

template <class Kernel>
void launch_on(cudaStream_t stream, dim3 blocks, const Kernel& kernel, int threads = Kernel::most_threads) {
  if (blocks.x == 0 || blocks.y == 0 || blocks.z == 0) return;
  cudaLaunchConfig_t config{};
  config.gridDim = blocks;
  config.blockDim = dim3(threads);
  config.stream = stream;
  if constexpr (UsesSharedMemory<Kernel>) {
    static_assert(sizeof(typename Kernel::Shared) <= 48 << 10, "more shared memory would have to be asked for");
    config.dynamicSmemBytes = sizeof(typename Kernel::Shared);
  }
  check(cudaLaunchKernelEx(&config, run_block<Kernel>, kernel), "launching a kernel");
}

template <class Kernel>
void launch(Device& device, dim3 blocks, const Kernel& kernel, int threads = Kernel::most_threads) {
  launch_on(device.stream(), blocks, kernel, threads);
}

/// The threads for a block that strides over this many elements.
inline int threads_for(int elements) {
  if (elements <= 256) return warp_size;
  return elements <= 16384 ? 256 : 1024;
}

__device__ inline int thread() { return static_cast<int>(threadIdx.x); }
__device__ inline int threads() { return static_cast<int>(blockDim.x); }
__device__ inline int lane() { return thread() % warp_size; }
__device__ inline int warp() { return thread() / warp_size; }
__device__ inline int block_x() { return static_cast<int>(blockIdx.x); }
__device__ inline int block_y() { return static_cast<int>(blockIdx.y); }
__device__ inline int block_z() { return static_cast<int>(blockIdx.z); }

struct Sum {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

struct Min {
  __device__ int operator()(int a, int b) const { return min(a, b); }
};

struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

/// All of a warp calls this, and all of it gets the same bits.
template <class T, class Combine>
__device__ T over_warp(Combine combine, T value) {
  CDIB_UNROLL
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(0xFFFFFFFFU, value, distance));
  }
  return value;
}

/// Shared memory through which all of a block combines a value. Doing so is also a barrier.
template <class T>
struct OverBlock {
  T of_warp[warp_size];

  template <class Combine>
  __device__ T operator()(Combine combine, T value) {
    value = over_warp(combine, value);
    if (lane() == 0) of_warp[warp()] = value;
    __syncthreads();
    value = of_warp[0];
    for (int other = 1; other < threads() / warp_size; ++other) value = combine(value, of_warp[other]);
    __syncthreads();
    return value;
  }
};

/// One row of a dropout that may be inactive.
class Keep {
 public:
  __device__ Keep(const Dropout& dropout, int row)
      : row_(dropout.active() ? dropout.row(row) : Dropout::Row{RandomRow(0, 0), 0, 1}) {}

  __device__ float operator()(int c) const { return row_.threshold > 0 ? row_(c) : 1; }

 private:
  Dropout::Row row_;
};

}  // namespace cdib::detail::cuda
