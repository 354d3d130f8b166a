#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "cdib/core/interruption.hpp"
#include "cdib/core/random.hpp"
#include "cdib/live/example.hpp"
#include "cdib/live/mlp.hpp"

namespace cdib::detail::live {

/// The second stage's weights, and AdamW's state, with which they go on learning. Requests read `average` alone, which
/// only `step` changes.
struct Ranker {
  static constexpr std::int64_t online_batch = 16;
  static constexpr float online_rate = 0.004F;

  explicit Ranker(std::uint64_t seed) : weights(mlp::initial_weights(seed)), average(weights) {}

  mlp::Weights weights, average;
  mlp::Weights gradient{}, means{}, squares{};
  std::int64_t pending = 0;  // examples in the gradient
  std::int64_t steps = 0;
  std::int64_t events = 0;  // that it has been fed and could learn from; a basket is one
  std::int64_t stride = 1;  // it learns from one event in so many

  bool learns_from(std::int64_t event) const { return event % stride == 0; }

  [[gnu::noinline]] void accumulate(const Example& example) {
    mlp::add_gradient(weights, example.features, example.targets, gradient);
    ++pending;
  }

  [[gnu::noinline]] void step(float rate) {
    constexpr float beta1 = 0.9F, beta2 = 0.99F, weight_decay = 0.01F, averaging = 0.95F;
    const auto count = static_cast<float>(++steps), scale = 1 / static_cast<float>(pending);
    const float debias1 = 1 / (1 - std::pow(beta1, count)), debias2 = 1 / (1 - std::pow(beta2, count));
    CDIB_SIMD
    for (int i = 0; i < mlp::size; ++i) {
      const float g = scale * gradient[i];
      means[i] = beta1 * means[i] + (1 - beta1) * g;
      squares[i] = beta2 * squares[i] + (1 - beta2) * g * g;
      weights[i] -=
          rate * (debias1 * means[i] / (math::sqrt(debias2 * squares[i]) + 1e-6F) + weight_decay * weights[i]);
      average[i] = averaging * average[i] + (1 - averaging) * weights[i];
      gradient[i] = 0;
    }
    pending = 0;
  }

  /// Several passes over the examples, in random batches.
  void fit(std::span<const Example> examples, std::uint64_t seed) {
    constexpr std::size_t batch = 32, most_steps = 1000, most_epochs = 12;
    const std::uint64_t key = subkey(seed, "ranker's batches");
    const std::size_t steps_to_take = std::min(most_steps, most_epochs * examples.size() / batch);
    for (std::size_t s = 0; s < steps_to_take; ++s) {
      interruption_point(128, "steps of the ranker", s, steps_to_take);
      for (std::size_t i = 0; i < batch; ++i) accumulate(examples[subkey(key, s * batch + i) % examples.size()]);
      step(0.01F);
    }
  }
};

}  // namespace cdib::detail::live
