#pragma once

#include <cmath>
#include <cstddef>

#include "cdib/backend/cuda/loops.hpp"

namespace cdib::detail::cuda {

struct AdamUpdate {
  AdamOp op;

  CDIB_SHARED void operator()(std::ptrdiff_t i) const {
    // Every load comes before the first store, so that they are in flight together.
    const AdamRates rates = *op.rates;
    const float gradient = op.gradients[i];
    const float average = op.averages[i];
    const float mean = AdamOp::beta1 * op.means[i] + (1 - AdamOp::beta1) * gradient;
    const float square = AdamOp::beta2 * op.squares[i] + (1 - AdamOp::beta2) * gradient * gradient;
    const float weight =
        op.weights[i] - rates.step_size * mean / (sqrtf(square * rates.square_scale) + AdamOp::epsilon);
    op.gradients[i] = 0;
    op.means[i] = mean;
    op.squares[i] = square;
    op.weights[i] = weight;
    op.averages[i] = average + rates.ema_rate * (weight - average);
  }
};

inline void adam(Device& device, const AdamOp& op) { for_each_index(device, op.size, AdamUpdate{op}); }

}  // namespace cdib::detail::cuda
