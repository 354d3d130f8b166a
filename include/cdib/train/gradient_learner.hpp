#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/cluster.hpp"
#include "cdib/core/compiled.hpp"
#include "cdib/io/model_tensors.hpp"
#include "cdib/nn/autograd/tape.hpp"
#include "cdib/nn/batch.hpp"
#include "cdib/nn/optim/losses.hpp"
#include "cdib/train/learner.hpp"
#include "cdib/train/model_spec.hpp"
#include "cdib/train/parameters.hpp"

namespace cdib::detail {

struct WeightDecay {
  Matrix weights;
  float kept;

  CDIB_SHARED void operator()(int r, int c) const { weights(r, c) *= kept; }
};

/// Trains a network by Adam. The log, the weights and the optimiser stay on the device; a step sends it only a list of
/// windows and a few numbers. In a cluster each rank differentiates its shard of a batch, and all make the same update.
template <class Device>
class GradientLearner final : public Learner {
 public:
  GradientLearner(ModelSpec<Device> spec, const TrainingEvents& events, const Settings& settings,
                  const Cluster* cluster = nullptr)
      : spec_(std::move(spec)),
        settings_(settings),
        epoch_steps_(steps_an_epoch(static_cast<double>(events.targets()), batch_of(settings))),
        items_kept_(std::exp(-settings.item_decay / epoch_steps_)),
        cluster_(cluster),
        link_(size_of(cluster) > 1 ? std::make_unique<typename Device::Link>(*cluster) : nullptr),
        device_(DeviceOptions{settings.threads, settings.tf32}),
        parameters_(device_, spec_.layout, events),
        batches_(device_, events, settings, spec_.layout.columns),
        clock_(1),
        tape_(device_, parameters_.places(), &clock_.data()->key, parameters_.lookups()),
        losses_(device_, &clock_.data()->step) {
    // Keyed by name, so that variants start alike in the parts that they share.
    for (const WeightLayout::Entry& entry : entries()) {
      std::vector<float> values(entry.weight.size());
      entry.init({values.data(), entry.weight.rows, entry.weight.cols}, {events, subkey(settings.seed, entry.name)});
      parameters_.set(entry, values);
    }
  }

  /// Freeing a device's memory waits for its work, which may be waiting for a rank that has failed.
  ~GradientLearner() override { link_.reset(); }

  bool takes_steps() const override { return true; }
  int warm_up() const override { return spec_.warm_up; }

  void start_epoch(int number, const TrainingEvents& events, bool midway) override {
    batches_.shuffle_baskets(events, subkey(subkey(settings_.seed, "baskets"), number));
    const bool warming_up = number <= warm_up();
    if (std::exchange(warming_up_, warming_up) != warming_up) device_.forget_steps();
    if (warming_up || midway || !spec_.on_epoch) return;
    tape_.restart();
    const std::vector<const float*> weights = current_weights();
    Inference<Device> pass(device_, weights.data(), parameters_.lookups());
    spec_.on_epoch({tape_, parameters_.writable_states()}, number - warm_up(), events, pass);
  }

  void step(std::span<const Window> batch, std::int64_t number) override {
    const Shape shape = load(batch, steps_ = number);
    const auto work = [&] {
      differentiate(shape, parameters_.writable_states(), [&] { prepare_row_updates(); });
      for (const auto& [table, update] : row_updates_) table->apply(device_, update, &clock_.data()->rates);
      decay_dense_items();
      parameters_.dense().update(device_, &clock_.data()->rates);
      if (spec_.after_step && !warming_up_) spec_.after_step({tape_, parameters_.writable_states()});
    };
    // A rank's step also depends on the others' shards, so it can't be replayed.
    if (link_ || spec_.layout.has_varying_shapes) return work();
    device_.run_step(shape.rows, shape.windows, work);
  }

  TensorFile gradients(std::span<const Window> batch, std::int64_t number) override {
    differentiate(load(batch, number), nullptr, [] {});
    TensorFile file = parameters_.dense_gradients();
    device_.zero(parameters_.dense().gradients.data(), parameters_.dense().gradients.size());
    for (const auto& [weight, table] : parameters_.tables()) {
      const auto sums = zeros_on<float>(device_, table.weights.size());
      const RowGradients touched = touched_rows(weight, table.cols);
      scatter_add(device_, touched.indices, touched.rows, Matrix{sums.data(), table.rows, table.cols});
      file.tensors[entries()[weight].name].bytes = snapshot(device_, sums.data(), sums.size());
    }
    return file;
  }

  void hold_stopped_values() override { tape_.hold_stopped_values(); }

  std::vector<Shown> shown(std::span<const Window> batch, std::int64_t number) override {
    std::vector<Shown> all;
    const Viewer viewer = [&](std::string_view name, ConstMatrix values) {
      all.push_back({std::string(name), values.cols, copy_from(device_, values.data, values.size())});
    };
    with_batch(batch, number, [&](StepContext<Device> context) {
      context.viewer = &viewer;
      spec_.add_losses(context);
    });
    return all;
  }

