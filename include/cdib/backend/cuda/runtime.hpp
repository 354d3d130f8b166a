#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <type_traits>

#include "cdib/core/error.hpp"

// The runtime's statuses as exceptions, and its resources as owners.
namespace cdib::detail::cuda {

inline void check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or Thrust would report it again, for a later launch
  const char* reason = cudaGetErrorString(status);
  switch (status) {
    case cudaErrorNoDevice:
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
      throw Error(concat("the CUDA backend found no GPU, or no driver for one (", reason, "): use the host backend"));
    case cudaErrorNoKernelImageForDevice:
      throw Error("this program has no code for this GPU: build it with the GPU's CMAKE_CUDA_ARCHITECTURES");
    case cudaErrorMemoryAllocation:
      throw Error(concat("too little memory for the GPU while ", doing, ": lower batch, max_length or width"));
    default: throw Error(concat("CUDA failed while ", doing, ": ", reason));
  }
}

inline void check(cublasStatus_t status, std::string_view doing) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) check(cudaErrorMemoryAllocation, doing);
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw Error(concat("cuBLAS failed while ", doing, ": ", cublasGetStatusString(status)));
  }
}

/// CUDA chooses a GPU for each thread, and a new thread gets the first. A process keeps to the one that it first used,
/// so that any thread may serve a model.
class ChosenGpu {
 public:
  /// Makes it this thread's.
  static cudaError_t enter() noexcept {
    int current = 0, unset = -1;
    if (const cudaError_t status = cudaGetDevice(&current); status != cudaSuccess) return status;
    of_process.compare_exchange_strong(unset, current);
    const int wanted = claimed >= 0 ? claimed : of_process.load();
    return wanted == current ? cudaSuccess : cudaSetDevice(wanted);
  }

  /// For a rank. If ranks are threads, each keeps its own.
  static void claim(int gpu) {
    check(cudaSetDevice(gpu), "choosing a GPU");
    of_process = claimed = gpu;
  }

 private:
  static inline std::atomic<int> of_process = -1;
  static inline thread_local int claimed = -1;
};

/// Waiting for the whole GPU breaks a capture in any thread, and freeing pinned memory or a cuBLAS handle waits so.
/// Those calls and captures therefore take turns.
inline std::unique_lock<std::recursive_mutex> whole_gpu_turn() {
  static std::recursive_mutex turns;
  return std::unique_lock(turns);
}

/// Acts once no kernel is running. It can't throw, but a fault of the GPU lasts, and so the next call that is checked
/// reports it.
template <class Action>
void when_idle(const Action& action) noexcept {
  const auto turn = whole_gpu_turn();
  ChosenGpu::enter();
  // A static owner can outlive the runtime, which has then freed everything itself.
  if (cudaDeviceSynchronize() != cudaErrorCudartUnloading) action();
  cudaGetLastError();  // or Thrust would blame a later launch
}

/// The runtime itself keeps a stream, an event or a graph until its work is done.
struct Destroy {
  void operator()(cudaStream_t stream) const noexcept { cudaStreamDestroy(stream); }
  void operator()(cudaEvent_t event) const noexcept { cudaEventDestroy(event); }
  void operator()(cudaGraph_t graph) const noexcept { cudaGraphDestroy(graph); }
  void operator()(cudaGraphExec_t graph) const noexcept { cudaGraphExecDestroy(graph); }
  void operator()(cublasHandle_t blas) const noexcept {
    when_idle([=] { cublasDestroy(blas); });
  }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

/// Owns what `create(&handle)` makes.
template <class Handle, class Create>
Owned<Handle> created(std::string_view doing, const Create& create) {
  const auto turn = whole_gpu_turn();
  check(ChosenGpu::enter(), doing);
  Handle handle = nullptr;
  check(create(&handle), doing);
  return Owned<Handle>(handle);
}

inline Owned<cudaEvent_t> new_event() {
  return created<cudaEvent_t>("creating an event",
                              [](cudaEvent_t* made) { return cudaEventCreateWithFlags(made, cudaEventDisableTiming); });
}

/// Waits for some work. Other ranks may never do their part of it, so `watch` is called meanwhile, and may throw.
struct Waiter {
  std::function<void()> watch{};

  template <class Handle>
  void operator()(Handle handle, cudaError_t (*query)(Handle), cudaError_t (*wait)(Handle), const char* doing) const {
    while (watch && query(handle) == cudaErrorNotReady) {
      watch();
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    check(wait(handle), doing);
  }
};

}  // namespace cdib::detail::cuda
