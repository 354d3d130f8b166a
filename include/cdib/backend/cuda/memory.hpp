#pragma once

#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include "cdib/backend/cuda/runtime.hpp"

namespace cdib::detail::cuda {

/// Kernels may still be using a block that is released, and only a wait for the whole GPU shows that none is. That
/// includes other threads' training, so blocks are collected, and freed many at a time.
class GpuMemory {
 public:
  static constexpr std::size_t alignment = 256;

  static void* allocate(std::size_t bytes) {
    void* memory = nullptr;
    if (bytes == 0) return memory;
    check(ChosenGpu::enter(), "choosing a GPU");
    cudaError_t status = cudaMallocAsync(&memory, bytes, cudaStreamPerThread);
    if (status == cudaErrorMemoryAllocation) {
      free_released();
      status = cudaMallocAsync(&memory, bytes, cudaStreamPerThread);
    }
    if (status == cudaSuccess) status = cudaStreamSynchronize(cudaStreamPerThread);  // now any stream may use it
    check(status, concat("allocating ", (bytes >> 20) + 1, " MiB"));
    return memory;
  }

  static void release(void* memory, std::size_t bytes) noexcept {
    std::unique_lock lock(released().mutex);
    released().blocks.push_back(memory);
    if ((released().bytes += bytes) < most_released) return;
    lock.unlock();
    free_released();
  }

  static void free_released() noexcept {
    std::unique_lock lock(released().mutex);
    const std::vector<void*> blocks = std::exchange(released().blocks, {});
    released().bytes = 0;
    lock.unlock();
    when_idle([&] {
      for (void* block : blocks) cudaFreeAsync(block, cudaStreamPerThread);  // cudaFree would wait again for each
      cudaStreamSynchronize(cudaStreamPerThread);
    });
  }

 private:
  static constexpr std::size_t most_released = std::size_t{512} << 20;

  struct Released {
    std::mutex mutex;
    std::vector<void*> blocks;
    std::size_t bytes = 0;
  };

  /// It is never destroyed, since a static model may be released after it would be.
  static Released& released() {
    static auto* const all = new Released;
    return *all;
  }
};

/// Host memory that the GPU can copy from while the host goes on. Each device has some, and returns it when it ends.
struct PinnedMemory {
  static void* allocate(std::size_t bytes) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, bytes), "pinning host memory");
    return memory;
  }
  static void release(void* memory, std::size_t /*bytes*/) noexcept {
    GpuMemory::free_released();
    const auto turn = whole_gpu_turn();
    cudaFreeHost(memory);
    cudaGetLastError();
  }
};

}  // namespace cdib::detail::cuda
