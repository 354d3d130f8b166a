#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <tuple>

#include "cdib/model/backbone.hpp"
#include "cdib/model/lookback.hpp"
#include "cdib/model/slots.hpp"
#include "cdib/model/step.hpp"
#include "cdib/nn/shapes.hpp"
#include "cdib/nn/upkeep.hpp"

namespace cdib::detail {

/// A model's policies, constructed, and the loss that they make together.
template <class Model>
class Network {
  using Device = typename Model::Backend::Device;
  using Encoder = typename Model::Encoder;
  using Mask = typename Model::Mask;
  using Generator = typename Model::Generator;
  using Objective = typename Model::Objective;
  using ModelStep = Step<Device, Encoder, typename Model::Head>;
  using Tensor = nn::TensorOf<ModelStep>;

 public:
  static constexpr bool has_hooks = HasHooks<Generator, Device> || HasHooks<Objective, Device>;

  explicit Network(const nn::Builder& builder)
      : backbone_(builder),
        task_(builder / "training" / "task"),
        mask_(build<Mask>(builder / "training" / "mask")),
        generator_(build<Generator>(builder / "training" / "generator")),
        objective_(build<Objective>(builder / "training" / "objective")) {
    if (builder.settings().lookback > 0) lookback_.emplace(builder / "training" / "lookback");
  }

  void operator()(const Workbench<Device>& bench) const {
    bench.losses.start_step();
    ModelStep step(bench, backbone_);
    const Encoded<Tensor> original = task_(step);
    step.add_loss("prediction", 1, step.prediction_loss(original));
    if (lookback_) (*lookback_)(step);
    if constexpr (requires { backbone_.encoder.add_losses(step); }) backbone_.encoder.add_losses(step);

    if constexpr (!Empty<Generator>) {
      if (!bench.warming_up) tie_views(step, original);
    }
  }

  int warm_up() const {
    if constexpr (requires { generator_.warm_up(); }) return generator_.warm_up();
    return 0;
  }

  void on_epoch(const nn::Upkeep<Device>& upkeep, int number, const TrainingEvents& events) const {
    const auto call = [&]<class Policy>([[maybe_unused]] const Policy& policy) {
      if constexpr (ActsOnEpochs<Policy, Device>)
        policy.on_epoch(upkeep, nn::Epoch<Tensor>{number, events, item_table(upkeep.tape)});
    };
    call(generator_);
    call(objective_);
  }

  void after_step([[maybe_unused]] const nn::Upkeep<Device>& upkeep) const {
    if constexpr (ActsAfterSteps<Generator, Device>) generator_.after_step(upkeep);
    if constexpr (ActsAfterSteps<Objective, Device>) objective_.after_step(upkeep);
  }

 private:
  Tensor item_table(Tape<Device>& tape) const {
    return backbone_.table(tape, [](const Tensor& all) { return all; });
  }

  auto encoded_views(ModelStep& step) const {
    const auto views = generator_(step, mask_);
    const nn::Outputs outputs = views_keep_secrets() ? step.batch().outputs : nn::Outputs::last;
    std::array<Encoded<Tensor>, std::tuple_size_v<decltype(views)>> encoded;
    for (std::size_t i = 0; i < views.size(); ++i) encoded[i] = step.encode(views[i], outputs);
    return encoded;
  }

  /// A teacher goes first, so that the generator's draws are the same both times.
  auto taught_views(ModelStep& step, [[maybe_unused]] Encoded<Tensor>& original) const {
    if constexpr (requires { objective_.teacher(); }) {
      const auto taught = step.as_seen_by(objective_.teacher(), [&](ModelStep& slow) {
        const auto views = encoded_views(slow);
        original.taught =
            nn::detached(slow.encode({slow.item_vectors(), slow.batch().windows}, nn::Outputs::last).last);
        return views;
      });
      auto views = encoded_views(step);
      for (std::size_t i = 0; i < views.size(); ++i) views[i].taught = nn::detached(taught[i].last);
      return views;
    } else {
      return encoded_views(step);
    }
  }

  void tie_views(ModelStep& step, Encoded<Tensor> original) const {
    const auto views = taught_views(step, original);
    objective_(step, original, std::span<const Encoded<Tensor>>(views));
  }

  template <class Policy>
  static Policy build(const nn::Builder& builder) {
    if constexpr (Empty<Policy>) {
      return {};
    } else {
      return Policy(builder);
    }
  }

  /// Whether no position of a view can know its own target.
  static constexpr bool views_keep_secrets() {
    if constexpr (Empty<Mask>) {
      return Generator::aligned;
    } else {
      return Generator::aligned && Mask::causal;
    }
  }

  Backbone<Encoder, typename Model::Head> backbone_;
  [[no_unique_address]] typename TaskOf<Encoder>::Type task_;
  [[no_unique_address]] Mask mask_;
  [[no_unique_address]] Generator generator_;
  [[no_unique_address]] Objective objective_;
  std::optional<Lookback> lookback_;
};

}  // namespace cdib::detail
