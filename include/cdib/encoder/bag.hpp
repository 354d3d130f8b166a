#pragma once

#include <string_view>

#include "cdib/encoder/encoder.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {

/// The mean of a window's vectors, whatever their order. It has no weights, and so suits a head that reads the history
/// itself.
class Bag : public WithoutPositions {
 public:
  using Declared = Declaration<Bag>;
  static constexpr std::string_view name = "bag";
  static constexpr bool causal = false;

  explicit Bag(const nn::Builder& /*builder*/) {}

  template <class Tensor>
  Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    return layers(x, windows, outputs);
  }

  template <class Tensor>
  Tensor layers(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    const Tensor means = nn::window_means(x, windows);
    return outputs == nn::Outputs::last ? means : nn::gather(means, windows.window_of);
  }
};

}  // namespace cdib
