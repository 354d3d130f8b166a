#pragma once

#include <algorithm>
#include <cmath>

#include "cdib/data/batches.hpp"
#include "cdib/data/training_events.hpp"
#include "cdib/io/model_info.hpp"
#include "cdib/train/introspection.hpp"

// The `auto` preset's rules. They were tuned on validation cases; docs/auto.md has what each part earns.
namespace cdib::detail {

/// All that the rules know of the data.
struct Traits {
  int items = 0;
  double targets = 0;
  int users = 1;
  double typed_share = 1;  // of the targets, those of a target type

  /// 1 up to 15 targets an item, and 0 from 240 on. The fewer there are, the sooner a model learns them by heart.
  double sparsity() const { return std::clamp(std::log2(240.0 * items / (typed_share * targets)) / 4, 0.0, 1.0); }
};

/// What suits any network with a softmax.
inline Settings general_recipe(const Traits& data) {
  return {.gradient_samples = data.items >= 1000 ? 16 : 0, .transition_window = 10};
}

inline Settings tuned_recipe(const Traits& data, int batch) {
  const auto by_sparsity = [&](double dense, double sparse) {
    return std::round(100 * std::lerp(dense, sparse, data.sparsity())) / 100;
  };
  constexpr double patient_steps = 500, most_total_decay = 3.6;
  const double annealing_epochs =
      std::round(std::max(by_sparsity(14, 10), by_sparsity(4000, 1200) / steps_an_epoch(data.targets, batch)));
  const bool is_large = data.items >= 100'000;  // so the table is most of the memory
  return settled(
      {.patience = static_cast<int>(std::clamp(patient_steps * batch / data.targets, 3.0, 10.0)),
       .learning_rate = 0.004,
       .dropout = by_sparsity(0.2, 0.35),
       .negatives = is_large             ? 1024
                    : data.items >= 5000 ? 2048
                                         : 0,
       .lookahead = by_sparsity(0.1, 0.4),
       .lookback = by_sparsity(0, 0.3),
       .item_decay = std::min(by_sparsity(0.1, 0.3), std::round(100 * most_total_decay / annealing_epochs) / 100),
       .anneal_epochs = static_cast<int>(annealing_epochs),
       .width = is_large ? 64 : 128,
       .layers = 1,
       .feed_forward = 128,
       .max_length = 50 * static_cast<int>(std::clamp(std::round(2 * data.targets / data.users / 50), 1.0, 4.0)),
       .smoothing = by_sparsity(0.3, 0.7),
       .alpha2 = 0.5,
       .mask_towers = 0,
       .denoiser_width = 32,
       .diffusion_steps = 2},
      general_recipe(data));
}

/// The model's settings with none left open, but for the trends', which are chosen after training. The tuned rules are
/// for a causal encoder and the softmax at every position. Where no rule applies, a setting is as in `fast`.
inline Settings with_recipe(const ModelInfo& model, const TrainingEvents& events, RecipeFit suits) {
  Settings settings = suits.text_recipe != nullptr ? suits.text_recipe(model.settings, events) : model.settings;
  const auto targets = static_cast<double>(events.targets());
  const Traits data{events.log->item_count(), targets, events.log->user_count(),
                    static_cast<double>(typed_targets(events)) / targets};
  const bool has_softmax = !model.encoder.empty() && suits.gives_logits;
  const bool is_tuned = suits.tuned_encoder && suits.gives_logits && settings.positions == Positions::all;
  Settings recipe = is_tuned ? tuned_recipe(data, batch_of(settings)) : has_softmax ? general_recipe(data) : Settings{};
  // The usual batch can't fill a GPU. The epochs stay as they are, and so must have enough steps of the larger one.
  if (is_tuned && suits.on_gpu && !settings.batch && settings.learning_rate.is_open() &&
      targets >= 100 * batch_of(settings)) {
    settings.batch = 2 * batch_of(settings);
    recipe.learning_rate = 0.006;
    if (settings.averaging == Settings{}.averaging) settings.averaging = 0.99;
  }
  if (settings.temperature > 0 && settings.temperature < 0.05) recipe.gradient_samples = 0;  // 8 bits are too coarse
  if (!settings.negatives) settings.negatives = negatives_of(recipe, data.items);
  if (model.time_unit == TimeUnit::order || (!suits.gives_logits && !settings.trend_weight)) settings.trend_weight = 0;
  if (model.time_unit == TimeUnit::order && settings.pair_weight) settings.pair_weight = 0;
  // With times, the live ranker is the second stage.
  if (model.time_unit != TimeUnit::order || events.log->has_baskets() || !suits.gives_logits)
    settings.transition_window = 0;
  return settled(settings, recipe);
}

}  // namespace cdib::detail
