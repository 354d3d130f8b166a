#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <map>
#include <utility>

#include "cdib/backend/backends.hpp"
#include "cdib/backend/cuda/chain.hpp"
#include "cdib/backend/cuda/parts.hpp"
#include "cdib/backend/cuda/runtime.hpp"
#include "cdib/backend/cuda/upload_ring.hpp"
#include "cdib/backend/memory.hpp"
#include "cdib/backend/operations.hpp"

namespace cdib::detail::cuda {

class Link;

/// Up to these sizes, one kernel of ours takes the place of several of cuBLAS's or CUB's.
struct Limits {
  std::ptrdiff_t small_layer = 1 << 27;    // multiplications
  std::ptrdiff_t small_product = 1 << 24;  // likewise, where nothing is fused
  int unsorted_rows = 8192;
  int score_tile = 16 << 20;  // floats; enough for a sampled softmax at once
};

/// A stream on the chosen GPU, and the memory of the current pass. Its members mean what the host's do. One caller
/// uses a device at a time.
class Device {
 public:
  using Memory = GpuMemory;
  using Link = cuda::Link;

  /// Enough rows to fill the GPU.
  static constexpr int inference_rows = 32768;
  static constexpr bool wants_large_batches = true;

  static inline Limits limits;  // only tests change them

  explicit Device(const DeviceOptions& options = {}) : tf32_(options.tf32) {
    // Setting the stream resets the workspace. Without its own, cuBLAS would allocate one inside each graph.
    check(cublasSetStream(blas(), stream()), "setting its stream");
    check(cublasSetWorkspace(blas(), workspace_.data(), workspace_.size()), "setting its workspace");
    check(cublasSetMathMode(blas(), options.tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH),
          "setting its precision");
  }

  /// For work that must follow all that came before, and so launches any stages that are pending.
  cudaStream_t stream() const {
    check(ChosenGpu::enter(), "choosing a GPU");
    chain_.flush(stream_.get());
    return stream_.get();
  }
  cublasHandle_t blas() const {
    stream();
    return blas_.get();
  }

  bool tf32() const { return tf32_; }
  void while_waiting(std::function<void()> watch) { wait_.watch = std::move(watch); }
  void wait_for(cudaEvent_t event) const { wait_(event, cudaEventQuery, cudaEventSynchronize, "running kernels"); }
  LateSums& late_sums() { return late_sums_; }

  /// Calls `work`, whose stages are launched in chains. It must release no memory that they use.
  template <class Work>
  void fusing(const Work& work) {
    stream();
    const Flag flag(is_fusing_);
    try {
      work();
    } catch (...) {
      chain_.drop();
      throw;
    }
    stream();
  }
  bool is_fusing() const { return is_fusing_; }

  template <class Stage>
  void add_stage(int kind, const Stage& stage, PendingChain::Launch launch) {
    chain_.add(kind, stage, launch, stream_.get());
  }

  static void use_threads(int /*threads*/) {}

  template <class T>
  T* take(std::size_t count) {
    return arena_.take<T>(count);
  }
  void recycle() {
    stream();
    arena_.recycle();
  }

  template <class Work>
  void briefly(const Work& work) {
    std::swap(arena_, brief_arena_);
    recycle();
    LateSums outer = std::exchange(late_sums_, {});  // parts in this arena can't wait
    work();
    late_sums_ = std::move(outer);
    std::swap(arena_, brief_arena_);
  }

  template <class T>
  const T* lend(const T* values, std::size_t count) {
    T* copy = take<T>(count);
    upload(values, count, copy);
    return copy;
  }

  template <class T>
  void upload(const T* from, std::size_t count, T* to) {
    refuse_within_step("upload");
    uploads_.send(reinterpret_cast<const std::byte*>(from), count * sizeof(T), reinterpret_cast<std::byte*>(to),
                  stream(), wait_);
  }

