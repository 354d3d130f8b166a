#pragma once

#include <filesystem>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/text/embedder.hpp"
#include "cdib/train.hpp"

// What the host backend makes of the same work. It is compiled apart, since nvcc must not see Eigen.
namespace cdib::detail::testing {

/// Null for a variant that takes no steps, or whose steps are another's.
template <class Backend>
std::unique_ptr<Learner> learner_on(std::string_view name, const TrainingEvents& events, const Settings& settings,
                                    const Cluster* cluster = nullptr) {
  std::unique_ptr<Learner> learner;
  const auto make = [&]<class M>(const Variant<M>& variant) {
    if constexpr (Learned<M> && !IsAugmented<M>) {
      if (variant.name != name) return;
      learner = std::make_unique<GradientLearner<typename Backend::Device>>(
          spec_of<typename M::template on<Backend>>(settings, events), events, settings, cluster);
    }
  };
  for_each_variant(make);
  make(listed<NclSrE5>);
  return learner;
}

/// Of DiffuASR's generator, on the first three histories.
template <class Device>
TensorFile generator_gradients(const TrainingEvents& events, const Settings& settings) {
  ModelSpec<Device> spec{};
  const PrefixDiffusion<Transformer> model(nn::Builder(spec.layout, settings, events.log->item_count(), 0), {});
  spec.add_losses = [&](const StepContext<Device>& context) {
    context.losses.add("noise", 1, model.loss(context.tape, context.batch));
  };
  std::vector<Window> windows;
  for (const int user : {0, 1, 2}) {
    const int first = events.log->offsets[user];
    windows.push_back({user, first, events.end[user] - first - 1, 1});
  }
  return GradientLearner<Device>(std::move(spec), events, settings).gradients(windows, 1);
}

TensorFile generator_gradients_on_host(const TrainingEvents& events, const Settings& settings);
std::unique_ptr<Learner> host_learner(std::string_view name, const TrainingEvents& events, const Settings& settings,
                                      const Cluster* cluster = nullptr);
TrainingEvents augment_on_host(const TrainingEvents& events, const Settings& settings, const TensorFile* guide);
Trained fit_on_host(const Split& data, const Settings& settings);
std::unique_ptr<Embedder> host_embedder(const TextConfig& config, const TensorFile& weights);
Recommender load_on_host(const std::filesystem::path& path);

inline Split small_shop() {
  return split(synthetic_shop({.users = 60, .items = 83, .mean_events = 14}), PerUserRatio{});
}

inline Settings small_settings(Settings settings = {}) {
  settings.epochs = 1;
  settings.threads = 1;
  settings.batch = settings.positions == Positions::all ? 45 : 5;
  settings.width = 12;
  settings.feed_forward = 21;
  settings.max_length = 37;
  settings.denoiser_width = 9;
  return settled(settings, {.lookahead = 0.3, .item_decay = 2, .smoothing = 0.5});
}

}  // namespace cdib::detail::testing
