#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// The items divide `lambda` evenly, and the mask has the rest.
class EvenFading {
 public:
  EvenFading(const nn::Builder& builder, double lambda, bool has_mask)
      : items_(builder.items()),
        states_(items_ + (has_mask ? 1 : 0)),
        of_item_(static_cast<float>(lambda / items_)),
        of_mask_(static_cast<float>(1 - lambda)) {}

  template <class Pass>
  nn::Tensor<Pass> shares(Pass& pass) const {
    return nn::reshaped(nn::tabulated(pass, 1, states_, *this), states_, 1);
  }

  CDIB_SHARED float operator()(int /*r*/, int state) const { return math::select(state < items_, of_item_, of_mask_); }

 private:
  int items_, states_;
  float of_item_, of_mask_;
};

struct OddsOfLogit {
  CDIB_SHARED float operator()(float x) const { return math::exp(x); }
  CDIB_SHARED nn::Dual operator()(nn::Dual x) const { return {math::exp(x.value), x.slope * math::exp(x.value)}; }
};

}  // namespace cdib::detail
