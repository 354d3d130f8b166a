#pragma once

#include <array>

#include "cdib/generator/generator.hpp"

namespace cdib {

/// The history itself, under other dropout.
struct SecondPass {
  using Declared = Declaration<SecondPass>;
  static constexpr bool masked = false;
  static constexpr bool aligned = false;  // it is, but a contrast needs only the last position

  explicit SecondPass(const nn::Builder& /*builder*/) {}

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 1> operator()(Step& step, const Mask& /*mask*/) const {
    return {{{.inputs = step.item_vectors(), .windows = step.batch().windows, .refined = false}}};
  }
};

}  // namespace cdib
