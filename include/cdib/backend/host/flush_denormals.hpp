#pragma once

#include <cstdint>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "cdib/backend/backends.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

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

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
