#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <vector>

#include "cdib/model/backbone.hpp"
#include "cdib/model/lookback.hpp"
#include "cdib/model/slots.hpp"
#include "cdib/model/step.hpp"
#include "cdib/nn/hook_context.hpp"
#include "cdib/nn/ops/shapes.hpp"

namespace cdib::detail {

/// A model's policies, constructed, and the loss that they make together.
template <class Model>
class Network {
  using Device = typename Model::Backend::Device;
  using Encoder = typename Model::Encoder;
  using Mask = typename Model::Mask;
  using Generator = typename Model::Generator;
  using Objective = typename Model::Objective;
  using ModelStep = StepOf<Model>;
  using Tensor = nn::TensorOf<ModelStep>;

  template <class Policy>
  static constexpr Slot slot_of = std::is_same_v<Policy, Encoder>     ? Slot::encoder
                                  : std::is_same_v<Policy, Generator> ? Slot::generator
                                                                      : Slot::other;

 public:
  explicit Network(const nn::Builder& builder)
      : backbone_(builder),
        task_(builder / "training" / "task"),
        mask_(build<Mask>(builder / "training" / "mask")),
        generator_(build<Generator>(builder / "training" / "generator")),
        objective_(build<Objective>(builder / "training" / "objective")) {
    if (builder.read(&Settings::lookback) > 0) lookback_.emplace(builder / "training" / "lookback");
    if (TrainsAtEveryPosition<Encoder>) builder.read(&Settings::positions);
    for_each_policy([&]<class Policy>(const Policy& /*policy*/) {
      if (!DeclaresItself<Policy>) builder.layout().settings_read.add_all();
    });
    all_settings_read_ = builder.layout().settings_read.has_all();
  }

  void operator()(StepContext<Device> context) const {
    context.all_settings_read = all_settings_read_;
    ModelStep step(context, backbone_);
    const Encoded<Tensor> original = task_(step);
    step.add_loss("prediction", 1, step.prediction_loss(original));
    if (lookback_) (*lookback_)(step);
    for_each_policy([&]<class Policy>([[maybe_unused]] const Policy& policy) {
      if constexpr (AddsLosses<const Policy, ModelStep, slot_of<Policy>>)
        in_policy<Policy>("policy", [&] { policy.add_losses(step); });
    });
    if constexpr (!Empty<Generator>) {
      if (!context.warming_up) tie_views(step, original);
    }
  }

  /// The longest that any policy asks for.
  int warm_up() const {
    int epochs = 0;
    for_each_policy([&]<class Policy>([[maybe_unused]] const Policy& policy) {
      if constexpr (WarmsUp<const Policy, slot_of<Policy>>) epochs = std::max<int>(epochs, policy.warm_up());
    });
    return epochs;
  }

  /// An item source of another kind than the table runs once, in `pass`, since it may be a large network.
  void on_epoch(const nn::HookContext<Device>& context, int number, const TrainingEvents& events,
                [[maybe_unused]] Inference<Device>& pass) const {
    [[maybe_unused]] std::optional<Tensor> table;
    for_each_policy([&]<class Policy>([[maybe_unused]] const Policy& policy) {
      if constexpr (ActsOnEpochs<const Policy, Device>) {
        if constexpr (std::is_same_v<typename Model::Items, ItemTable>) {
          table = item_table(context.tape);
        } else if (!table) {
          table = context.tape.constant(item_table(pass).view());
        }
        policy.on_epoch(context, nn::Epoch<Tensor>{number, events, table.value()});
      }
    });
  }

  void after_step(const nn::HookContext<Device>& context) const {
    for_each_policy([&]<class Policy>([[maybe_unused]] const Policy& policy) {
      if constexpr (ActsAfterSteps<const Policy, Device>) policy.after_step(context);
    });
  }

  std::vector<nn::Diagnosis> diagnose(const nn::DiagnosisContext& context) const {
    std::vector<nn::Diagnosis> all;
    for_each_policy([&]<class Policy>([[maybe_unused]] const Policy& policy) {
      if constexpr (Diagnoses<const Policy>) all.push_back(policy.diagnose(context));
    });
    return all;
  }

  template <class Pass>
  nn::Tensor<Pass> item_table(Pass& pass) const {
    return backbone_.table(pass, AllRows{});
  }

 private:
  template <class Visit>
  void for_each_policy(const Visit& visit) const {
    if constexpr (!std::is_same_v<typename Model::Items, ItemTable>) visit(backbone_.table.source());
    visit(backbone_.encoder);
    visit(backbone_.head);
    visit(task_);
    visit(mask_);
    visit(generator_);
    visit(objective_);
  }

  auto encoded_views(ModelStep& step) const {
    const auto views = generated_views(step);
    const nn::Outputs outputs = views_are_causal() ? step.batch().outputs : nn::Outputs::last;
    std::array<Encoded<Tensor>, std::tuple_size_v<decltype(views)>> encoded;
    for (std::size_t i = 0; i < views.size(); ++i) encoded[i] = step.encode(views[i], outputs);
    return encoded;
  }

  /// The generator calls the mask, so after a shape error the mask is tried alone, to tell whose it is.
  auto generated_views(ModelStep& step) const {
    try {
      return generator_(step, mask_);
    } catch (const ShapeError& error) {
      if constexpr (!Empty<Mask>) in_policy<Mask>("mask", [&] { mask_(step, step.item_vectors()); });
      blame("generator", signature_with<Generator>(), error);
    }
  }

  /// A teacher goes first, so that the generator's draws are the same both times.
  auto views_with_teacher_outputs(ModelStep& step, [[maybe_unused]] Encoded<Tensor>& original) const {
    if constexpr (HasTeacher<const Objective>) {
      const auto of_teacher = step.as_seen_by(objective_.teacher(), [&](ModelStep& teacher) {
        const auto views = encoded_views(teacher);
        original.taught =
            nn::detached(teacher.encode({teacher.item_vectors(), teacher.batch().windows}, nn::Outputs::last).last);
        return views;
      });
      auto views = encoded_views(step);
      for (std::size_t i = 0; i < views.size(); ++i) views[i].taught = nn::detached(of_teacher[i].last);
      return views;
    } else {
      return encoded_views(step);
    }
  }

  void tie_views(ModelStep& step, Encoded<Tensor> original) const {
    const auto views = views_with_teacher_outputs(step, original);
    in_policy<Objective>("objective", [&] { objective_(step, original, std::span<const Encoded<Tensor>>(views)); });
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
  static constexpr bool views_are_causal() {
    if constexpr (Empty<Mask>) {
      return Generator::aligned;
    } else {
      return Generator::aligned && Mask::causal;
    }
  }

  BackboneOf<Model> backbone_;
  [[no_unique_address]] typename TaskOf<Encoder>::Type task_;
  [[no_unique_address]] Mask mask_;
  [[no_unique_address]] Generator generator_;
  [[no_unique_address]] Objective objective_;
  std::optional<Lookback> lookback_;
  bool all_settings_read_ = false;
};

}  // namespace cdib::detail
