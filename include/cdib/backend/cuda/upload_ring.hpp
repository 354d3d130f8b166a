#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "cdib/backend/cuda/memory.hpp"
#include "cdib/backend/memory.hpp"

namespace cdib::detail::cuda {

/// Copies to the GPU through a ring of pinned segments. The host waits only once it is a whole ring ahead, which is
/// hundreds of training steps.
class UploadRing {
 public:
  UploadRing() {
    for (Owned<cudaEvent_t>& event : sent_) event = new_event();
  }

  void send(const std::byte* from, std::size_t bytes, std::byte* to, cudaStream_t stream, const Waiter& wait) {
    for (std::size_t done = 0; done < bytes;) {
      if (used_ == segment_bytes) advance(stream, wait);
      const std::size_t piece = std::min(bytes - done, segment_bytes - used_);
      std::byte* staged = pinned_.data() + current_ * segment_bytes + used_;
      std::copy_n(from + done, piece, staged);
      check(cudaMemcpyAsync(to + done, staged, piece, cudaMemcpyHostToDevice, stream), "copying to the GPU");
      used_ += round_up<std::size_t>(piece, 64);
      done += piece;
    }
  }

 private:
  static constexpr std::size_t segments = 4;
  static constexpr std::size_t segment_bytes = std::size_t{512} << 10;

  /// An event that was never recorded counts as complete.
  void advance(cudaStream_t stream, const Waiter& wait) {
    check(cudaEventRecord(sent_[current_].get(), stream), "recording an event");
    current_ = (current_ + 1) % segments;
    used_ = 0;
    wait(sent_[current_].get(), cudaEventQuery, cudaEventSynchronize, "waiting for a copy to the GPU");
  }

  Buffer<std::byte, PinnedMemory> pinned_{segments * segment_bytes};
  std::array<Owned<cudaEvent_t>, segments> sent_;
  std::size_t current_ = 0;
  std::size_t used_ = 0;
};

}  // namespace cdib::detail::cuda