  template <class T>
  void download(const T* from, std::size_t count, T* to) {
    refuse_within_step("download");
    if (wait_.watch) wait();  // since a copy to pageable memory would wait unwatched
    if (count > 0) {
      check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToHost, stream()), "copying from the GPU");
    }
    wait();
  }

  template <class T>
  void zero(T* values, std::size_t count) {
    if (count == 0) return;
    if constexpr (requires { chain_zeros(*this, values, count); }) {
      if (chain_zeros(*this, values, count)) return;
    }
    check(cudaMemsetAsync(values, 0, count * sizeof(T), stream()), "clearing memory");
  }

  /// Four sizes for each doubling, and up to sixteen for large counts, whose filler costs more.
  static int padded(int count) {
    const auto power = static_cast<int>(std::bit_floor(static_cast<unsigned>(count)));
    return round_up(count, std::max(std::clamp(power / 4, 4, 64), power / 16));
  }

  /// A shape's first step runs as usual, so that the arena grows and kernels load. Its second is captured in a graph,
  /// and from then on a step is one launch.
  template <class Step>
  void run_step(int rows, int windows, const Step& step) {
    const auto known = graphs_.find({rows, windows});
    if (known == graphs_.end()) {
      within_step(step);
      graphs_.try_emplace({rows, windows});
      return;
    }
    if (!known->second) known->second = capture(step);
    if (!known->second) return within_step(step);
    check(cudaGraphLaunch(known->second.get(), stream()), "replaying a training step");
  }

  void forget_steps() { graphs_.clear(); }

 private:
  static constexpr std::size_t workspace_bytes = std::size_t{32} << 20;  // what cuBLAS asks for on Hopper

  /// Raised for as long as it lives.
  struct Flag {
    bool& raised;
    bool before;

    explicit Flag(bool& flag) : raised(flag), before(std::exchange(flag, true)) {}
    ~Flag() { raised = before; }
  };

  void wait() const { wait_(stream(), cudaStreamQuery, cudaStreamSynchronize, "running kernels"); }

  void refuse_within_step(const char* transfer) const {
    if (in_step_) throw Error(concat("a training step can't ", transfer, " values, since it is replayed on the GPU"));
  }

  template <class Step>
  void within_step(const Step& step) {
    const Flag flag(in_step_);
    fusing(step);
  }

  /// Null if that fails, as it does when another thread waits for the whole GPU. Nothing of the step has run then, and
  /// an error of its own comes again when it does.
  template <class Step>
  Owned<cudaGraphExec_t> capture(const Step& step) {
    const auto turn = whole_gpu_turn();
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal), "starting to capture a step");
    bool is_whole = true;
    try {
      within_step(step);
    } catch (...) {
      is_whole = false;
    }
    cudaGraph_t captured = nullptr;
    const Owned<cudaGraph_t> graph(cudaStreamEndCapture(stream_.get(), &captured) == cudaSuccess ? captured : nullptr);
    cudaGetLastError();
    if (!is_whole || !graph) return nullptr;
    return created<cudaGraphExec_t>("preparing a step's graph",
                                    [&](cudaGraphExec_t* made) { return cudaGraphInstantiate(made, graph.get(), 0); });
  }

  Owned<cudaStream_t> stream_ = created<cudaStream_t>(
      "starting", [](cudaStream_t* made) { return cudaStreamCreateWithFlags(made, cudaStreamNonBlocking); });
  Buffer<std::byte, Memory> workspace_{workspace_bytes};
  Owned<cublasHandle_t> blas_ = created<cublasHandle_t>("starting", cublasCreate);
  UploadRing uploads_;
  Arena<Memory> arena_, brief_arena_;
  std::map<std::pair<int, int>, Owned<cudaGraphExec_t>> graphs_;
  LateSums late_sums_;
  mutable PendingChain chain_;
  Waiter wait_;
  bool tf32_, in_step_ = false, is_fusing_ = false;
};

}  // namespace cdib::detail::cuda