  /// Calls `look(context)` for a batch. The learner must take no step afterwards.
  template <class Look>
  void with_batch(std::span<const Window> batch, std::int64_t number, const Look& look) {
    const Shape shape = load(batch, number);
    tape_.restart();
    losses_.start_step();
    look(StepContext<Device>{tape_, losses_, batches_.expand(shape), settings_, spec_.sampler});
    losses_.finish_step();
  }

  std::vector<LossSum> loss_sums() override { return losses_.sums(); }
  void start_losses(std::span<const LossSum> sums) override { losses_.start_from(sums); }

  TensorFile averaged_weights() override {
    TensorFile file{.source = "the model in training"};
    parameters_.add_averaged(file, settings_.averaging, steps_);
    if (spec_.item_vectors) {
      put_item_vectors(file);
    } else {
      ItemTable::finish(file, settings_);
    }
    return file;
  }

  void end_steps() override { parameters_.drop_table_moments(); }
  void complete(TensorFile& averaged) override { parameters_.add_unaveraged(averaged); }

  void start_from(const TensorFile& model) override {
    for (const auto& [name, tensor] : model.tensors) {
      const bool is_weight = tensor.dtype == dtype_of<float>() && !name.starts_with(training_part) &&
                             !name.starts_with(live_part) && !name.starts_with(transitions_part) &&
                             name != item_trends_name;
      if (is_weight && spec_.layout.find(name) == nullptr)
        throw InputError(
            concat("cannot go on from ", model.source, ": these settings have no place for its '", name, "'"));
    }
    for (const WeightLayout::Entry& entry : entries()) {
      if (entry.learning == Learning::none) continue;
      if (entry.name.starts_with(training_part) && !model.tensors.contains(entry.name)) {
        throw InputError(concat(model.source, " lacks '", entry.name, "': an exported model can't be trained further"));
      }
      parameters_.set(entry, weight_in(model, entry.name, entry.weight, true));
    }
    spec_.warm_up = 0;
  }

  void take_states(const TensorFile& model) override {
    for (const WeightLayout::Entry& entry : entries()) {
      if (entry.learning == Learning::none && model.tensors.contains(entry.name))
        parameters_.set(entry, weight_in(model, entry.name, entry.weight));
    }
  }

  void warm_optimiser(std::span<const Window> batch, std::span<const std::int64_t> item_counts,
                      double fraction) override {
    const TensorFile sample = gradients(batch, 1);
    for (const WeightLayout::Entry& entry : entries()) {
      if (entry.learning == Learning::none) continue;
      parameters_.set_squares(entry, steady_squares(sample.at(entry.name).as<float>(), entry.weight.cols,
                                                    entry.decays ? item_counts : std::span<const std::int64_t>()));
    }
    warm_fraction_ = static_cast<float>(fraction);
  }

  TensorFile state() override {
    TensorFile file = parameters_.state();
    if (warm_fraction_) put_list<float>(file, warm_name, {&*warm_fraction_, 1});
    return file;
  }

  void restore(const TensorFile& checkpoint, std::int64_t steps) override {
    if (checkpoint.tensors.contains(warm_name)) warm_fraction_ = counts_in(checkpoint, warm_name, 1).front();
    parameters_.restore(checkpoint, steps_ = steps);
  }

  Scorers scorers(const TensorFile& weights, const std::shared_ptr<const Catalogue>& catalogue) const override {
    return scorer_maker_.make(spec_.loader, weights, settings_, catalogue);
  }

 private:
  using Shape = typename BatchMaker<Device>::Shape;

  static constexpr const char* warm_name = "warm_fraction";

  /// What differs between two steps of one shape, besides their windows.
  struct Clock {
    std::uint64_t key;
    std::int64_t step;
    AdamRates rates;
  };

  const std::vector<WeightLayout::Entry>& entries() const { return spec_.layout.entries(); }

  double kept_of(int weight) const { return entries()[weight].decays ? items_kept_ : 1; }

  void prepare_row_updates() {
    row_updates_.clear();
    for (const auto& [weight, table] : parameters_.tables()) {
      const RowGradients touched = touched_rows(weight, table.cols);
      if (touched.indices.count > 0)
        row_updates_.emplace_back(&table,
                                  table.prepare(device_, touched, settings_, kept_of(weight), &clock_.data()->step));
    }
  }

  std::vector<const float*> current_weights() {
    std::vector<const float*> weights;
    for (const WeightLayout::Entry& entry : entries())
      weights.push_back(parameters_.places()[entry.weight.number].values);
    return weights;
  }

  void decay_dense_items() {
    for (const WeightLayout::Entry& entry : entries()) {
      const auto [number, rows, cols] = entry.weight;
      if (entry.learning != Learning::dense || kept_of(number) == 1) continue;
      for_each(device_, rows, cols,
               WeightDecay{{parameters_.places()[number].values, rows, cols}, static_cast<float>(items_kept_)});
    }
  }

