#pragma once

#include <string_view>

#include "cdib/generator/generator.hpp"
#include "cdib/model/backbone.hpp"
#include "cdib/nn/batch.hpp"
#include "cdib/nn/losses.hpp"
#include "cdib/nn/tape.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib::detail {

/// What a training step works with, whatever the model.
template <class Device>
struct Workbench {
  Tape<Device>& tape;
  Losses<Device>& losses;
  const nn::Batch& batch;
  const Settings& settings;
};

/// The `step` that masks, generators and objectives are given.
template <class Device, class Encoder, class Head>
class Step {
 public:
  using Tensor = nn::Tensor<Tape<Device>>;

  Step(const Workbench<Device>& bench, const Backbone<Encoder, Head>& backbone)
      : bench_(bench), backbone_(backbone), item_vectors_(item_vectors(bench.batch.items)) {}

  const Settings& settings() const { return bench_.settings; }
  const nn::Batch& batch() const { return bench_.batch; }
  const Encoder& encoder() const { return backbone_.encoder; }

  /// The values of a weight.
  Tensor operator[](nn::Weight weight) const { return bench_.tape[weight]; }

  /// The vectors of the batch's items, or of other items.
  Tensor item_vectors() const { return item_vectors_; }
  Tensor item_vectors(Indices items) const { return nn::gather((*this)[backbone_.items], items); }

  Encoded<Tensor> encode(const View<Tensor>& view, nn::Outputs outputs) const {
    const Tensor states = view.past_input_stage ? encoder().layers(view.inputs, view.windows, outputs)
                                                : encoder()(view.inputs, view.windows, outputs);
    return {states, outputs, outputs == nn::Outputs::last ? states : nn::gather(states, view.windows.last)};
  }

  /// The head's loss for predicting the batch's targets from these states.
  auto prediction_loss(const Encoded<Tensor>& encoded) const {
    return backbone_.head.loss(encoded.states, (*this)[backbone_.items], batch().targets(encoded.outputs));
  }

  /// Adds `weight` times a loss, which is a tensor of one element or a cross-entropy, to what is minimised.
  template <class Loss>
  void add_loss(std::string_view name, double weight, const Loss& loss) const {
    bench_.losses.add(name, weight, loss);
  }

 private:
  Workbench<Device> bench_;
  const Backbone<Encoder, Head>& backbone_;
  Tensor item_vectors_;
};

}  // namespace cdib::detail
