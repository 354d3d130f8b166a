#pragma once

#include <algorithm>
#include <vector>

#include "cdib/encoder/transformer.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib::detail {

enum class Pooling { mean, cls };

struct TextConfig {
  int vocabulary = 0, width = 0, layers = 0, heads = 0, feed_forward = 0;
  int longest = 0;  // tokens of a text, with [CLS] and [SEP]
  Pooling pooling = Pooling::mean;
  bool normalises = false;

  /// For the network's builder.
  Settings settings() const {
    return {.dropout = 0,
            .width = width,
            .layers = layers,
            .heads = heads,
            .feed_forward = feed_forward,
            .max_length = longest,
            .order = Order::absolute,
            .smoothing = 0};
  }
};

/// Texts' tokens as packed rows.
class TokenBatch {
 public:
  int texts() const { return static_cast<int>(last_.size()); }
  int rows() const { return static_cast<int>(tokens_.size()); }

  void add(const std::vector<int>& tokens) {
    for (int position = 0; position < std::ssize(tokens); ++position) {
      tokens_.push_back(tokens[position]);
      text_of_.push_back(texts());
      position_of_.push_back(position);
    }
    longest_ = std::max(longest_, static_cast<int>(tokens.size()));
    last_.push_back(rows() - 1);
    offsets_.push_back(rows());
  }

  /// These last until the device recycles its memory.
  template <class Device>
  Indices tokens_on(Device& device) const {
    return sent(device, tokens_);
  }
  template <class Device>
  Windows windows_on(Device& device) const {
    return {texts(),
            longest_,
            sent(device, offsets_).data,
            sent(device, last_),
            sent(device, text_of_),
            sent(device, position_of_)};
  }

 private:
  template <class Device>
  static Indices sent(Device& device, const std::vector<int>& list) {
    int* copy = device.template take<int>(list.size());
    device.upload(list.data(), list.size(), copy);
    return {copy, static_cast<int>(list.size())};
  }

  std::vector<int> tokens_, text_of_, position_of_, last_, offsets_{0};
  int longest_ = 0;
};

/// BERT as a sentence encoder: the post-norm Transformer without its causal mask, and a pooling. A text's vector is
/// `pooled` of all layers after `embedded`, in any pass. The builder's settings must have the config's shapes.
class TextNetwork : Transformer {
 public:
  TextNetwork(const nn::Builder& builder, const TextConfig& config)
      : Transformer(builder, {.longest = config.longest, .causal = false}),
        words_(builder.table("words", config.vocabulary, config.width)),
        depth_(config.layers),
        pooling_(config.pooling),
        normalises_(config.normalises) {}

  template <class Pass>
  nn::Tensor<Pass> embedded(Pass& pass, Indices tokens, const Windows& windows) const {
    return inputs(nn::gather(pass[words_], tokens), windows);
  }

  using Transformer::layers;

  template <class Tensor>
  Tensor pooled(const Tensor& x, const Windows& windows) const {
    const Tensor vectors =
        pooling_ == Pooling::cls ? nn::gather(x, {windows.offsets, windows.count}) : nn::window_means(x, windows);
    return normalises_ ? nn::unit_rows(vectors) : vectors;
  }

  /// Puts the texts' vectors, in the memory of one layer and of `scratch`, which has a row for each token.
  template <class Device, class Callback>
  void infer(Inference<Device>& pass, const TokenBatch& batch, float* scratch, float* out,
             const Callback& before_layer) const {
    Device& device = pass.device();
    const Windows windows = batch.windows_on(device);
    const auto x = pass.constant({scratch, batch.rows(), words_.cols});
    device.briefly([&] { copy_rows(device, embedded(pass, batch.tokens_on(device), windows).view(), {scratch}); });
    for (int i = 0; i < depth_; ++i) {
      before_layer();
      device.briefly([&] { copy_rows(device, layer(i, x, windows).view(), {scratch}); });
    }
    device.briefly([&] { copy_rows(device, pooled(x, windows).view(), {out}); });
  }

 private:
  nn::Weight words_;
  int depth_;
  Pooling pooling_;
  bool normalises_;
};

}  // namespace cdib::detail
