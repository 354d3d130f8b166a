#pragma once

#include <array>

#include "cdib/generator/generator.hpp"
#include "cdib/methods/cdib/tokens.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {

/// view = M N(0, I) + (1 - M) H
class Gaussian {
 public:
  using Declared = Declaration<Gaussian>;
  static constexpr bool masked = true;
  static constexpr bool aligned = true;

  explicit Gaussian(const nn::Builder& builder) : tokens_(builder) {}

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 1> operator()(Step& step, const Mask& mask) const {
    const Tensor tokens = tokens_(step);
    const Tensor shares = mask(step, tokens);
    return {tokens_.view(step, nn::blend(tokens, nn::noise_like(tokens), shares))};
  }

 private:
  detail::Tokens tokens_;
};

}  // namespace cdib
