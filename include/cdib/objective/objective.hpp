#pragma once

#include <concepts>
#include <span>

#include "cdib/nn/attention.hpp"
#include "cdib/nn/tensor.hpp"
#include "cdib/nn/weights.hpp"

namespace cdib {

/// What the encoder made of a batch, or of a view of it.
template <class Tensor>
struct Encoded {
  Tensor states{};  // at the positions that may be scored
  nn::Outputs outputs = nn::Outputs::every;
  Tensor last{};  // one for each window
};

/// An objective ties the views to the original.
///   objective(step, original, views)     adds its losses to the step; the original's own prediction is already there
template <class O, class Step, class Encoded = Encoded<nn::TensorOf<Step>>>
concept ObjectivePolicy = std::constructible_from<O, nn::Builder> &&
    requires(const O objective, Step& step, const Encoded& original, std::span<const Encoded> views) {
  objective(step, original, views);
};

}  // namespace cdib
