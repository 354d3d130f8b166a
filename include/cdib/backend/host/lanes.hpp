#pragma once

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"  // GCC 12 raises it about its own AVX-512 intrinsics
#include <Eigen/Core>
#pragma GCC diagnostic pop

#include <cstddef>
#include <cstdint>

#include "cdib/backend/backends.hpp"
#include "cdib/core/portable.hpp"
#include "cdib/core/random.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

namespace simd = Eigen::internal;

using Packet = simd::packet_traits<float>::type;
constexpr int packet_size = simd::packet_traits<float>::size;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"  // a vector type's may_alias, which a square doesn't need
using PacketSquare = simd::PacketBlock<Packet, packet_size>;
#pragma GCC diagnostic pop

/// Kernels work on two of the processor's vectors at a time.
constexpr int lanes = 2 * packet_size;

/// Eigen's arrays would do, but their expression templates add seconds to every user's build.
struct Lanes {
  Packet low, high;

  CDIB_INLINE static Lanes of(float x) { return {simd::pset1<Packet>(x), simd::pset1<Packet>(x)}; }
  CDIB_INLINE static Lanes at(const float* from) {
    return {simd::ploadu<Packet>(from), simd::ploadu<Packet>(from + packet_size)};
  }
  CDIB_INLINE void store(float* to) const {
    simd::pstoreu(to, low);
    simd::pstoreu(to + packet_size, high);
  }

  CDIB_INLINE Lanes operator+(Lanes b) const { return {simd::padd(low, b.low), simd::padd(high, b.high)}; }
  CDIB_INLINE Lanes operator-(Lanes b) const { return {simd::psub(low, b.low), simd::psub(high, b.high)}; }
  CDIB_INLINE Lanes operator*(Lanes b) const { return {simd::pmul(low, b.low), simd::pmul(high, b.high)}; }
  CDIB_INLINE Lanes operator/(Lanes b) const { return {simd::pdiv(low, b.low), simd::pdiv(high, b.high)}; }
  CDIB_INLINE Lanes max(Lanes b) const { return {simd::pmax(low, b.low), simd::pmax(high, b.high)}; }
  CDIB_INLINE Lanes sqrt() const { return {simd::psqrt(low), simd::psqrt(high)}; }
  CDIB_INLINE float sum() const { return simd::predux(simd::padd(low, high)); }

  /// This plus factor * b, fused where the processor can.
  CDIB_INLINE Lanes plus(float factor, Lanes b) const {
    const auto spread = simd::pset1<Packet>(factor);
    return {simd::pmadd(spread, b.low, low), simd::pmadd(spread, b.high, high)};
  }
};

/// Floats in a cache line.
constexpr int line_size = 16;

/// Starts to fetch `count` floats from `offset` on. They may lie past the end of the array, hence the integers.
CDIB_INLINE void prefetch(const float* array, std::ptrdiff_t offset, int count = 1) {
  const auto first = reinterpret_cast<std::uintptr_t>(array) + offset * sizeof(float);
  for (int i = 0; i < count; i += line_size)
    __builtin_prefetch(reinterpret_cast<const void*>(first + i * sizeof(float)));  // NOLINT(performance-no-int-to-ptr)
}

/// The sum of term(0) to term(count - 1), in an order that depends on the count alone.
template <class Term>
CDIB_INLINE float sum_over(int count, const Term& term) {
  float sum[lanes] = {};
  int i = 0;
  for (; i + lanes <= count; i += lanes) {
    CDIB_SIMD
    for (int lane = 0; lane < lanes; ++lane) sum[lane] += term(i + lane);
  }
  float total = Lanes::at(sum).sum();
  for (; i < count; ++i) total += term(i);
  return total;
}

/// Calls `use` with the factors of a row under dropout, so that its loops carry no test of whether dropout is on.
template <class Use>
CDIB_INLINE void with_dropout(const Dropout& dropout, int row, const Use& use) {
  if (dropout.active()) {
    use(dropout.row(row));
  } else {
    use([](int /*column*/) { return 1.F; });
  }
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
