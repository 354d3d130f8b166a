#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cdib/io/model_file.hpp"
#include "cdib/model/network.hpp"
#include "cdib/nn/batch.hpp"
#include "cdib/nn/losses.hpp"
#include "cdib/nn/optimiser.hpp"
#include "cdib/nn/tape.hpp"
#include "cdib/train/learner.hpp"

namespace cdib::detail {

/// All that a gradient learner knows of its model's type.
template <class Device>
struct Blueprint {
  WeightLayout layout;
  std::function<void(const Workbench<Device>&)> add_losses;
  Scorers (ScorerMaker<Device>::*make_scorers)(const TensorFile&, const Settings&,
                                               const std::shared_ptr<const Catalogue>&) const;
};

template <class Model, class Device = typename Model::Backend::Device>
Blueprint<Device> blueprint_of(const Settings& settings, const EventLog& log) {
  using Served = Plain<typename Model::Encoder, typename Model::Head, typename Model::Backend>;
  Blueprint<Device> blueprint{{}, {}, &ScorerMaker<Device>::template make<Served>};
  blueprint.add_losses = Network<Model>(nn::Builder(blueprint.layout, settings, log.item_count(), log.user_count()));
  return blueprint;
}

/// Trains a network by Adam. The log, the weights and the optimiser stay on the device; a step sends it only a list of
/// windows and a few numbers.
template <class Device>
class GradientLearner final : public Learner {
 public:
  GradientLearner(Blueprint<Device> blueprint, const TrainingEvents& events, const Settings& settings)
      : blueprint_(std::move(blueprint)),
        settings_(settings),
        device_(DeviceOptions{settings.threads, settings.tf32}),
        optimiser_(device_, blueprint_.layout.size()),
        batches_(device_, events, settings),
        clock_(1),
        tape_(device_, optimiser_.weights.data(), optimiser_.gradients.data(), &clock_.data()->key),
        losses_(device_, &clock_.data()->step) {
    // Keyed by name, so that variants start alike in the parts that they share.
    for (const auto& [name, weight, init] : entries()) {
      std::vector<float> values(weight.size());
      init({values.data(), weight.rows, weight.cols}, {events, subkey(settings.seed, name)});
      set_weight(weight, values);
    }
  }

  bool takes_steps() const override { return true; }

  void step(std::span<const Window> batch, std::int64_t number) override {
    const auto shape = load(batch, number);
    device_.run_step(shape.rows, shape.windows, [&] {
      differentiate(shape);
      optimiser_.update(device_, &clock_.data()->rates);
    });
  }

  /// The gradient of one batch's loss, by weight, without a step.
  TensorFile gradients(std::span<const Window> batch, std::int64_t number) {
    differentiate(load(batch, number));
    TensorFile file;
    store(file, "", optimiser_.gradients);
    device_.zero(optimiser_.gradients.data(), optimiser_.gradients.size());
    return file;
  }

  std::vector<LossTerm> losses() override { return losses_.means(); }
  void clear_losses() override { losses_.clear(); }

  TensorFile weights() override {
    TensorFile file{.source = "the model in training"};
    store(file, "", optimiser_.averages);
    return file;
  }

  void start_from(const TensorFile& model) override {
    for (const auto& [name, weight, init] : entries()) {
      if (!weight.learned) continue;
      if (name.starts_with(training_part) && !model.tensors.contains(name)) {
        throw InputError(concat(model.source, " lacks '", name, "': an exported model can't be trained further"));
      }
      set_weight(weight, weight_in(model, name, weight, true));
    }
  }

  TensorFile state() override {
    TensorFile file;
    for (const auto& [prefix, values] : saved_arrays()) store(file, prefix, *values);
    return file;
  }

  void restore(const TensorFile& checkpoint) override {
    for (const auto& [prefix, values] : saved_arrays()) {
      for (const auto& [name, weight, init] : entries()) {
        device_.upload(weight_in(checkpoint, prefix + name, weight).data(), weight.size(),
                       values->data() + weight.offset);
      }
    }
  }

  Scorers scorers(const TensorFile& weights, const std::shared_ptr<const Catalogue>& catalogue) const override {
    return (scorer_maker_.*blueprint_.make_scorers)(weights, settings_, catalogue);
  }

 private:
  using Floats = BufferOn<float, Device>;
  using Shape = typename BatchMaker<Device>::Shape;

  /// What differs between two steps of one shape, besides their windows.
  struct Clock {
    std::uint64_t key;
    std::int64_t step;
    AdamRates rates;
  };

  const std::vector<WeightLayout::Entry>& entries() const { return blueprint_.layout.entries(); }

  std::array<std::pair<std::string, const Floats*>, 4> saved_arrays() const {
    return {{{"weights.", &optimiser_.weights},
             {"means.", &optimiser_.means},
             {"squares.", &optimiser_.squares},
             {"averages.", &optimiser_.averages}}};
  }

  Shape load(std::span<const Window> batch, std::int64_t number) {
    const Clock clock{subkey(subkey(settings_.seed, "step"), number), number, adam_rates(settings_, number)};
    device_.upload(&clock, 1, clock_.data());
    return batches_.load(batch);
  }

  void differentiate(Shape shape) {
    tape_.restart();
    const nn::Batch batch = batches_.expand(shape);
    blueprint_.add_losses({tape_, losses_, batch, settings_});
    tape_.backward();
  }

  void set_weight(nn::Weight weight, std::span<const float> values) {
    device_.upload(values.data(), values.size(), optimiser_.weights.data() + weight.offset);
    device_.upload(values.data(), values.size(), optimiser_.averages.data() + weight.offset);
  }

  void store(TensorFile& file, const std::string& prefix, const Floats& values) {
    for (const auto& [name, weight, init] : entries()) {
      StoredTensor& tensor = file.tensors[prefix + name];
      tensor = {std::string(dtype_of<float>()),
                {weight.rows, weight.cols},
                std::vector<std::byte>(weight.size() * sizeof(float))};
      device_.download(reinterpret_cast<const std::byte*>(values.data() + weight.offset), tensor.bytes.size(),
                       tensor.bytes.data());
    }
  }

  Blueprint<Device> blueprint_;
  Settings settings_;
  Device device_;
  Optimiser<Device> optimiser_;
  BatchMaker<Device> batches_;
  BufferOn<Clock, Device> clock_;
  Tape<Device> tape_;
  Losses<Device> losses_;
  ScorerMaker<Device> scorer_maker_;
};

}  // namespace cdib::detail
