#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/encoder/encoder.hpp"
#include "cdib/methods/lrurec/recurrent_unit.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
/// LRURec's encoder is SASRec's with a linear recurrence in place of attention, and no positions:
///   x = LN(drop(X));  then in each layer  x = LN(x + drop(LRU(x))),  x = LN(x + drop(FeedForward(x)))
class Lru : public WithoutPositions {
 public:
  using Declared = Declaration<Lru>;
  static constexpr std::string_view name = "lru";
  static constexpr bool causal = true;

  explicit Lru(const nn::Builder& builder) : dropout_(builder.dropout()), input_norm_(builder / "input_norm", 0) {
    for (int i = 0; i < builder.read(&Settings::layers); ++i) layers_.emplace_back(builder / std::to_string(i));
  }

  template <class Tensor>
  Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    return layers(input_norm_(nn::dropout(x, dropout_)), windows, outputs);
  }

  template <class Tensor>
  Tensor layers(Tensor x, const nn::Windows& windows, nn::Outputs outputs) const {
    for (const Layer& layer : layers_) x = layer(x, windows, &layer == &layers_.back() ? outputs : nn::Outputs::every);
    return x;
  }

 private:
  struct Layer {
    detail::RecurrentUnit unit;
    nn::LayerNorm unit_norm;
    nn::Mlp feed_forward;
    nn::LayerNorm feed_forward_norm;

    explicit Layer(const nn::Builder& builder)
        : unit(builder / "unit"),
          unit_norm(builder / "unit" / "norm", builder.dropout()),
          feed_forward(builder / "feed_forward", builder.width(), builder.read(&Settings::feed_forward),
                       builder.width(), builder.dropout()),
          feed_forward_norm(builder / "feed_forward" / "norm", builder.dropout()) {}

    template <class Tensor>
    Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
      const Tensor wanted = outputs == nn::Outputs::last ? nn::gather(x, windows.last) : x;
      const Tensor mixed = unit_norm(wanted, unit(x, windows, outputs));
      return feed_forward_norm(mixed, feed_forward(mixed));
    }
  };

  float dropout_;
  nn::LayerNorm input_norm_;
  std::vector<Layer> layers_;
};

}  // namespace cdib
