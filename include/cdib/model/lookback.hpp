#pragma once

#include <type_traits>

#include "cdib/nn/batch.hpp"
#include "cdib/nn/layers/linear.hpp"
#include "cdib/nn/layers/norm.hpp"

namespace cdib::detail {

/// A second task for the item vectors: each target tells which item came before it, through one linear layer. A rare
/// item then learns from its few events twice, and the encoder need not read backwards.
class Lookback {
 public:
  explicit Lookback(const nn::Builder& builder)
      : norm_(builder / "norm", builder.dropout()),
        guess_(builder / "guess", builder.width(), builder.width()),
        weight_(builder.read(&Settings::lookback)),
        gradient_samples_(builder.read(&Settings::gradient_samples)) {}

  template <class Step>
  void operator()(Step& step) const {
    const nn::Outputs outputs = step.batch().outputs;
    const nn::Targets& next = step.batch().targets(outputs);
    const auto guesses = guess_(norm_(step.item_vectors(next.items)));
    const auto [vectors, targets, corrections] = step.candidates_for({step.items(outputs), next.weights}, outputs);
    step.add_loss("lookback", weight_,
                  nn::CrossEntropy<std::remove_pointer_t<decltype(guesses.pass)>>{
                      {.states = guesses, .table = vectors, .item_bias = corrections}, targets, {}, gradient_samples_});
  }

 private:
  nn::LayerNorm norm_;
  nn::Linear guess_;
  double weight_;
  int gradient_samples_;
};

}  // namespace cdib::detail
