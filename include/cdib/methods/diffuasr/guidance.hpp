#pragma once

#include "cdib/methods/diffuasr/augmentation.hpp"

namespace cdib {

namespace detail {

template <bool NeedsRecommender>
struct InventsItems : Invention {
  static constexpr bool needs_recommender = NeedsRecommender;

  explicit InventsItems(const nn::Builder& builder) : Invention(builder) { builder.read(&Settings::denoiser_width); }

  template <class Model>
  TrainingEvents operator()(const AugmenterContext& context, Model /*model*/) const {
    const TensorFile recommender = NeedsRecommender ? context.trained_without(epochs) : TensorFile();
    return Augmentation<typename Model::Encoder, typename Model::Backend::Device>(
               context.events, context.settings, NeedsRecommender ? &recommender : nullptr)
        .run(context.go_on);
  }
};

}  // namespace detail

/// DiffuASR's augmenter, with a trained recommender that steers the invented items towards a history.
struct ClassifierGuided : detail::InventsItems<true> {
  using Declared = Declaration<ClassifierGuided>;
  using InventsItems::InventsItems;
};

/// The same with classifier-free guidance.
struct ClassifierFree : detail::InventsItems<false> {
  using Declared = Declaration<ClassifierFree>;
  using InventsItems::InventsItems;
};

}  // namespace cdib
