#pragma once

#include "cdib/mask/mask.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {

/// M = 1: every position may change.
struct FullMask {
  using Declared = Declaration<FullMask>;
  static constexpr bool causal = true;

  explicit FullMask(const nn::Builder& /*builder*/) {}

  template <class Step, class Tensor>
  Tensor operator()(Step& /*step*/, const Tensor& tokens) const {
    return nn::filled_column(tokens, 1);
  }
};

}  // namespace cdib
