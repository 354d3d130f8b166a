#pragma once

#include <optional>

#include "cdib/nn/arithmetic.hpp"
#include "cdib/nn/cross_entropy.hpp"
#include "cdib/nn/vectors.hpp"
#include "cdib/nn/weights.hpp"

namespace cdib::detail {

/// What is added to the dot products, alike in training, evaluation and serving. With a learned bias for the items that
/// a user has seen, the encoder need not spend itself on avoiding or favouring them.
class ScoreTerms {
 public:
  explicit ScoreTerms(const nn::Builder& builder) : temperature_(static_cast<float>(builder.settings().temperature)) {
    if (builder.settings().repeat_bias) repeat_bias_ = builder.weight("repeat_bias", 1, 1, nn::filled_with(0));
  }

  template <class Pass>
  nn::Logits<Pass> added_to(nn::Logits<Pass> logits) const {
    if (temperature_ > 0) logits.states = (1 / temperature_) * nn::unit_rows(logits.states);
    // Adam moves each weight at about the same pace, and this one has far to go.
    constexpr float pace = 10;
    if (repeat_bias_) logits.seen_bias = pace * (*logits.states.pass)[*repeat_bias_];
    return logits;
  }

 private:
  float temperature_;
  std::optional<nn::Weight> repeat_bias_;
};

}  // namespace cdib::detail
