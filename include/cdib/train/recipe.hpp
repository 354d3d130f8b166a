#pragma once

#include <algorithm>
#include <cmath>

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

inline Settings tuned_recipe(const Traits& data, int batch) {
  const auto by_sparsity = [&](double dense, double sparse) {
    return std::round(100 * std::lerp(dense, sparse, data.sparsity())) / 100;
  };
  constexpr double patient_steps = 500;
  return {.patience = static_cast<int>(std::clamp(patient_steps * batch / data.targets, 3.0, 10.0)),
          .learning_rate = 0.004,
          .dropout = by_sparsity(0.2, 0.4),
          .negatives = data.items >= 5000 ? 2048 : 0,
          .lookahead = by_sparsity(0.1, 0.4),
          .lookback = by_sparsity(0, 0.3),
          .item_decay = by_sparsity(0.1, 0.2),
          .rate_decay = by_sparsity(0, 0.16),
          .width = 128,
          .layers = 1,
          .feed_forward = 128,
          .max_length = 50 * static_cast<int>(std::clamp(std::round(2 * data.targets / data.users / 50), 1.0, 4.0)),
          .smoothing = by_sparsity(0.3, 0.7),
          .alpha2 = 0.5,
          .denoiser_width = 32,
          .diffusion_steps = 2};
}

/// The model's settings with none left open, but for the trends', which are chosen after training. The rules are for
/// the Transformer and the softmax at every position, and for a catalogue whose table may be twice as wide;
/// anything else gets `fast`'s values.
inline Settings with_recipe(const ModelInfo& model, const TrainingEvents& events, RecipeFit suits) {
  Settings settings = model.settings;
  const auto targets = static_cast<double>(events.targets());
  const Traits data{events.log->item_count(), targets, events.log->user_count(),
                    static_cast<double>(typed_targets(events)) / targets};
  const bool is_tuned =
      suits.tuned_encoder && suits.gives_logits && settings.positions == Positions::all && data.items < 100'000;
  const Settings recipe = is_tuned ? tuned_recipe(data, batch_of(settings)) : Settings{};
  if (!settings.negatives) settings.negatives = negatives_of(recipe, data.items);
  if (model.time_unit == TimeUnit::order || (!suits.gives_logits && !settings.trend_weight)) settings.trend_weight = 0;
  if (model.time_unit == TimeUnit::order && settings.pair_weight) settings.pair_weight = 0;
  return settled(settings, recipe);
}

}  // namespace cdib::detail