  /// Runs the item source on a file's weights, and on the tables that have no average.
  void put_item_vectors(TensorFile& file) {
    std::vector<std::shared_ptr<const float>> owners;
    std::vector<const float*> weights = current_weights();
    for (const WeightLayout::Entry& entry : entries()) {
      if (file.tensors.contains(entry.name))
        weights[entry.weight.number] = owners.emplace_back(place_on<float>(device_, file.at(entry.name).bytes)).get();
    }
    tape_.restart();
    Inference<Device> pass(device_, weights.data(), parameters_.lookups());
    const ConstMatrix vectors = spec_.item_vectors(pass);
    StoredTensor& table = file.tensors.at(ItemTable::finished_name);
    if (vectors.rows != table.shape[0])
      throw Error(concat("the item source gave ", vectors.rows, " vectors for ", table.shape[0], " items"));
    table.bytes = snapshot(device_, vectors.data, vectors.size());
  }

  Shape load(std::span<const Window> batch, std::int64_t number) {
    const std::uint64_t key = subkey(subkey(settings_.seed, "step"), number);
    const AdamRates rates = warm_fraction_ ? warm_adam_rates(settings_, number, *warm_fraction_)
                                           : adam_rates(settings_, number, static_cast<double>(number) / epoch_steps_);
    const Clock clock{link_ ? subkey(key, cluster_->rank()) : key, number, rates};
    device_.upload(&clock, 1, clock_.data());
    const Shard shard = shard_of(batch, rank_in(cluster_), size_of(cluster_));
    losses_.scale_by(share_ = shard.share);
    return batches_.load(shard.windows);
  }

  /// `meanwhile` is called once the tables have their gradients, and before the dense weights do. It must change no
  /// weight.
  template <class Work>
  void differentiate(Shape shape, float* const* states, const Work& meanwhile) {
    tape_.restart();
    nn::Batch batch = batches_.expand(shape);
    batch.share = static_cast<float>(share_);
    StepContext<Device> context{
        tape_, losses_, batch, settings_, spec_.sampler, states, link_ ? &sum_over_ranks_ : nullptr};
    context.warming_up = warming_up_;
    const auto& gradients = parameters_.dense().gradients;
    with_late_sums(device_, {gradients.data(), gradients.size()}, [&] {
      losses_.start_step();
      spec_.add_losses(context);
      tape_.backward();
      meanwhile();
    });
    losses_.finish_step();
    if (link_) link_->sum(device_, gradients.data(), gradients.size());
  }

  /// What the last backward pass, on every rank, has for a table.
  RowGradients touched_rows(int table, int cols) {
    int mine = 0;
    for (const auto& touch : tape_.touches()) mine += touch.table == table ? touch.indices.count : 0;
    const std::vector<int> counts = link_ ? gathered(cluster_, std::vector{mine}) : std::vector<int>();
    const int count = link_ ? *std::max_element(counts.begin(), counts.end()) : mine;

    int* indices = device_.template take<int>(count);
    const Matrix rows = take_matrix(device_, count, cols);
    int filled = 0;
    for (const auto& touch : tape_.touches()) {
      if (touch.table != table) continue;
      for_each(device_, touch.indices.count, 1, CopyIndex{touch.indices, indices + filled});
      copy_rows(device_, touch.rows, {rows.row(filled)});
      filled += touch.indices.count;
    }
    if (!link_) return {{indices, count}, rows};

    // The ranks must send as many rows each, and a gradient of zero moves nothing.
    device_.zero(indices + mine, count - mine);
    device_.zero(rows.row(mine), rows.index(count - mine, 0));
    const Matrix all_rows = take_matrix(device_, count * cluster_->size(), cols);
    int* all_indices = device_.template take<int>(all_rows.rows);
    link_->gather(device_, indices, count, all_indices);
    link_->gather(device_, rows.data, rows.size(), all_rows.data);
    return {{all_indices, all_rows.rows}, all_rows};
  }

  ModelSpec<Device> spec_;
  Settings settings_;
  double epoch_steps_, items_kept_;
  const Cluster* cluster_;
  std::unique_ptr<typename Device::Link> link_;  // only with several ranks
  Device device_;
  Parameters<Device> parameters_;
  BatchMaker<Device> batches_;
  BufferOn<Clock, Device> clock_;
  Tape<Device> tape_;
  Losses<Device> losses_;
  std::vector<std::pair<const LazyTable<Device>*, RowUpdate>> row_updates_;
  ScorerMaker<Device> scorer_maker_;
  std::int64_t steps_ = 0;
  bool warming_up_ = false;
  std::optional<float> warm_fraction_;
  double share_ = 1;
  std::function<void(Matrix)> sum_over_ranks_ = [this](Matrix values) {
    link_->sum(device_, values.data, values.size());
  };
};

template <class Device>
std::unique_ptr<Learner> make_learner(ModelSpec<Device> spec, const TrainingEvents& events, const Settings& settings,
                                      const Cluster* cluster) {
  return std::make_unique<GradientLearner<Device>>(std::move(spec), events, settings, cluster);
}

#if !CDIB_DEFINES_ENGINE && !defined(__CUDACC__)
extern template std::unique_ptr<Learner> make_learner<Host::Device>(ModelSpec<Host::Device>, const TrainingEvents&,
                                                                    const Settings&, const Cluster*);
#endif

}  // namespace cdib::detail
