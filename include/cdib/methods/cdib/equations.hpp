#pragma once

#include <limits>

#include "cdib/nn/nn.hpp"

// The four forms of CDIB, of which the setting `equations` picks one. Whatever differs between them is here.
//
//   H    = LN(E[history] + P)                     the history, normalised
//   M    = sigmoid(MLP(H | mean of H | e_u))       how far each position may change
//   view = regenerate(M H) + (1 - M) H
//   loss = CE(h) + alpha1 (L_mask + L_diff + L_con) + alpha2 (beta CE(h~) + NCE(h, e_u) - NCE(h, h~))

namespace cdib::detail {

/// How the networks are built.
struct CdibArchitecture {
  bool has_dropout;          // on H, and inside the mask
  bool has_mask_towers;      // each input of the mask first passes an MLP of its own
  bool has_mask_target;      // L_mask reads the setting mask_share
  bool predicts_noise;       // and samples the view back from noise; otherwise it predicts x0 = M H, and adds no noise
  bool repeats_input_stage;  // the view gets position embeddings and the input norm again
  bool learns_variance;      // of the Gaussian in L_con
  double popularity_power;   // L_con's target is an item's fraction of all targets, to this power
  bool replaces_items = false;  // a hard gate, which also reads bursts, swaps whole items for generated ones
};

/// The weights of NCE(h, e_u), CE(h~) and NCE(h, h~), and the value past which the last has no gradient.
struct BottleneckWeights {
  double user_nce, view_prediction, view_nce;
  float view_nce_limit = std::numeric_limits<float>::infinity();
};

/// A term of the loss and its weight within alpha1.
template <class Tensor>
struct WeightedLoss {
  double weight;
  Tensor value;
};

template <class Tensor>
Tensor mean_of_window_sums(const Tensor& column, const nn::Batch& batch) {
  return nn::mean(nn::window_sums(column, batch.windows), batch.window_weights);
}

template <class Tensor>
Tensor mean_of_window_means(const Tensor& column, const nn::Batch& batch) {
  return nn::mean(nn::window_means(column, batch.windows), batch.window_weights);
}

/// As the paper prints them.
struct PaperEquations {
  static constexpr CdibArchitecture architecture{.has_dropout = false,
                                                 .has_mask_towers = false,
                                                 .has_mask_target = false,
                                                 .predicts_noise = true,
                                                 .repeats_input_stage = false,
                                                 .learns_variance = false,
                                                 .popularity_power = 1};

  /// L_mask = -(the sum of M over a history)
  template <class Tensor>
  static WeightedLoss<Tensor> mask_loss(const Tensor& mask, const nn::Batch& batch, float /*target*/) {
    return {1, -mean_of_window_sums(mask, batch)};
  }

  /// L_diff = the sum of |eps - f(x_t, t)|^2 over all steps but the first, estimated from one of them
  template <class Tensor>
  static WeightedLoss<Tensor> diffusion_loss(const Tensor& errors, const nn::Batch& batch, int steps) {
    return {1, (steps - 1) * mean_of_window_means(errors, batch)};
  }

  /// L_con = (mu(e_u) - popularity)^2 / 2
  template <class Tensor>
  static WeightedLoss<Tensor> conformity_loss(const Tensor& errors, const nn::Batch& batch) {
    return {1, 0.5 * nn::mean(errors, batch.targets(batch.outputs).weights)};
  }

  /// h picks its partner among the other side's rows.
  template <class Tensor>
  static auto nce(const Tensor& h, const Tensor& other, nn::RowWeights weights) {
    return nn::one_way_nce(h, other, weights);
  }

  static BottleneckWeights bottleneck(double alpha2, double beta, float /*limit*/) {
    return {.user_nce = alpha2, .view_prediction = alpha2 * beta, .view_nce = -alpha2};
  }
};

/// As the authors' code computes them.
struct ReleasedEquations {
  static constexpr CdibArchitecture architecture{.has_dropout = true,
                                                 .has_mask_towers = true,
                                                 .has_mask_target = false,
                                                 .predicts_noise = false,
                                                 .repeats_input_stage = true,
                                                 .learns_variance = true,
                                                 .popularity_power = 0.05};

