#pragma once

#include "cdib/nn/autograd/tensor.hpp"
#include "cdib/nn/ops/arithmetic.hpp"
#include "cdib/nn/ops/lookahead.hpp"
#include "cdib/nn/ops/reductions.hpp"
#include "cdib/nn/ops/rows.hpp"

namespace cdib::detail {

template <class Device>
void cross_entropy_or_estimate(Device& device, const CrossEntropyOp& op, [[maybe_unused]] GradientSamples samples,
                               float* losses, const CrossEntropyGradients& to) {
  if constexpr (requires { estimate_cross_entropy(device, op, samples, losses, to); }) {
    if (samples.count > 0) return estimate_cross_entropy(device, op, samples, losses, to);
  }
  cross_entropy(device, op, losses, to);
}

struct WeightTimes {
  float scale;
  nn::RowWeights weights;

  CDIB_SHARED float operator()(int r, int /*c*/) const { return scale * weights[r]; }
  Combination combination() const { return Combination::of(scale, Factor::per_row(weights.data)); }
};

}  // namespace cdib::detail

namespace cdib::nn {

/// states . table + seen_bias for what a row has seen. They are never computed whole: losses and rankings stream them.
template <class Pass>
struct Logits {
  Tensor<Pass> states{};
  Tensor<Pass> table{};
  Tensor<Pass> seen_bias{};          // one number; optional
  const float* item_bias = nullptr;  // optional, and without a gradient
  detail::ConstMatrix own_scores{};  // for ranking alone, from a head whose scores are no dot products
};

/// What each of some rows should predict.
struct Targets {
  Indices items{};
  RowWeights weights{};
  detail::SeenItems seen{};
  /// Among sampled candidates, the targets of the other rows of its window. They are sampled with probability 1, and so
  /// get no logQ correction, which would raise each by a factor of thousands.
  detail::SeenItems certain{};
};

/// Multi-step soft labels: a fraction `share` of each row's label goes to the targets of the next rows.
struct Lookahead {
  float share = 0;
  Windows windows{};
};

/// The mean softmax cross-entropy. It is only a description until it is added to a step's losses: its weight is known
/// then, so that one kernel can compute the loss and its gradient.
template <class Pass>
struct CrossEntropy {
  Logits<Pass> logits;
  Targets targets;
  Lookahead lookahead{};
  int gradient_samples = 0;  // a backend that can estimates the gradient from so many draws for each row; 0: exact

  /// Puts the gradient of `weight` times the loss on the tape, and returns the loss as a constant.
  Tensor<Pass> minimise(float weight) const {
    return logits.states.pass->constant(mean(row_losses(weight), targets.weights).view());
  }

  /// The same, but it returns each row's loss.
  Tensor<Pass> row_losses(float weight) const {
    const auto& [states, table, seen_bias, item_bias, own_scores] = logits;
    detail::require_shape("cross-entropy", states, targets.items.count, table.cols);
    Pass& tape = *states.pass;
    const Matrix losses = detail::take_matrix(tape.device(), states.rows, 1);
    detail::Gradient to_states = tape.gradient(states);
    if (to_states.data == nullptr) to_states.data = tape.gradient_sum(states);
    const detail::CrossEntropyOp op{states.view(), table.view(), targets.items.data, targets.weights.data, weight,
                                    item_bias,     targets.seen, seen_bias.data,     targets.certain};
    detail::cross_entropy_or_estimate(
        tape.device(), op, {gradient_samples, gradient_samples > 0 ? tape.draws() : detail::Draws{}}, losses.data,
        {to_states, tape.gradient_sum(table), seen_bias.node >= 0 ? tape.gradient_sum(seen_bias) : nullptr});
    return lookahead.share > 0 ? tape.constant(losses) + label_shift(weight) : tape.constant(losses);
  }

  /// A cross-entropy is linear in its label, so a soft one only adds a difference of scores. Their biases are left
  /// out of it: the repeat bias learns from the next item alone.
  Tensor<Pass> label_shift(float weight) const {
    Pass& tape = *logits.states.pass;
    const Tensor<Pass> leads = detail::leads_over_next(gather(logits.table, targets.items), lookahead.windows);
    const Tensor<Pass> shifts = lookahead.share * row_sums(logits.states * leads);
    detail::put_gradient(tape, shifts, detail::WeightTimes{weight, targets.weights});
    return tape.constant(shifts.view());
  }
};

/// The mean of each row's cross-entropy times its factor. The factors may have a gradient of their own.
template <class Pass>
struct Weighted {
  CrossEntropy<Pass> loss;
  Tensor<Pass> factors;

  Tensor<Pass> minimise(float weight) const { return mean_of(row_losses(weight)); }

  Tensor<Pass> row_losses(float weight) const {
    Pass& tape = *factors.pass;
    CrossEntropy<Pass> scaled = loss;
    scaled.targets.weights.data =
        (tape.constant(factors.view()) * tape.constant({loss.targets.weights.data, factors.rows, 1})).data;
    return scaled.row_losses(weight);
  }

  Tensor<Pass> mean_of(const Tensor<Pass>& losses) const { return mean(factors * losses, loss.targets.weights); }
};

template <class Pass>
Weighted(CrossEntropy<Pass>, Tensor<Pass>) -> Weighted<Pass>;

}  // namespace cdib::nn
