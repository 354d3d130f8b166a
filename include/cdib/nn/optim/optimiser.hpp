#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "cdib/backend/memory.hpp"
#include "cdib/backend/operations.hpp"
#include "cdib/core/settings.hpp"

namespace cdib::detail {

/// The rates of step number `step`, from 1, which ends after that many `epochs`. The average is corrected for its start
/// as Adam's moments are, so the random first weights have no part in it.
inline AdamRates adam_rates(const Settings& settings, std::int64_t step, double epochs) {
  const auto t = static_cast<double>(step);
  constexpr double least_share = 0.1;  // or weight decay would outweigh the gradient
  const double annealed = settings.anneal_epochs > 0 ? 1 - epochs / settings.anneal_epochs : 1;
  const double rate =
      settings.learning_rate * std::max(annealed * std::exp(-settings.rate_decay * epochs), least_share);
  return {.step_size = static_cast<float>(rate / (1 - std::pow(double{AdamOp::beta1}, t))),
          .square_scale = static_cast<float>(1 / (1 - std::pow(double{AdamOp::beta2}, t))),
          .ema_rate = static_cast<float>((1 - settings.averaging) / (1 - std::pow(settings.averaging, t))),
          .learning_rate = static_cast<float>(rate)};
}

/// At a steady `fraction` of the learning rate, with second moments that need no correction for their start.
inline AdamRates warm_adam_rates(const Settings& settings, std::int64_t step, float fraction) {
  AdamRates rates = adam_rates(settings, step, 0);
  return {fraction * rates.step_size, 1, rates.ema_rate, fraction * rates.learning_rate};
}

/// The mean squares that a weight's gradient would have over many batches, from one. Its rows share their sum evenly,
/// or in proportion to their items' `counts`.
inline std::vector<float> steady_squares(std::span<const float> gradient, int cols,
                                         std::span<const std::int64_t> counts) {
  double sum = 0;
  for (const float x : gradient) sum += double{x} * x;
  std::vector<float> squares(gradient.size(), static_cast<float>(sum / static_cast<double>(gradient.size())));
  if (counts.size() * cols != gradient.size()) return squares;
  const double total = std::accumulate(counts.begin(), counts.end(), static_cast<double>(counts.size()));
  for (std::size_t i = 0; i < squares.size(); ++i)
    squares[i] = static_cast<float>(sum / cols * static_cast<double>(counts[i / cols] + 1) / total);
  return squares;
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
