#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "cdib/backend/backends.hpp"
#include "cdib/core/matrix.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

struct Range {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
  bool contains(int i) const { return static_cast<unsigned>(i - begin) < static_cast<unsigned>(size()); }
};

/// One thread's place in a team. Shares are fixed, so a thread meets the same rows in kernel after kernel.
struct Member {
  int index = 0;
  int team = 1;

  Range share(int count, int multiple = 1) const {
    const auto edge = [&](std::int64_t i) {
      return std::min(count, round_up(static_cast<int>(count * i / team), multiple));
    };
    return {edge(index), edge(index + 1)};
  }

  void wait_for_team() const {
#ifdef _OPENMP
    if (team > 1) {
#pragma omp barrier
    }
#endif
  }
};

/// Flushes denormal numbers, which slow some processors a hundredfold, to zero on this thread while it lives.
class FlushDenormals {
 public:
  FlushDenormals() { write(saved_ | flush_bits); }
  ~FlushDenormals() { write(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#if defined(__SSE2__)
  static constexpr std::uint64_t flush_bits = 0x8040;
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t flush_bits = 1U << 24;
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  static constexpr std::uint64_t flush_bits = 0;
  static std::uint64_t read() { return 0; }
  static void write(std::uint64_t /*mode*/) {}
#endif

  std::uint64_t saved_ = read();
};

inline int available_threads() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 1;
#endif
}

[[gnu::noinline]] inline void run_team([[maybe_unused]] int threads, void (*run)(const void*, Member),
                                       const void* work) {
#ifdef _OPENMP
  if (threads > 1) {
#pragma omp parallel num_threads(threads)
    {
      const FlushDenormals flush;
      run(work, {omp_get_thread_num(), omp_get_num_threads()});
    }
    return;
  }
#endif
  const FlushDenormals flush;
  run(work, {});
}

/// Runs `work(Member)` on at most `threads` threads. A team of one is the caller's thread alone.
template <class Work>
void as_team(int threads, const Work& work) {
  run_team(
      threads, [](const void* erased, Member member) { (*static_cast<const Work*>(erased))(member); }, &work);
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
