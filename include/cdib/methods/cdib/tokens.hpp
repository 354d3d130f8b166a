#pragma once

#include <optional>

#include "cdib/generator/generator.hpp"
#include "cdib/methods/cdib/equations.hpp"
#include "cdib/nn/layers/norm.hpp"

namespace cdib::detail {

/// H, the normalised history that a mask reads and a generator alters, and the way back from there to the encoder.
class Tokens {
 public:
  explicit Tokens(const nn::Builder& builder) : architecture_(CdibEquations(builder).architecture()) {
    if (!architecture_.replaces_items)
      norm_.emplace(builder / "token_norm", architecture_.has_dropout ? builder.dropout() : 0);
  }

  template <class Step>
  nn::TensorOf<Step> operator()(Step& step) const {
    const auto items = step.item_vectors();
    const auto tokens = norm_ ? (*norm_)(step.encoder().with_positions(items, step.batch().windows))
                              : items / nn::per_row(root_mean_squares(items));
    step.show("original", tokens);
    return tokens;
  }

  template <class Step>
  View<nn::TensorOf<Step>> view(Step& step, const nn::TensorOf<Step>& altered) const {
    step.show("generated", altered);
    return {.inputs = norm_ ? altered : altered * nn::per_row(root_mean_squares(step.item_vectors())),
            .windows = step.batch().windows,
            .past_input_stage = !architecture_.repeats_input_stage};
  }

 private:
  template <class Tensor>
  static Tensor root_mean_squares(const Tensor& x) {
    return nn::square_root(nn::row_sums(nn::square(x)) / x.cols);
  }

  CdibArchitecture architecture_;
  std::optional<nn::LayerNorm> norm_;  // without it, a position that is kept reaches the encoder as it was
};

}  // namespace cdib::detail
