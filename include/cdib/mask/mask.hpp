#pragma once

#include <concepts>

#include "cdib/nn/nn.hpp"

namespace cdib {

/// A mask says how far each position of a history may change.
///   causal                 no value depends on a later position; otherwise the view is scored at its last alone
///   mask(step, tokens)     a column of fractions from 0 to 1. It may add losses of its own to the step.
template <class M, class Step>
concept MaskPolicy = std::constructible_from<M, nn::Builder> &&
    requires(const M mask, Step& step, nn::TensorOf<Step> tokens) {
  std::bool_constant<M::causal>{};
  { mask(step, tokens) } -> std::same_as<nn::TensorOf<Step>>;
};

}  // namespace cdib
