#pragma once

#include <algorithm>
#include <cstddef>

#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/lanes.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// Updates the `Width` weights from `i` on.
template <int Width>
CDIB_INLINE void adam_run(const AdamOp& op, const AdamRates& rates, std::ptrdiff_t i) {
  using Run = Eigen::Array<float, Width, 1>;
  const auto at = [i](float* values) { return Eigen::Map<Run>(values + i); };
  const Run gradient = at(op.gradients);
  const Run mean = AdamOp::beta1 * at(op.means) + (1 - AdamOp::beta1) * gradient;
  const Run square = AdamOp::beta2 * at(op.squares) + (1 - AdamOp::beta2) * gradient.square();
  const Run weight = at(op.weights) - rates.step_size * mean / ((square * rates.square_scale).sqrt() + AdamOp::epsilon);
  at(op.gradients).setZero();
  at(op.means) = mean;
  at(op.squares) = square;
  at(op.weights) = weight;
  at(op.averages) += rates.average_share * (weight - at(op.averages));
}

inline void adam(Device& device, const AdamOp& shared_op) {
  as_team(device.team_for(shared_op.size), [&](Member member) {
    const AdamOp op = shared_op;
    const AdamRates rates = *op.rates;
    const Range runs = member.share(static_cast<int>(op.size / lanes));
    for (std::ptrdiff_t run = runs.begin; run < runs.end; ++run) adam_run<lanes>(op, rates, run * lanes);
    for (std::ptrdiff_t i = op.size - op.size % lanes; member.index == 0 && i < op.size; ++i) adam_run<1>(op, rates, i);
  });
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
