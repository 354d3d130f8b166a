#pragma once

#include <optional>

#include "cdib/nn/builder.hpp"
#include "cdib/nn/ops/arithmetic.hpp"
#include "cdib/nn/ops/cross_entropy.hpp"
#include "cdib/nn/ops/vectors.hpp"

namespace cdib::detail {

/// What is added to the dot products, alike in training, evaluation and serving. With a learned bias for the items that
/// a user has seen, the encoder need not spend itself on avoiding or favouring them.
class ScoreTerms {
 public:
  explicit ScoreTerms(const nn::Builder& builder)
      : temperature_(static_cast<float>(builder.read(&Settings::temperature))) {
    if (builder.read(&Settings::repeat_bias)) repeat_bias_ = builder.weight("repeat_bias", 1, 1, nn::filled_with(0));
  }

  template <class Pass>
  nn::Logits<Pass> added_to(nn::Logits<Pass> logits) const {
    if (temperature_ > 0) logits.states = (1 / temperature_) * nn::unit_rows(logits.states);
    // Adam's steps are of about one size for all weights, and this one must grow large. So it is scaled.
    constexpr float pace = 10;
    if (repeat_bias_) logits.seen_bias = pace * (*logits.states.pass)[*repeat_bias_];
    return logits;
  }

 private:
  float temperature_;
  std::optional<nn::Weight> repeat_bias_;
};

}  // namespace cdib::detail

namespace cdib::nn {
using detail::ScoreTerms;
}  // namespace cdib::nn
