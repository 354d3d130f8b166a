#pragma once

#include <cmath>
#include <string_view>

#include "cdib/encoder/encoder.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {

/// GRU4Rec's encoder: one recurrent layer, twice as wide as the items.
///   h = Linear(GRU(drop(X)))
class Gru : public WithoutPositions {
 public:
  using Declared = Declaration<Gru>;
  static constexpr std::string_view name = "gru";
  static constexpr bool causal = true;

  explicit Gru(const nn::Builder& builder)
      : dropout_(static_cast<float>(builder.setting("gru_dropout", 0.3, {0, 0.99},
                                                    "dropout probability of the GRU's inputs, its only dropout"))),
        layer_(builder / "gru", builder.width(), 2 * builder.width()),
        out_(builder.weight("out.weight", 2 * builder.width(), builder.width(), start(builder))),
        bias_(builder.weight("out.bias", 1, builder.width(), start(builder))) {}

  template <class Tensor>
  Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    return layers(nn::dropout(x, dropout_), windows, outputs);
  }

  template <class Tensor>
  Tensor layers(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    const Tensor states = layer_(x, windows);
    const Tensor wanted = outputs == nn::Outputs::last ? nn::gather(states, windows.last) : states;
    return nn::affine(wanted, (*x.pass)[out_], (*x.pass)[bias_], {});
  }

 private:
  static nn::Init start(const nn::Builder& builder) { return nn::uniform_within(1 / std::sqrt(2.0 * builder.width())); }

  float dropout_;
  nn::GruLayer layer_;
  nn::Weight out_;
  nn::Weight bias_;
};

}  // namespace cdib
