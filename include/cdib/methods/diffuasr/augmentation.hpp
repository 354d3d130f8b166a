#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cdib/methods/diffuasr/prefix_diffusion.hpp"
#include "cdib/nn/ops/neighbours.hpp"
#include "cdib/train/augmenter.hpp"
#include "cdib/train/gradient_learner.hpp"

namespace cdib::detail {

/// The items whose vectors have the largest cosine with each row.
template <class Tensor>
std::vector<int> nearest_items(const Tensor& rows, const Tensor& table) {
  return neighbours(rows, nn::unit_rows(table), 1, Own::allowed).items;
}

/// DiffuASR's first two stages: it trains the generator on the training histories, and invents items for each.
template <class Encoder, class Device>
class Augmentation {
 public:
  /// `recommender` holds the weights of a trained model, if one is to guide.
  Augmentation(const TrainingEvents& events, const Settings& settings, const TensorFile* recommender)
      : events_(events), settings_(settings) {
    settings_.dropout = 0;
    ModelSpec<Device> spec{};
    const nn::Builder builder(spec.layout, settings_, events.log->item_count(), 0);
    const Invention invention(builder);
    count_ = invention.items;
    most_epochs_ = invention.epochs;
    model_ = std::make_shared<PrefixDiffusion<Encoder>>(
        builder, recommender != nullptr ? std::optional(scale_of(*recommender)) : std::nullopt);
    spec.add_losses = [model = model_](const StepContext<Device>& context) {
      context.losses.add("noise", 1, model->loss(context.tape, context.batch));
    };

    Settings recipe{.seed = settings.seed,
                    .threads = settings.threads,
                    .positions = Positions::last,
                    .batch = batch,
                    .learning_rate = 1e-3,
                    .averaging = 0,
                    .max_length = 1};
    for (const Window& history : histories(2)) recipe.max_length = std::max<int>(recipe.max_length, history.length);
    learner_ = std::make_unique<GradientLearner<Device>>(std::move(spec), events, recipe);
    if (recommender == nullptr) return;
    TensorFile weights = learner_->weights();
    for (auto& [name, tensor] : weights.tensors) {
      if (recommender->tensors.contains(name)) tensor = recommender->at(name);
    }
    learner_->start_from(weights);
  }

  /// The events as they are, if no history is long enough to learn from or `go_on(epoch, epochs)` says no.
  TrainingEvents run(const std::function<bool(int, int)>& go_on) {
    std::vector<Window> lessons = histories(count_ + 3);
    if (lessons.empty()) return events_;
    constexpr int patience = 100;
    double best = std::numeric_limits<double>::infinity();
    for (int epoch = 1, best_epoch = 0; epoch <= most_epochs_ && epoch <= best_epoch + patience; ++epoch) {
      if (go_on && !go_on(epoch, most_epochs_)) return events_;
      shuffle(lessons, subkey(subkey(settings_.seed, "inventor"), epoch));
      learner_->clear_losses();
      for_each_batch(lessons, [&](std::span<const Window> windows) { learner_->step(windows, ++steps_); });
      if (const double loss = learner_->losses().front().value; loss < best) {
        best = loss;
        best_epoch = epoch;
      }
    }
    return with_invented_items(events_, invent(), count_);
  }

 private:
  static constexpr int batch = 512;
  static constexpr int longest_history = 1000;

  static float scale_of(const TensorFile& recommender) {
    const std::span<const float> table = recommender.at("items").as<float>();
    return static_cast<float>(std::sqrt(static_cast<double>(table.size()) /
                                        std::inner_product(table.begin(), table.end(), table.begin(), 1e-30)));
  }

  /// Those with at least `fewest` training events. A window leaves its history's last event to be its target.
  std::vector<Window> histories(int fewest) const {
    std::vector<Window> windows;
    for (std::int32_t user = 0; user < events_.log->user_count(); ++user) {
      const std::int32_t first = events_.log->offsets[user];
      const std::int32_t length = std::min(events_.end[user] - first, longest_history);
      if (length >= fewest) windows.push_back({user, first, length - 1, 1});
    }
    return windows;
  }

  template <class Use>
  static void for_each_batch(std::span<const Window> windows, const Use& use) {
    for (std::size_t first = 0; first < windows.size(); first += batch)
      use(windows.subspan(first, std::min<std::size_t>(batch, windows.size() - first)));
  }

  std::vector<int> invent() {
    std::vector<int> invented(static_cast<std::size_t>(events_.log->user_count()) * count_);
    for_each_batch(histories(2), [&](std::span<const Window> windows) {
      learner_->with_batch(windows, ++steps_, [&](const StepContext<Device>& context) {
        const auto vectors = model_->sample(context.tape, context.batch);
        const std::vector<int> items = nearest_items(vectors, model_->table(context.tape));
        for (std::size_t w = 0; w < windows.size(); ++w)
          std::copy_n(items.data() + w * count_, count_, invented.data() + std::ptrdiff_t{windows[w].user} * count_);
      });
    });
    return invented;
  }

  const TrainingEvents& events_;
  Settings settings_;
  int count_ = 0;
  int most_epochs_ = 0;
  std::shared_ptr<PrefixDiffusion<Encoder>> model_;
  std::unique_ptr<GradientLearner<Device>> learner_;
  std::int64_t steps_ = 0;
};

}  // namespace cdib::detail
