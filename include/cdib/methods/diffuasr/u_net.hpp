#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cdib/methods/diffuasr/images.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// DiffuASR's denoiser. It sees the vectors of several items as the channels of one image, 8 x 8 at a width of 64.
class UNet {
 public:
  UNet(const nn::Builder& builder, int items, int width, int time_width)
      : items_(items),
        shape_(squarest(width)),
        time_(builder / "time", time_width),
        condition_(builder / "condition", width),
        in_(builder / "in", items, channels.front()),
        attention_norm_(builder / "attention_norm", channels.back()),
        attention_(one_head(builder)),
        out_norm_(builder / "out_norm", channels.front()),
        out_(builder / "out", channels.front(), items) {
    int current = channels.front();
    std::vector<int> skips{current};
    const auto add_block = [&](int skipped, int outputs) {
      blocks_.emplace_back(builder / "blocks" / std::to_string(blocks_.size()), current + skipped, outputs);
      current = outputs;
    };
    const auto add_resampler = [&](int stride) {
      resamplers_.emplace_back(builder / "resamplers" / std::to_string(resamplers_.size()), current, current, stride);
    };
    for (int level = 0; level < levels; ++level) {
      for (int i = 0; i < blocks_down; ++i) {
        add_block(0, channels[level]);
        skips.push_back(current);
      }
      if (level + 1 == levels) break;
      add_resampler(2);
      skips.push_back(current);
    }
    add_block(0, current);
    add_block(0, current);
    for (int level = levels - 1; level >= 0; --level) {
      for (int i = 0; i <= blocks_down; ++i, skips.pop_back()) add_block(skips.back(), channels[level]);
      if (level > 0) add_resampler(1);
    }
  }

  /// Each row of x has the items' vectors side by side, and so has the result.
  template <class Tensor>
  Tensor operator()(const Tensor& x, const Tensor& time_codes, const Tensor& condition, bool is_training) const {
    std::vector<Images> images;
    for (ImageShape shape = shape_; images.size() < levels; shape = shape.strided(2))
      images.emplace_back(x.pass->device(), x.rows, shape);
    const Tensor context = nn::map(formula::Silu{}, time_(time_codes) + condition_(condition));
    auto block = blocks_.begin();
    auto resampler = resamplers_.begin();
    const auto next_block = [&](const Tensor& input, int level) {
      return (*block++)(input, context, images[level], is_training ? 0.1F : 0);
    };

    const Tensor pixels = transposed_blocks(nn::reshaped(x, x.rows * items_, shape_.pixels()), items_);
    std::vector<Tensor> skips{in_(pixels, images[0], images[0])};
    for (int level = 0; level < levels; ++level) {
      for (int i = 0; i < blocks_down; ++i) skips.push_back(next_block(skips.back(), level));
      if (level + 1 < levels) skips.push_back((*resampler++)(skips.back(), images[level], images[level + 1]));
    }
    Tensor h = next_block(skips.back(), levels - 1);
    const Tensor normed = attention_norm_(h, images.back());
    h = next_block(h + attention_(normed, normed, images.back().windows, nn::Outputs::every), levels - 1);
    for (int level = levels - 1; level >= 0; --level) {
      for (int i = 0; i <= blocks_down; ++i, skips.pop_back()) h = next_block(concatenated(h, skips.back()), level);
      if (level == 0) break;
      const Images& finer = images[level - 1];
      h = (*resampler++)(upsampled(h, images[level], finer), finer, finer);
    }
    h = out_(nn::map(formula::Silu{}, out_norm_(h, images[0])), images[0], images[0]);
    return nn::reshaped(transposed_blocks(h, shape_.pixels()), x.rows, x.cols);
  }

 private:
  static constexpr int levels = 4, blocks_down = 2, context_width = 32;
  static constexpr std::array<int, levels> channels{8, 16, 16, 16};

  struct Embedding {
    nn::Linear up, down;

    Embedding(const nn::Builder& builder, int inputs)
        : up(builder / "up", inputs, context_width), down(builder / "down", context_width, context_width) {}

    template <class Tensor>
    Tensor operator()(const Tensor& x) const {
      return down(nn::map(formula::Silu{}, up(x)));
    }
  };

  struct ResidualBlock {
    GroupNorm first_norm, second_norm;
    Convolution first, second;
    nn::Linear from_context;
    std::optional<nn::Linear> shortcut;

    ResidualBlock(const nn::Builder& builder, int inputs, int outputs)
        : first_norm(builder / "first_norm", inputs),
          second_norm(builder / "second_norm", outputs),
          first(builder / "first", inputs, outputs),
          second(builder / "second", outputs, outputs),
          from_context(builder / "context", context_width, outputs) {
      if (inputs != outputs) shortcut.emplace(builder / "shortcut", inputs, outputs);
    }

    template <class Tensor>
    Tensor operator()(const Tensor& x, const Tensor& context, const Images& images, float dropout) const {
      const Tensor shifts = from_context(context);
      const Tensor h = first(nn::map(formula::Silu{}, first_norm(x, images)), images, images, &shifts);
      const Tensor branch =
          second(nn::dropout(nn::map(formula::Silu{}, second_norm(h, images)), dropout), images, images);
      return branch + (shortcut ? (*shortcut)(x) : x);
    }
  };

  static ImageShape squarest(int pixels) {
    int height = 1;
    for (int side = 2; side * side <= pixels; ++side) height = pixels % side == 0 ? side : height;
    return {height, pixels / height};
  }

  nn::Attention one_head(const nn::Builder& builder) const {
    const Settings own{.dropout = 0, .width = channels.back(), .heads = 1, .order = Order::absolute};
    return {nn::Builder(builder.layout(), own, 0, 0) / "u_net_attention",
            {.longest = shape_.pixels(), .causal = false}};
  }

  int items_;
  ImageShape shape_;
  Embedding time_, condition_;
  Convolution in_;
  GroupNorm attention_norm_;
  nn::Attention attention_;
  GroupNorm out_norm_;
  Convolution out_;
  std::vector<ResidualBlock> blocks_;    // in the order of their use
  std::vector<Convolution> resamplers_;  // likewise
};

}  // namespace cdib::detail
