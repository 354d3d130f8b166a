#pragma once

#include <concepts>
#include <string_view>
#include <type_traits>

#include "cdib/nn/nn.hpp"

namespace cdib {
namespace detail {

template <class Step>
using DeviceOf = std::remove_reference_t<decltype(nn::TensorOf<Step>{}.pass->device())>;

}  // namespace detail

/// What a head ranks for.
template <class Pass>
struct Histories {
  nn::Tensor<Pass> states;  // one for each window
  nn::Tensor<Pass> table;   // of all items
  nn::Indices items;        // of the windows
  nn::Windows windows;
};

/// A head turns states into item scores, and into a loss.
///   name                                 identifies it in model files
///   logits(histories)                    the scores, for ranking: queries for the table, or else `own_scores`
///   loss(step, states, outputs)          anything that a step's `add_loss` takes, for the batch's targets at `outputs`
/// Besides hooks, it may have:
///   reads_all_items                      as an encoder may
///   has_repeat_bias                      true if it heeds the setting `repeat_bias`, which is otherwise turned off
///   has_own_scores                       true if it gives them, so that fewer histories are ranked at once
///   item_deviation                       of the item table's first values, if not 0.02; it becomes a setting
///   gives_logits                         true if its scores are a softmax's logits, to which trends may be added
template <class H, class Step>
concept HeadPolicy = std::constructible_from<H, nn::Builder> &&
    requires(const H head, const Step& step, nn::TensorOf<Step> x, nn::Outputs outputs,
             Histories<nn::Inference<detail::DeviceOf<Step>>> histories) {
  std::string_view{H::name};
  { head.logits(histories).states } -> std::convertible_to<decltype(histories.states)>;
  head.loss(step, x, outputs);
};

}  // namespace cdib
