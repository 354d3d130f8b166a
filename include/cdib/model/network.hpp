#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <tuple>

#include "cdib/model/backbone.hpp"
#include "cdib/model/slots.hpp"
#include "cdib/model/step.hpp"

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
  explicit Network(const nn::Builder& builder)
      : backbone_(builder),
        task_(builder / "training" / "task"),
        mask_(build<Mask>(builder / "training" / "mask")),
        generator_(build<Generator>(builder / "training" / "generator")),
        objective_(build<Objective>(builder / "training" / "objective")) {}

  void operator()(const Workbench<Device>& bench) const {
    ModelStep step(bench, backbone_);
    const Encoded<Tensor> original = task_(step);
    step.add_loss("prediction", 1, step.prediction_loss(original));
    if constexpr (requires { backbone_.encoder.add_losses(step); }) backbone_.encoder.add_losses(step);

    if constexpr (!Empty<Generator>) {
      const auto views = generator_(step, mask_);
      const nn::Outputs outputs = views_keep_secrets() ? bench.batch.outputs : nn::Outputs::last;
      std::array<Encoded<Tensor>, std::tuple_size_v<decltype(views)>> encoded;
      for (std::size_t i = 0; i < views.size(); ++i) encoded[i] = step.encode(views[i], outputs);
      objective_(step, original, std::span<const Encoded<Tensor>>(encoded));
    }
  }

 private:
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
};

}  // namespace cdib::detail
