#pragma once

#include <concepts>
#include <string_view>

#include "cdib/nn/attention.hpp"
#include "cdib/nn/cross_entropy.hpp"
#include "cdib/nn/weights.hpp"

namespace cdib {

/// A head turns states into item scores, and into a loss.
///   name                                 identifies it in model files
///   logits(states, items)                the scores, for ranking
///   loss(step, states, outputs)          anything that a step's `add_loss` takes, for the batch's targets at `outputs`
/// It may also have `reads_all_items`, as an encoder may.
template <class H, class Step>
concept HeadPolicy = std::constructible_from<H, nn::Builder> &&
    requires(const H head, const Step& step, nn::TensorOf<Step> x, nn::Outputs outputs) {
  std::string_view{H::name};
  { head.logits(x, x).states } -> std::convertible_to<nn::TensorOf<Step>>;
  head.loss(step, x, outputs);
};

}  // namespace cdib
