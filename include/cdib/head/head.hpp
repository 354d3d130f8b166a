#pragma once

#include <concepts>
#include <string_view>

#include "cdib/nn/cross_entropy.hpp"
#include "cdib/nn/weights.hpp"

namespace cdib {

/// A head turns states into item scores, and into a loss.
///   name                                 identifies it in model files
///   logits(states, items)                the scores, for ranking
///   loss(states, items, targets)         anything that a step's `add_loss` takes
template <class H, class Tensor>
concept HeadPolicy = std::constructible_from<H, nn::Builder> && requires(const H head, Tensor x, nn::Targets targets) {
  std::string_view{H::name};
  { head.logits(x, x).states } -> std::convertible_to<Tensor>;
  head.loss(x, x, targets);
};

}  // namespace cdib
