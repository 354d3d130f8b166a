#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "cdib/backend/backends.hpp"
#include "cdib/backend/host/team.hpp"
#include "cdib/backend/memory.hpp"
#include "cdib/backend/operations.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

class Link;

/// Where kernels run, in order, and the memory of the current pass. One caller uses a device at a time.
class Device {
 public:
  using Memory = HostMemory;
  using Link = host::Link;

  /// The rows that inference should encode at once: here, few enough to stay in cache.
  static constexpr int inference_rows = 2048;

  explicit Device(const DeviceOptions& options = {}) { use_threads(options.threads); }

  void use_threads(int threads) { threads_ = threads > 0 ? threads : available_threads(); }

  /// The team for a job of about this many elements; waking threads for less would cost more than it saves.
  int team_for(std::int64_t elements) const { return elements < 8192 ? 1 : threads_; }

  /// Uninitialised memory that lasts until `recycle`.
  template <class T>
  T* take(std::size_t count) {
    return arena_.take<T>(count);
  }
  void recycle() { arena_.recycle(); }

  /// Calls `work`. What that takes lasts only until the next such call, so a chain needs the memory of one link.
  template <class Work>
  void briefly(const Work& work) {
    std::swap(arena_, brief_arena_);
    arena_.recycle();
    work();
    std::swap(arena_, brief_arena_);
  }

  /// Makes host values readable by kernels until `recycle`. They must not change before then.
  template <class T>
  const T* lend(const T* values, std::size_t /*count*/) {
    return values;
  }

  /// The source may be reused as soon as this returns.
  template <class T>
  void upload(const T* from, std::size_t count, T* to) {
    std::copy_n(from, count, to);
  }

  /// Waits for the kernels before it.
  template <class T>
  void download(const T* from, std::size_t count, T* to) {
    std::copy_n(from, count, to);
  }

  template <class T>
  void zero(T* values, std::size_t count) {
    std::fill_n(values, count, T{});
  }

  /// The size to which a batch's counts are filled up, so that a backend that records steps needs few recordings.
  static int padded(int count) { return count; }

  /// Runs a training step. Steps of equal shape launch the same kernels with the same arguments, so a backend may
  /// replay a recording instead of calling `step`.
  template <class Step>
  void run_step(int /*rows*/, int /*windows*/, const Step& step) {
    step();
  }

  /// Drops those recordings, before steps that launch other kernels.
  static void forget_steps() {}

 private:
  int threads_ = 1;
  Arena<Memory> arena_, brief_arena_;
};

/// The windows that start within a member's share of the rows.
inline Range share_of(const Windows& windows, Member member) {
  const Range rows = member.share(windows.rows());
  const auto from = [&](int row) {
    return static_cast<int>(std::lower_bound(windows.offsets, windows.offsets + windows.count, row) - windows.offsets);
  };
  return {from(rows.begin), from(rows.end)};
}

/// Scratch floats for each member of a team, a whole number of cache lines apart.
class TeamScratch {
 public:
  TeamScratch(Device& device, int team, std::size_t floats)
      : team_(team), stride_(round_up<std::size_t>(floats, 16)), data_(device.take<float>(team * stride_)) {}

  float* of(int member) const { return data_ + member * stride_; }
  float* of(Member member) const { return of(member.index); }

  /// Once the team has finished, puts the sum of everyone's first `count` floats, or one member's share of it.
  void sum_into(Gradient total, int count, Member member = {}) const {
    const Range mine = member.share(count, 16);
    for (int other = 0; other < team_; ++other, total.adds = true) {
      const float* part = of(other);
      CDIB_SIMD
      for (int i = mine.begin; i < mine.end; ++i) total.put(i, part[i]);
    }
  }

 private:
  int team_;
  std::size_t stride_;
  float* data_;
};

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
