#pragma once

#include <cstddef>

#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/lanes.hpp"
#include "cdib/core/compiled.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// Updates the `lanes` weights from `i` on.
CDIB_INLINE void adam_run(const AdamOp& op, const AdamRates& rates, std::ptrdiff_t i) {
  const Lanes gradient = Lanes::at(op.gradients + i);
  const Lanes mean = (Lanes::at(op.means + i) * Lanes::of(AdamOp::beta1)).plus(1 - AdamOp::beta1, gradient);
  const Lanes square =
      (Lanes::at(op.squares + i) * Lanes::of(AdamOp::beta2)).plus(1 - AdamOp::beta2, gradient * gradient);
  const Lanes deviation = (square * Lanes::of(rates.square_scale)).sqrt() + Lanes::of(AdamOp::epsilon);
  const Lanes weight = Lanes::at(op.weights + i).plus(-rates.step_size, mean / deviation);
  const Lanes average = Lanes::at(op.averages + i);
  Lanes::of(0).store(op.gradients + i);
  mean.store(op.means + i);
  square.store(op.squares + i);
  weight.store(op.weights + i);
  average.plus(rates.ema_rate, weight - average).store(op.averages + i);
}

[[gnu::noinline]] CDIB_ENGINE void adam(Device& device, const AdamOp& shared_op) {
  as_team(device.team_for(shared_op.size), [&](Member member) {
    const AdamOp op = shared_op;
    const AdamRates rates = *op.rates;
    const Range runs = member.share(static_cast<int>(op.size / lanes));
    for (std::ptrdiff_t run = runs.begin; run < runs.end; ++run) adam_run(op, rates, run * lanes);
  });
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
