#pragma once

#include <concepts>
#include <span>

#include "cdib/encoder/encoder.hpp"
#include "cdib/nn/tensor.hpp"
#include "cdib/nn/weights.hpp"

namespace cdib {

/// An objective ties the views to the original.
///   objective(step, original, views)     adds its losses to the step; the original's own prediction is already there
/// It may also have the hooks of `nn::Upkeep`, and:
///   teacher()                            an `nn::Teacher`, whose states of the same views are `Encoded::taught`
template <class O, class Step, class Encoded = Encoded<nn::TensorOf<Step>>>
concept ObjectivePolicy = std::constructible_from<O, nn::Builder> &&
    requires(const O objective, Step& step, const Encoded& original, std::span<const Encoded> views) {
  objective(step, original, views);
};

}  // namespace cdib
