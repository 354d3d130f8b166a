#pragma once

#include <string_view>
#include <type_traits>

#include "cdib/head/head.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {

/// Scores are dot products with the item vectors, and the loss is the cross-entropy of their softmax: over
/// all items, or with the setting `negatives` over a sample.
class Softmax {
 public:
  using Declared = Declaration<Softmax>;
  static constexpr std::string_view name = "softmax";
  static constexpr bool has_repeat_bias = true;
  static constexpr bool gives_logits = true;

  explicit Softmax(const nn::Builder& builder)
      : terms_(builder),
        lookahead_(builder.read(&Settings::lookahead)),
        gradient_samples_(builder.read(&Settings::gradient_samples)) {}

  template <class Pass>
  nn::Logits<Pass> logits(const Histories<Pass>& histories) const {
    return terms_.added_to<Pass>({histories.states, histories.table});
  }

  template <class Step, class Pass>
  nn::CrossEntropy<Pass> loss(const Step& step, const nn::Tensor<Pass>& states, nn::Outputs outputs) const {
    const auto& [vectors, targets, corrections] = step.candidates(outputs);
    constexpr bool next_rows_are_targets = std::remove_cvref_t<decltype(step.encoder())>::causal;  // not in a cloze
    const double ahead = next_rows_are_targets && outputs == nn::Outputs::every ? lookahead_ : 0;
    return {terms_.added_to<Pass>({.states = states, .table = vectors, .item_bias = corrections}),
            targets,
            {static_cast<float>(ahead), step.batch().windows},
            gradient_samples_};
  }

 private:
  nn::ScoreTerms terms_;
  double lookahead_;
  int gradient_samples_;
};

}  // namespace cdib
