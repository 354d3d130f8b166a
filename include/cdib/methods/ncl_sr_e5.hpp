#pragma once

// NCL-SR as published: a pretrained text model reads histories and items, and is fine-tuned. docs/ncl-sr.md describes
// it.

#include <string_view>
#include <tuple>

#include "cdib/methods/ncl_sr.hpp"
#include "cdib/methods/ncl_sr_e5/joint_text_network.hpp"

namespace cdib {

/// An encoder that reads a history as one text. The data's item vectors must be those of `encode_items`, which bring
/// the texts and the pretrained model with them.
class HistoryText : public WithoutPositions {
 public:
  using Declared = Declaration<HistoryText, Hook::embed>;
  static constexpr std::string_view name = "history-text";
  static constexpr bool causal = false;

  explicit HistoryText(const nn::Builder& builder) : network_(builder) {}

  /// The authors' settings, where none are given.
  static Settings text_recipe(Settings settings, const TrainingEvents& events) {
    if (!events.text)
      throw InputError("this model fine-tunes a text model, so it needs --items, --text and --text-model");
    if (settings.negatives == 0)
      throw InputError(
          "this model encodes its candidates in each step, so negatives can't be 0, as it is in most presets");
    if (settings.temperature == 0) settings.temperature = 0.01;
    if (settings.averaging == Settings{}.averaging) settings.averaging = 0;  // it would lag by most of so short a run
    settings.negatives = settings.negatives.value_or(41);
    settings.batch = settings.batch.value_or(4);
    settings.item_vectors = UseOfVectors::none;
    return detail::settled(detail::JointTextNetwork::with_sizes_of(settings, events.text->config),
                           {.patience = 3, .learning_rate = 5e-5, .dropout = 0.1, .anneal_epochs = 8});
  }

  template <class Pass>
  nn::Tensor<Pass> embed(Pass& pass, nn::Indices items, const nn::Windows& /*windows*/) const {
    return nn::gather(pass[network_.tokens()], items);
  }

  template <class Tensor>
  Tensor operator()(const Tensor& tokens, const nn::Windows& windows, nn::Outputs outputs) const {
    return layers(tokens, windows, outputs);
  }

  template <class Tensor>
  Tensor layers(const Tensor& tokens, const nn::Windows& windows, nn::Outputs /*last*/) const {
    return network_.of_histories(tokens, windows);
  }

 private:
  detail::JointTextNetwork network_;
};

/// An item source that shares the weights of `HistoryText`.
class ItemTexts {
 public:
  using Declared = Declaration<ItemTexts>;

  explicit ItemTexts(const nn::Builder& builder) : network_(builder) {}

  template <class Pass, class Rows>
  nn::Tensor<Pass> operator()(Pass& pass, const Rows& rows) const {
    return network_.of_items(rows(pass[network_.tokens()]));
  }

 private:
  detail::JointTextNetwork network_;
};

using E5Rec = Plain<HistoryText>::with_items<ItemTexts>;
using NclSrE5 = NclSr::with_encoder<HistoryText>::with_items<ItemTexts>;

template <>
inline constexpr VariantNames published<E5Rec>{"e5", "a fine-tuned text model that reads histories and items", "E5"};

template <>
inline constexpr VariantNames published<NclSrE5>{"ncl-sr-e5", "NCL-SR on a fine-tuned text model, as published",
                                                 "NCL-SR, E5"};

/// They can't train on a log alone, and so are not among `variants`.
inline constexpr std::tuple text_variants{detail::listed<NclSrE5>, detail::listed<E5Rec>};

}  // namespace cdib
