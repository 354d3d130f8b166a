#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "cdib/backend/memory.hpp"
#include "cdib/backend/operations.hpp"
#include "cdib/core/settings.hpp"

namespace cdib::detail {

/// The rates of step number `step`, from 1, which ends after that many `epochs`. The average is corrected for its start
/// as Adam's moments are, so the random first weights have no part in it.
inline AdamRates adam_rates(const Settings& settings, std::int64_t step, double epochs) {
  const auto t = static_cast<double>(step);
  constexpr double least_share = 0.1;  // or weight decay would outweigh the gradient
  const double rate = settings.learning_rate * std::max(std::exp(-settings.rate_decay * epochs), least_share);
  return {.step_size = static_cast<float>(rate / (1 - std::pow(double{AdamOp::beta1}, t))),
          .square_scale = static_cast<float>(1 / (1 - std::pow(double{AdamOp::beta2}, t))),
          .ema_rate = static_cast<float>((1 - settings.averaging) / (1 - std::pow(settings.averaging, t))),
          .learning_rate = static_cast<float>(rate)};
}

/// Dense weights, with their gradients, Adam's moments and the running average, all laid out alike.
template <class Device>
struct Optimiser {
  BufferOn<float, Device> weights, gradients, means, squares, averages;

  Optimiser(Device& device, std::size_t size)
      : weights(zeros_on<float>(device, size)),
        gradients(zeros_on<float>(device, size)),
        means(zeros_on<float>(device, size)),
        squares(zeros_on<float>(device, size)),
        averages(zeros_on<float>(device, size)) {}

  void update(Device& device, const AdamRates* rates) const {
    adam(device, AdamOp{static_cast<std::ptrdiff_t>(weights.size()), weights.data(), gradients.data(), means.data(),
                        squares.data(), averages.data(), rates});
  }
};

}  // namespace cdib::detail
