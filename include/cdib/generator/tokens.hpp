#pragma once

#include "cdib/generator/generator.hpp"
#include "cdib/nn/norm.hpp"

namespace cdib::detail {

/// H, the normalised history that a mask reads and a generator alters, and the way back from there to the encoder.
class Tokens {
 public:
  explicit Tokens(const nn::Builder& builder)
      : printed_(builder.settings().equations == Equations::paper),
        norm_(builder / "token_norm", printed_ ? 0 : builder.dropout()) {}

  template <class Step>
  nn::TensorOf<Step> operator()(Step& step) const {
    const auto tokens = norm_(step.encoder().with_positions(step.item_vectors(), step.batch().windows));
    step.show("original", tokens);
    return tokens;
  }

  /// The authors' code sends the view through the encoder's input stage again; the paper doesn't.
  template <class Step>
  View<nn::TensorOf<Step>> view(Step& step, const nn::TensorOf<Step>& altered) const {
    step.show("generated", altered);
    return {altered, step.batch().windows, printed_};
  }

 private:
  bool printed_;
  nn::LayerNorm norm_;
};

}  // namespace cdib::detail
