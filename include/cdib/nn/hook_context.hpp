#pragma once

#include <vector>

#include "cdib/data/training_events.hpp"
#include "cdib/nn/autograd/tape.hpp"

namespace cdib::nn {

/// What a policy is given to keep its states up to date. Neither hook runs during a warm-up.
///   on_epoch(context, epoch)    before an epoch's first step. A resumed run may repeat it on the same weights.
///   after_step(context)         once the weights have moved. It is replayed with the step, and so can't `set`.
template <class Device>
struct HookContext {
  detail::Tape<Device>& tape;
  float* const* states;

  Tensor<detail::Tape<Device>> operator[](Weight weight) const { return tape[weight]; }
  Matrix to_update(Weight state) const { return {states[state.number], state.rows, state.cols}; }

  /// Item numbers are exact in a state up to 2^24.
  template <class Number>
  void set(Weight state, const std::vector<Number>& values) const {
    if (std::ssize(values) != state.size())
      throw Error(detail::concat("a state of ", state.size(), " got ", values.size()));
    const std::vector<float> floats(values.begin(), values.end());
    tape.device().upload(floats.data(), floats.size(), states[state.number]);
  }
};

/// Its name in the first release.
template <class Device>
using Upkeep = HookContext<Device>;

template <class Tensor>
struct Epoch {
  int number;  // from 1, after any warm-up
  const TrainingEvents& events;
  Tensor item_table;
};

}  // namespace cdib::nn
