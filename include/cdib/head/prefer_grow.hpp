#pragma once

#include <string_view>

#include "cdib/head/fading.hpp"
#include "cdib/methods/prefergrow/preference_ratios.hpp"

namespace cdib {
/// PreferGrow: a discrete diffusion over the catalogue. In training a target fades to a state x, and the scores
///   s_y = Linear(e_x | u | time) . e_y
/// learn ln(p_t(y | u) / p_t(x | u)) under the score entropy. Ranking grows a preference back from a faded state.
template <FadingPolicy Fading = HybridFading>
class PreferGrow {
 public:
  using Declared = Declaration<PreferGrow>;
  static constexpr std::string_view name = Fading::name;
  static constexpr bool reads_all_items = true;
  static constexpr bool has_own_scores = true;
  static constexpr double item_deviation = 0.02;

  explicit PreferGrow(const nn::Builder& builder)
      : fading_(builder / "fading"), ratios_(builder, Fading::has_mask, Fading::reaches_items) {}

  template <class Pass>
  nn::Logits<Pass> logits(const Histories<Pass>& histories) const {
    return ratios_.logits(histories, fading_.shares(*histories.states.pass));
  }

  template <class Step, class Tape>
  detail::ScoreEntropy<Tape> loss(const Step& step, const nn::Tensor<Tape>& states, nn::Outputs outputs) const {
    return ratios_.loss(states, step.item_table(), fading_.shares(*states.pass), step.batch().targets(outputs));
  }

 private:
  Fading fading_;
  detail::PreferenceRatios ratios_;
};

}  // namespace cdib
