#pragma once

#include <array>

#include "cdib/generator/generator.hpp"
#include "cdib/methods/cdib/tokens.hpp"

namespace cdib {

/// view = H: CDIB's view where the mask is 0, so that only dropout sets it apart from the history.
class Unchanged {
 public:
  using Declared = Declaration<Unchanged>;
  static constexpr bool masked = false;
  static constexpr bool aligned = true;

  explicit Unchanged(const nn::Builder& builder) : tokens_(builder) {}

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 1> operator()(Step& step, const Mask& /*mask*/) const {
    return {tokens_.view(step, tokens_(step))};
  }

 private:
  detail::Tokens tokens_;
};

}  // namespace cdib
