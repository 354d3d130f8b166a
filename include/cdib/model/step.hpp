#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>

#include "cdib/generator/generator.hpp"
#include "cdib/model/backbone.hpp"
#include "cdib/nn/autograd/tape.hpp"
#include "cdib/nn/batch.hpp"
#include "cdib/nn/kernel.hpp"
#include "cdib/nn/layers/teacher.hpp"
#include "cdib/nn/ops/candidates.hpp"
#include "cdib/nn/ops/shapes.hpp"
#include "cdib/nn/optim/losses.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib::detail {

using Viewer = std::function<void(std::string_view name, ConstMatrix values)>;

/// The name under which the states of each prediction are shown.
inline constexpr std::string_view scored_states = "scored";

/// What a training step works with, whatever the model.
template <class Device>
struct StepContext {
  Tape<Device>& tape;
  Losses<Device>& losses;
  nn::Batch batch;
  const Settings& settings;
  const std::optional<NegativeSampler>& sampler;
  float* const* states = nullptr;                               // by weight; only in a step that is taken
  const std::function<void(Matrix)>* sum_over_ranks = nullptr;  // only with several
  const Viewer* viewer = nullptr;                               // none in training
  bool all_settings_read = true;
  bool warming_up = false;  // there is no second view yet
};

}  // namespace cdib::detail

namespace cdib {

/// The `step` that policies are given. They take its type as a template parameter, and the model constructs it.
template <class Device, class Backbone>
class Step {
  using Encoder = typename Backbone::Encoder;
  using Head = typename Backbone::Head;
  using Indices = nn::Indices;

 public:
  using Tensor = nn::Tensor<nn::Tape<Device>>;

  Step(const detail::StepContext<Device>& context, const Backbone& backbone)
      : context_(context), backbone_(backbone), item_vectors_(backbone.with_types(inputs(), batch().windows)) {}

  /// Only for a model in which all settings count as read. Otherwise users would be told that one has no effect.
  const Settings& settings() const {
    if (!context_.all_settings_read)
      throw Error("a declared policy reads settings in its constructor, as in builder.read(&Settings::beta)");
    return context_.settings;
  }

  const nn::Batch& batch() const { return context_.batch; }
  const Encoder& encoder() const { return backbone_.encoder; }

  /// Gives the positions' targets other weights in the predictions that follow.
  void weigh_targets(nn::RowWeights weights) {
    context_.batch.every.weights = weights;
    if (candidates_[0]) candidates_[0]->targets.weights = weights;
  }

  /// The values of a weight.
  Tensor operator[](nn::Weight weight) const { return context_.tape[weight]; }

  /// Where to write a state's next values. Null in a pass that only looks.
  float* to_update(nn::Weight state) const {
    return context_.states != nullptr ? context_.states[state.number] : nullptr;
  }

  /// Sums values over the ranks that share the batch, in place, for a state that they must all agree on.
  void sum_over_ranks(nn::Matrix values) const {
    if (context_.sum_over_ranks != nullptr) (*context_.sum_over_ranks)(values);
  }

  /// The latest item and the user at each of these positions.
  Indices items(nn::Outputs outputs) const {
    return outputs == nn::Outputs::every ? batch().items
                                         : nn::pick(context_.tape.device(), batch().items, batch().windows.last);
  }
  Indices users(nn::Outputs outputs) const {
    return outputs == nn::Outputs::last ? batch().users
                                        : nn::pick(context_.tape.device(), batch().users, batch().windows.window_of);
  }

  Tensor item_table() const {
    if (!item_table_ || backbone_.table.is_one_weight())
      item_table_ = backbone_.table(context_.tape, detail::AllRows{});
    return *item_table_;
  }

  /// The vectors of the batch's items, with those of their events' types; or of other items.
  Tensor item_vectors() const { return item_vectors_; }
  Tensor item_vectors(Indices items) const {
    if (!context_.sampler) return nn::gather(item_table(), items);
    return backbone_.table(context_.tape, [&](const Tensor& all) { return nn::gather(all, items); });
  }

