#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "cdib/backend/backends.hpp"
#include "cdib/backend/host/flush_denormals.hpp"
#include "cdib/backend/host/member.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// Tells a thread that has had to share its core for how long to leave it alone.
class Backoff {
 public:
  using Clock = std::chrono::steady_clock;

  /// Zero while it gets most of a core.
  Clock::duration rest_due(Clock::time_point now) {
    if (now - start_ < window) return {};
    const Clock::duration used = processor_time(), awake = now - start_;
    const bool is_crowded = 4 * (used - used_at_start_) < 3 * awake;
    start_ = now;
    used_at_start_ = used;
    rest_ = is_crowded ? std::clamp<Clock::duration>(4 * rest_, shortest, longest) : rest_ / 2;
    return is_crowded ? rest_ : Clock::duration();
  }

  void slept(Clock::duration time) { start_ += time; }

 private:
  static constexpr std::chrono::milliseconds window{12}, shortest{2}, longest{500};

  static Clock::duration processor_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  Clock::time_point start_ = Clock::now();
  Clock::duration used_at_start_ = processor_time(), rest_{};
};

/// The helpers of one calling thread. Each takes its own member's share first, to find its rows in its cache, and then
/// any that nobody has begun. So the caller never waits for a helper that is asleep or has no core.
class ThreadPool {
 public:
  explicit ThreadPool(int team) : seats_(team) {
    helpers_.reserve(team - 1);
    try {
      for (int index = 1; index < team; ++index)
        helpers_.emplace_back([this, index, place = own_place() + index] {
          take_place(place);
          help(index);
        });
    } catch (const std::system_error&) {
      // At a limit on threads, the others do those shares.
    }
  }
  ~ThreadPool() {
    {
      const std::lock_guard lock(mutex_);
      closed_ = true;
    }
    called_.notify_all();
    closing_.notify_all();
    for (std::thread& helper : helpers_) helper.join();
  }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int team() const { return static_cast<int>(seats_.size()); }

  void run(TeamWork work, const void* context) noexcept {
    work_ = work;
    context_ = context;
    unfinished_.store(team() - 1, std::memory_order_relaxed);
    for (int index = 1; index < team(); ++index) seats_[index].is_open = true;
    if (any_asleep_) wake_helpers();
    work(context, {0, team()});
    take_open_shares(0);

    const auto is_done = [&] { return unfinished_.load(std::memory_order_acquire) == 0; };
    if (wait_awake(is_done)) return;
    // A helper may have lost its core in mid-share, and the system moves it here only if this core falls idle.
    while (!is_done()) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }

 private:
  using Clock = Backoff::Clock;

  struct alignas(64) Seat {
    std::atomic<bool> is_open = false;
  };

  /// Waits for about the time that sleeping and waking would cost a step. Any other thread may have the core meanwhile.
  template <class Condition>
  static bool wait_awake(const Condition& holds) {
    for (int i = 0; i < 1000; ++i) {
      if (holds()) return true;
    }
    const Clock::time_point end = Clock::now() + std::chrono::microseconds(500);
    while (!holds()) {
      if (Clock::now() > end) return false;
      std::this_thread::yield();
    }
    return true;
  }

  void take_open_shares(int first) {
    for (int i = 0, index = first; i < team(); ++i, index = (index + 1) % team()) {
      std::atomic<bool>& is_open = seats_[index].is_open;
      if (!is_open.load(std::memory_order_relaxed) || !is_open.exchange(false, std::memory_order_acquire)) continue;
      work_(context_, {index, team()});
      unfinished_.fetch_sub(1, std::memory_order_release);
    }
  }

  void wake_helpers() {
    {
      const std::lock_guard lock(mutex_);
      any_asleep_ = false;
      ++calls_;
    }
    called_.notify_all();
  }

  void help(int index) {
    const FlushDenormals flush;
    Backoff backoff;
    while (!closed_.load(std::memory_order_relaxed)) {
      const bool is_called = wait_awake([&] { return seats_[index].is_open.load(std::memory_order_relaxed); });
      if (is_called) take_open_shares(index);
      const Clock::time_point now = Clock::now();
      const Clock::duration rest = backoff.rest_due(now);
      if (is_called && rest == Clock::duration()) continue;

      std::unique_lock lock(mutex_);
      if (rest > Clock::duration()) {
        closing_.wait_for(lock, rest, [&] { return closed_.load(); });
      } else {
        any_asleep_ = true;
        called_.wait(lock, [&, before = calls_] { return closed_ || calls_ != before || seats_[index].is_open; });
      }
      backoff.slept(Clock::now() - now);
    }
  }

  static int own_place() {
#ifdef _OPENMP
    return std::max(omp_get_place_num(), 0);
#else
    return 0;
#endif
  }

  /// Under OMP_PROC_BIND the caller is bound to one core, which a new thread would inherit.
  static void take_place([[maybe_unused]] int place) {
#if defined(_OPENMP) && defined(__linux__)
    if (omp_get_num_places() == 0) return;
    place %= omp_get_num_places();
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const int core : cores) CPU_SET(core, &set);
    sched_setaffinity(0, sizeof(set), &set);
#endif
  }

  std::vector<Seat> seats_;
  std::vector<std::thread> helpers_;
  std::mutex mutex_;
  std::condition_variable called_, closing_;
  unsigned calls_ = 0;
  std::atomic<bool> any_asleep_ = false, closed_ = false;
  alignas(64) TeamWork work_ = nullptr;
  const void* context_ = nullptr;
  std::atomic<int> unfinished_ = 0;
};

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
