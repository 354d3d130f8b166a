#pragma once

#include <array>
#include <concepts>
#include <string_view>
#include <type_traits>

#include "cdib/nn/nn.hpp"

namespace cdib {

/// What the encoder made of a batch, or of a view of it.
template <class Tensor>
struct Encoded {
  Tensor states{};  // at the positions that may be scored
  nn::Outputs outputs = nn::Outputs::every;
  Tensor last{};                   // one for each window
  std::array<Tensor, 2> tables{};  // side outputs, which the hook `refine` may leave for the objective
  Tensor taught{};                 // see `teacher_output`

  /// The teacher's `last`, for an objective with the hook `teacher`.
  const Tensor& teacher_output() const { return taught; }
};

/// Where each state comes from.
template <class Tensor>
struct Source {
  Tensor table;       // of all items
  nn::Indices items;  // the latest
  nn::Indices users;  // -1 if unknown
};

/// For an encoder that adds nothing to mark positions.
struct WithoutPositions {
  template <class Tensor>
  static Tensor with_positions(const Tensor& x, const nn::Windows& /*windows*/) {
    return x;
  }
};

/// The usual task: the state at a position predicts the event after it. Any task has:
///   hides_targets     it keeps the targets from the encoder itself, so that all count even if that isn't causal
///   task(step)        the states that predict the batch's targets
struct NextItem {
  using Declared = Declaration<NextItem>;
  static constexpr bool hides_targets = false;

  explicit NextItem(const nn::Builder& /*builder*/) {}

  template <class Step>
  Encoded<nn::TensorOf<Step>> operator()(Step& step) const {
    return step.encode({step.item_vectors(), step.batch().windows}, step.batch().outputs);
  }
};

/// An encoder turns the item vectors of some histories into states.
///   name                                 identifies it in model files
///   causal                               no state depends on a later position; otherwise only the last is a target
///   encoder(x, windows, outputs)         the states
///   with_positions(x, windows)           x and whatever marks its positions: what a mask reads
///   layers(x, windows, outputs)          the states, from vectors that have already passed the input stage
/// Besides hooks, it may have:
///   Task                                 what it is trained on in place of `NextItem`, such as `Cloze`
///   reads_all_items                      true if a step reads the whole item table, which then can't learn by rows
template <class E, class Tensor>
concept EncoderPolicy = std::constructible_from<E, nn::Builder> &&
    requires(const E encoder, Tensor x, nn::Windows windows, nn::Outputs outputs) {
  std::string_view{E::name};
  std::bool_constant<E::causal>{};
  { encoder(x, windows, outputs) } -> std::same_as<Tensor>;
  { encoder.with_positions(x, windows) } -> std::same_as<Tensor>;
  { encoder.layers(x, windows, outputs) } -> std::same_as<Tensor>;
};

namespace detail {

template <class Encoder>
struct TaskOf {
  using Type = NextItem;
};

template <class Encoder>
requires std::is_class_v<typename Encoder::Task>
struct TaskOf<Encoder> {
  using Type = typename Encoder::Task;
};

template <class Encoder>
concept TrainsAtEveryPosition = Encoder::causal || TaskOf<Encoder>::Type::hides_targets;

}  // namespace detail
}  // namespace cdib