  /// The encoder's inputs for the items of a view. They are the items' vectors, unless a policy embeds them.
  Tensor inputs_of(Indices items) const {
    if constexpr (Backbone::template embeds<nn::Tape<Device>>) {
      return backbone_.embed(context_.tape, items, nn::even_windows(context_.tape.device(), items.count, 1, 1));
    } else {
      return item_vectors(items);
    }
  }

  Encoded<Tensor> encode(const View<Tensor>& view, nn::Outputs outputs) const {
    const Tensor states = detail::in_policy<Encoder>("encoder", [&] {
      return view.past_input_stage ? encoder().layers(view.inputs, view.windows, outputs)
                                   : encoder()(view.inputs, view.windows, outputs);
    });
    const bool has_spare_windows = view.windows.count > batch().windows.count;
    Encoded<Tensor> encoded{has_spare_windows ? nn::rows(states, 0, batch().windows.count) : states, outputs};
    if constexpr (detail::Refines<const Encoder, Tensor>) {
      if (view.refined) encoder().refine(encoded, Source<Tensor>{item_table(), items(outputs), users(outputs)});
    }
    encoded.last = outputs == nn::Outputs::last ? encoded.states : nn::gather(encoded.states, view.windows.last);
    return encoded;
  }

  /// `formula(step)` for a step with the teacher's weights, which has no dropout and adds no loss.
  template <class Formula>
  auto as_seen_by(const nn::Teacher& teacher, const Formula& formula) const {
    return context_.tape.with_overrides(teacher.overrides(), [&] {
      detail::StepContext<Device> quiet = context_;
      quiet.states = nullptr;
      quiet.viewer = nullptr;
      Step other(quiet, backbone_);
      return formula(other);
    });
  }

  /// What the batch's targets at `outputs` are picked from. All views of a step get the same sample.
  const nn::Candidates<Tensor>& candidates(nn::Outputs outputs) const {
    std::optional<nn::Candidates<Tensor>>& known = candidates_[outputs == nn::Outputs::every ? 0 : 1];
    return known ? *known : known.emplace(candidates_for(batch().targets(outputs), outputs));
  }

  /// The same for other targets of those positions, with a sample of their own.
  nn::Candidates<Tensor> candidates_for(const nn::Targets& targets, nn::Outputs outputs) const {
    if (!context_.sampler) return {item_table(), targets};
    const nn::Windows& windows = batch().windows;
    const auto sample = (*context_.sampler)(context_.tape, targets, windows.count,
                                            outputs == nn::Outputs::every ? windows.offsets : nullptr);
    return {item_vectors(sample.items), sample.targets, sample.corrections};
  }

  /// The head's loss for predicting the batch's targets from these states.
  auto prediction_loss(const Encoded<Tensor>& encoded) const {
    show(detail::scored_states, encoded.states);
    return detail::in_policy<Head>("head", [&] { return backbone_.head.loss(*this, encoded.states, encoded.outputs); });
  }

  /// Adds `weight` times a loss, which is a tensor of one element or has `minimise`, to what is minimised.
  template <class Loss>
  void add_loss(std::string_view name, double weight, const Loss& loss) const {
    if (!context_.tape.has_overrides()) context_.losses.add(name, weight, loss);
  }

  /// Names a tensor that has a row for each position, for inspection after training. It costs training nothing.
  void show(std::string_view name, const Tensor& values) const {
    if (context_.viewer != nullptr) (*context_.viewer)(name, values.view());
  }

 private:
  Tensor inputs() const {
    if constexpr (Backbone::template embeds<nn::Tape<Device>>) {
      return backbone_.embed(context_.tape, batch().items, batch().windows);
    } else {
      return item_vectors(batch().items);
    }
  }

  detail::StepContext<Device> context_;
  const Backbone& backbone_;
  mutable std::optional<Tensor> item_table_;
  Tensor item_vectors_;
  mutable std::array<std::optional<nn::Candidates<Tensor>>, 2> candidates_;
};

}  // namespace cdib
