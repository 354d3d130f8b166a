#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/encoder/encoder.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {

/// SASRec's causal, post-norm Transformer:
///   x = drop(LN(X + P));  then in each layer  x = LN(x + drop(Attention(x))),  x = LN(x + drop(FeedForward(x)))
/// A fraction `smoothing` of the first sum is LN(x + drop((x + running mean of x) / 2)), which has no weights to
/// overfit.
class Transformer {
 public:
  using Declared = Declaration<Transformer>;
  static constexpr std::string_view name = "transformer";
  static constexpr bool causal = true;

  explicit Transformer(const nn::Builder& builder) : Transformer(builder, {builder.read(&Settings::max_length)}) {}

  template <class Tensor>
  Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    return layers(inputs(x, windows), windows, outputs);
  }

  template <class Tensor>
  Tensor with_positions(const Tensor& x, const nn::Windows& windows) const {
    return positions_ ? x + nn::gather((*x.pass)[*positions_], windows.position_of) : x;
  }

  template <class Tensor>
  Tensor layers(Tensor x, const nn::Windows& windows, nn::Outputs outputs) const;

 protected:
  Transformer(const nn::Builder& builder, nn::AttentionMask mask)
      : input_norm_(builder / "input_norm", builder.dropout()) {
    if (builder.read(&Settings::order) == Order::absolute)
      positions_ = builder.weight("positions", mask.longest, builder.width());
    for (int i = 0; i < builder.read(&Settings::layers); ++i) layers_.emplace_back(builder / std::to_string(i), mask);
  }

  /// What the first layer reads.
  template <class Tensor>
  Tensor inputs(const Tensor& x, const nn::Windows& windows) const {
    return input_norm_(with_positions(x, windows));
  }

  template <class Tensor>
  Tensor layer(int number, const Tensor& x, const nn::Windows& windows) const {
    return layers_[number](x, windows, nn::Outputs::every);
  }

 private:
  struct Layer {
    nn::Attention attention;
    nn::LayerNorm attention_norm;
    nn::Mlp feed_forward;
    nn::LayerNorm feed_forward_norm;
    float smoothing;
    std::optional<nn::LayerNorm> smoothing_norm;

    Layer(const nn::Builder& builder, nn::AttentionMask mask)
        : attention(builder / "attention", mask),
          attention_norm(builder / "attention" / "norm", builder.dropout()),
          feed_forward(builder / "feed_forward", builder.width(), builder.read(&Settings::feed_forward),
                       builder.width()),
          feed_forward_norm(builder / "feed_forward" / "norm", builder.dropout()),
          smoothing(static_cast<float>(builder.read(&Settings::smoothing))) {
      if (smoothing > 0) smoothing_norm.emplace(builder / "smoothing" / "norm", builder.dropout());
    }

    template <class Tensor>
    Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
      const Tensor wanted = outputs == nn::Outputs::last ? nn::gather(x, windows.last) : x;
      Tensor mixed = attention_norm(wanted, attention(wanted, x, windows, outputs));
      if (smoothing_norm) {
        const Tensor means = nn::running_means(x, windows);
        const Tensor smooth =
            nn::mix(0.5F, wanted, 0.5F, outputs == nn::Outputs::last ? nn::gather(means, windows.last) : means);
        mixed = nn::mix(1 - smoothing, mixed, smoothing, (*smoothing_norm)(wanted, smooth));
      }
      return feed_forward_norm(mixed, feed_forward(mixed));
    }
  };

  nn::LayerNorm input_norm_;
  std::optional<nn::Weight> positions_;
  std::vector<Layer> layers_;
};

template <class Tensor>
Tensor Transformer::layers(Tensor x, const nn::Windows& windows, nn::Outputs outputs) const {
  for (const Layer& layer : layers_) x = layer(x, windows, &layer == &layers_.back() ? outputs : nn::Outputs::every);
  return x;
}

}  // namespace cdib
