#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cdib/data/batches.hpp"
#include "cdib/model/tensor_file.hpp"
#include "cdib/nn/optim/losses.hpp"
#include "cdib/serve/catalogue.hpp"
#include "cdib/serve/scorers.hpp"

namespace cdib::detail {

/// A tensor that a policy has named for inspection.
struct Shown {
  std::string name;
  int width = 0;
  std::vector<float> values;
};

/// A model in training, as the trainer sees it. The defaults describe one that has nothing to learn step by step.
class Learner {
 public:
  virtual ~Learner() = default;

  virtual bool takes_steps() const { return false; }

  /// How many epochs precede the whole loss. Patience counts from their end.
  virtual int warm_up() const { return 0; }

  /// Epochs are numbered from 1. A checkpoint from `midway` through one has what its start prepared.
  virtual void start_epoch(int /*number*/, const TrainingEvents& /*events*/, bool /*midway*/) {}

  /// Steps are numbered from 1. This may return before the work is done.
  virtual void step(std::span<const Window> /*batch*/, std::int64_t /*number*/) {}

  /// The gradient of one batch's loss, by weight, without a step.
  virtual TensorFile gradients(std::span<const Window> /*batch*/, std::int64_t /*number*/) { return {}; }

  /// From the next `gradients` on, `nn::stop_gradient` keeps its values, as finite differences need.
  virtual void hold_stopped_values() {}

  /// What the policies show of one batch, in their order. A learner that was asked this must take no step afterwards.
  virtual std::vector<Shown> shown(std::span<const Window> /*batch*/, std::int64_t /*number*/) { return {}; }

  /// The sums since `start_losses`. It waits for the steps so far, and throws if a loss was not finite.
  virtual std::vector<LossSum> loss_sums() { return {}; }
  virtual void start_losses(std::span<const LossSum> /*sums*/) {}
  void clear_losses() { start_losses({}); }

  /// Their means.
  std::vector<LossTerm> losses() {
    std::vector<LossTerm> means;
    for (const auto& [term, steps] : loss_sums())
      means.push_back({term.name, term.weight, term.value / static_cast<double>(std::max<std::int64_t>(steps, 1))});
    return means;
  }

  /// The weights to evaluate, by name. Those of the best epoch are kept.
  virtual TensorFile averaged_weights() { return {}; }

  /// Adds the weights that only training reads and that are too many to keep twice, as they are now.
  virtual void complete(TensorFile& /*averaged*/) {}

  /// Frees what only further steps would need.
  virtual void end_steps() {}

  TensorFile weights() {
    TensorFile file = averaged_weights();
    complete(file);
    return file;
  }

  /// Takes over a trained model's weights, and so needs no warm-up. Tables that have grown keep fresh values in their
  /// new rows.
  virtual void start_from(const TensorFile& /*model*/) {}

  /// Takes over its states too, which an update makes anew from its own log.
  virtual void take_states(const TensorFile& /*model*/) {}

  /// Gives Adam's second moments the size that they have in a long run, judging by one batch and the items' counts.
  /// It then steps at that `fraction` of the learning rate.
  virtual void warm_optimiser(std::span<const Window> /*batch*/, std::span<const std::int64_t> /*item_counts*/,
                              double /*fraction*/) {}

  /// Everything that the next step depends on. It is good until that step.
  virtual TensorFile state() { return {}; }
  virtual void restore(const TensorFile& /*checkpoint*/, std::int64_t /*steps*/) {}

  virtual Scorers scorers(const TensorFile& weights, const std::shared_ptr<const Catalogue>& catalogue) const = 0;
};

template <class Backend>
class PopularityLearner final : public Learner {
 public:
  Scorers scorers(const TensorFile& weights, const std::shared_ptr<const Catalogue>& catalogue) const override {
    return make_scorers<typename Backend::Device>(nullptr, weights, {}, catalogue);
  }
};

}  // namespace cdib::detail
