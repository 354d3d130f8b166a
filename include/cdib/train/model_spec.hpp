#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "cdib/core/compiled.hpp"
#include "cdib/encoder/transformer.hpp"
#include "cdib/model/network.hpp"
#include "cdib/serve/scorers.hpp"

namespace cdib::detail {

using HostTensor = nn::Tensor<Tape<Host::Device>>;

/// All that a gradient learner knows of its model's type.
template <class Device>
struct ModelSpec {
  WeightLayout layout;
  std::function<void(const StepContext<Device>&)> add_losses;
  std::optional<NegativeSampler> sampler;
  NetworkLoader<Device> loader = nullptr;
  int warm_up = 0;
  std::function<void(const nn::HookContext<Device>&, int epoch, const TrainingEvents&, Inference<Device>&)> on_epoch{};
  std::function<void(const nn::HookContext<Device>&)> after_step{};
  std::function<ConstMatrix(Inference<Device>&)> item_vectors{};  // from an item source other than the table
};

template <class Model, class Device = typename Model::Backend::Device>
ModelSpec<Device> spec_of(const Settings& settings, const TrainingEvents& events) {
  ModelSpec<Device> spec{{}, {}, {}, loader_of<Model>()};
  spec.layout.event_types = events.log->type_ids.size();
  spec.layout.attributes = events.attributes.get();
  const nn::Builder builder(spec.layout, settings, events.log->item_count(), events.log->user_count(),
                            events.vectors.width);
  const auto network = std::make_shared<const Network<Model>>(builder);
  spec.add_losses = [network](const StepContext<Device>& context) { (*network)(context); };
  spec.on_epoch = [network](auto&&... given) { network->on_epoch(given...); };
  spec.after_step = [network](const nn::HookContext<Device>& context) { network->after_step(context); };
  spec.warm_up = network->warm_up();
  if constexpr (!std::is_same_v<typename Model::Items, ItemTable>)
    spec.item_vectors = [network](Inference<Device>& pass) { return network->item_table(pass).view(); };
  if (builder.negatives() > 0) spec.sampler.emplace(builder / "training");
  return spec;
}

}  // namespace cdib::detail

// Most variants have this encoder.
#if !CDIB_DEFINES_ENGINE && !defined(__CUDACC__)
extern template cdib::detail::HostTensor cdib::Transformer::layers(detail::HostTensor, const nn::Windows&,
                                                                   nn::Outputs) const;
#endif
