#pragma once

#include <concepts>
#include <string_view>

#include "cdib/methods/prefergrow/even_fading.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {

/// A fading says what PreferGrow's targets turn into. Its states are the items, and then perhaps a mask.
///   name                                 identifies the head in model files
///   has_mask
///   reaches_items                        otherwise no score is learned at an item, and there can be no chain
///   shares(pass)                         pi: a column with each state's probability
template <class F>
concept FadingPolicy = std::constructible_from<F, nn::Builder> && requires {
  std::string_view{F::name};
  std::bool_constant<F::has_mask>{};
  std::bool_constant<F::reaches_items>{};
};

/// To the mask.
struct PointwiseFading : detail::EvenFading {
  static constexpr std::string_view name = "prefergrow-pointwise";
  static constexpr bool has_mask = true;
  static constexpr bool reaches_items = false;

  explicit PointwiseFading(const nn::Builder& builder) : EvenFading(builder, 0, has_mask) {}
};

/// To any item.
struct PairwiseFading : detail::EvenFading {
  static constexpr std::string_view name = "prefergrow-pairwise";
  static constexpr bool has_mask = false;
  static constexpr bool reaches_items = true;

  explicit PairwiseFading(const nn::Builder& builder) : EvenFading(builder, 1, has_mask) {}
};

/// To any item, or to the mask.
struct HybridFading : detail::EvenFading {
  static constexpr std::string_view name = "prefergrow-hybrid";
  static constexpr bool has_mask = true;
  static constexpr bool reaches_items = true;

  explicit HybridFading(const nn::Builder& builder)
      : EvenFading(builder, builder.setting("lambda", 0.999, {0, 1}, "probability of fading to an item, not the mask"),
                   has_mask) {}
};

/// pi = softmax(theta). Its gradient is biased, since it ignores that the faded state was drawn from pi.
class AdaptiveFading {
 public:
  static constexpr std::string_view name = "prefergrow-adaptive";
  static constexpr bool has_mask = true;
  static constexpr bool reaches_items = true;

  explicit AdaptiveFading(const nn::Builder& builder)
      : of_items_(theta(builder, "of_items", builder.items())), of_mask_(theta(builder, "of_mask", 1)) {}

  template <class Pass>
  nn::Tensor<Pass> shares(Pass& pass) const {
    const nn::Tensor<Pass> theta = nn::stack(pass[of_items_], pass[of_mask_]);
    const nn::Tensor<Pass> odds = nn::map(detail::OddsOfLogit{}, nn::reshaped(theta, 1, theta.rows));
    return nn::reshaped(odds / nn::per_row(nn::row_sums(odds)), theta.rows, 1);
  }

 private:
  static nn::Weight theta(const nn::Builder& builder, std::string_view part, int states) {
    const bool frozen = builder.setting("freeze_fading", 0, {0, 1}, "1: every state keeps the same probability") == 1;
    return frozen ? builder.state(part, states, 1, nn::filled_with(0))
                  : builder.weight(part, states, 1, nn::filled_with(0));
  }

  nn::Weight of_items_, of_mask_;
};

}  // namespace cdib
