#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

struct IsBelow {
  const float* value;
  float limit;

  CDIB_SHARED float operator()(int /*r*/, int /*c*/) const { return *value < limit ? 1 : 0; }
};

struct AtMost {
  float limit;

  CDIB_SHARED auto operator()(auto x) const { return x - nn::relu(x - limit); }
};

/// min(loss, limit)
template <class Pass>
struct Capped {
  nn::CrossEntropy<Pass> loss;
  float limit;

  nn::Tensor<Pass> minimise(float weight) const {
    const nn::Tensor<Pass> value = loss.minimise(0);
    const nn::Tensor<Pass> below = nn::tabulated(*value.pass, loss.targets.items.count, 1, IsBelow{value.data, limit});
    nn::Weighted<Pass>{loss, below}.row_losses(weight);
    return nn::detached(nn::map(AtMost{limit}, value));
  }
};

template <class Pass>
Capped(nn::CrossEntropy<Pass>, float) -> Capped<Pass>;

}  // namespace cdib::detail
