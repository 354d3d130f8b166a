#pragma once

#include "cdib/generator/generator.hpp"
#include "cdib/methods/cdib/equations.hpp"
#include "cdib/nn/layers/norm.hpp"

namespace cdib::detail {

/// H, the normalised history that a mask reads and a generator alters, and the way back from there to the encoder.
class Tokens {
 public:
  explicit Tokens(const nn::Builder& builder)
      : architecture_(CdibEquations(builder).architecture()),
        norm_(builder / "token_norm", architecture_.has_dropout ? builder.dropout() : 0) {}

  template <class Step>
  nn::TensorOf<Step> operator()(Step& step) const {
    const auto tokens = norm_(step.encoder().with_positions(step.item_vectors(), step.batch().windows));
    step.show("original", tokens);
    return tokens;
  }

  template <class Step>
  View<nn::TensorOf<Step>> view(Step& step, const nn::TensorOf<Step>& altered) const {
    step.show("generated", altered);
    return {.inputs = altered, .windows = step.batch().windows, .past_input_stage = !architecture_.repeats_input_stage};
  }

 private:
  CdibArchitecture architecture_;
  nn::LayerNorm norm_;
};

}  // namespace cdib::detail
