#pragma once

#include <concepts>
#include <span>

#include "cdib/encoder/encoder.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {

/// An objective ties the views to the original.
///   objective(step, original, views)     adds its losses to the step; the original's own prediction is already there
template <class O, class Step, class Encoded = Encoded<nn::TensorOf<Step>>>
concept ObjectivePolicy = std::constructible_from<O, nn::Builder> &&
    requires(const O objective, Step& step, const Encoded& original, std::span<const Encoded> views) {
  objective(step, original, views);
};

}  // namespace cdib
