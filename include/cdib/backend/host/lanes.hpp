#pragma once

#include <Eigen/Core>

#include "cdib/backend/backends.hpp"
#include "cdib/core/portable.hpp"
#include "cdib/core/random.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

using Packet = Eigen::internal::packet_traits<float>::type;
constexpr int packet_size = Eigen::internal::packet_traits<float>::size;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"  // a vector type's may_alias, which a square doesn't need
using PacketSquare = Eigen::internal::PacketBlock<Packet, packet_size>;
#pragma GCC diagnostic pop

/// Kernels work on two of the processor's vectors at a time.
constexpr int lanes = 2 * packet_size;
using Lanes = Eigen::Array<float, lanes, 1>;

CDIB_INLINE Eigen::Map<Lanes> lanes_at(float* values) { return Eigen::Map<Lanes>(values); }
CDIB_INLINE Eigen::Map<const Lanes> lanes_at(const float* values) { return Eigen::Map<const Lanes>(values); }

/// The sum of term(0) to term(count - 1), in an order that depends on the count alone.
template <class Term>
CDIB_INLINE float sum_over(int count, const Term& term) {
  Lanes sums = Lanes::Zero();
  float* sum = sums.data();
  int i = 0;
  for (; i + lanes <= count; i += lanes) {
    CDIB_SIMD
    for (int lane = 0; lane < lanes; ++lane) sum[lane] += term(i + lane);
  }
  float total = sums.sum();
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