  /// L_mask = -(the mean of 1 / length) (the sum of M over a history) / max_length
  /// The code means to average each history, but a broadcast pairs every length with every history.
  template <class Tensor>
  static WeightedLoss<Tensor> mask_loss(const Tensor& mask, const nn::Batch& batch, float /*target*/) {
    const Tensor opened = mean_of_window_sums(mask, batch);
    const Tensor lengths = nn::window_sums(nn::filled_column(mask, 1), batch.windows);
    const Tensor per_length = nn::mean(1 / lengths, batch.window_weights);
    return {0.5, -1 / static_cast<float>(batch.windows.longest) * (per_length * opened)};
  }

  /// L_diff = |x0 - f(x_t, t)|^2 at one step, as a mean over histories
  template <class Tensor>
  static WeightedLoss<Tensor> diffusion_loss(const Tensor& errors, const nn::Batch& batch, int /*steps*/) {
    return {0.001, mean_of_window_means(errors, batch)};
  }

  /// L_con = KL(N(mu(e_u), sigma(e_u)) || N(popularity, 1)), summed over the batch of all ranks
  template <class Tensor>
  static WeightedLoss<Tensor> conformity_loss(const Tensor& divergences, const nn::Batch& batch) {
    return {0.01, (batch.share > 0 ? 1 / batch.share : 0) * nn::sum(divergences, batch.targets(batch.outputs).weights)};
  }

  /// Each row of both sides picks its partner among all the others.
  template <class Tensor>
  static auto nce(const Tensor& h, const Tensor& other, nn::RowWeights weights) {
    return nn::pooled_nce(h, other, weights);
  }

  /// The view's two terms are in the paper's ratio, but divided by beta.
  static BottleneckWeights bottleneck(double alpha2, double beta, float /*limit*/) {
    return {.user_nce = alpha2 * 0.01, .view_prediction = alpha2 / beta * beta, .view_nce = -alpha2 / beta};
  }
};

/// Ours: the released form, but for these. docs/method.md has the reasons.
struct FastEquations : ReleasedEquations {
  static constexpr CdibArchitecture architecture = [] {
    CdibArchitecture ours = ReleasedEquations::architecture;
    ours.has_mask_target = true;
    return ours;
  }();

  /// L_mask = 10 (the mean of M - target)^2, since a linear loss drives M to 0 or to 1
  template <class Tensor>
  static WeightedLoss<Tensor> mask_loss(const Tensor& mask, const nn::Batch& batch, float target) {
    return {1, 10 * nn::square(nn::mean(mask, batch.row_weights) - target)};
  }

  /// L_diff as a mean over positions
  template <class Tensor>
  static WeightedLoss<Tensor> diffusion_loss(const Tensor& errors, const nn::Batch& batch, int /*steps*/) {
    return {0.001, nn::mean(errors, batch.row_weights)};
  }

  /// L_con as a mean, with the weight that the sum has in the authors' batch of 512
  template <class Tensor>
  static WeightedLoss<Tensor> conformity_loss(const Tensor& divergences, const nn::Batch& batch) {
    return {0.01 * 512, nn::mean(divergences, batch.targets(batch.outputs).weights)};
  }

  /// -NCE(h, h~) has no lower bound, and an encoder can learn to inflate it and predict nothing. So it is capped.
  static BottleneckWeights bottleneck(double alpha2, double beta, float limit) {
    BottleneckWeights weights = ReleasedEquations::bottleneck(alpha2, beta, limit);
    weights.view_nce_limit = limit;
    return weights;
  }
};

/// Ours too. M is the probability that a burst of popularity caused an event, which burst_gate.hpp learns. The view
/// replaces such an item by one that is generated from noise, and need not predict it.
///   view = G regenerate(H) + (1 - G) H,   G ~ Bernoulli(M)
struct GatedEquations : FastEquations {
  static constexpr CdibArchitecture architecture = [] {
    CdibArchitecture ours = FastEquations::architecture;
    ours.has_dropout = ours.has_mask_towers = ours.has_mask_target = false;
    ours.replaces_items = true;
    return ours;
  }();
};

/// The form that a model's settings choose.
class CdibEquations {
 public:
  explicit CdibEquations(const nn::Builder& builder) : chosen_(builder.read(&Settings::equations)) {}

  /// Gives `use(form)`.
  template <class Use>
  auto apply(const Use& use) const {
    switch (chosen_) {
      case Equations::paper: return use(PaperEquations{});
      case Equations::released: return use(ReleasedEquations{});
      case Equations::gated: return use(GatedEquations{});
      default: return use(FastEquations{});
    }
  }

  CdibArchitecture architecture() const {
    return apply([](auto form) { return decltype(form)::architecture; });
  }

 private:
  Equations chosen_;
};

}  // namespace cdib::detail
