#pragma once

#include <algorithm>
#include <string_view>

#include "cdib/head/head.hpp"
#include "cdib/nn/nn.hpp"

// Heads that generate the next item's vector from noise, and rank by the dot product with it.
namespace cdib {
namespace detail {

/// f(x_t, u, t) = Linear(x_t | u | Mlp(code of t)) predicts x0.
struct VectorDenoiser {
  NoiseLevels levels;
  GuidedLinear linear;
  nn::Mlp time;

  VectorDenoiser(const nn::Builder& builder, int usual_levels)
      : levels(builder, NoiseSchedule(noise_levels(builder, usual_levels), 1e-4, 0.02), builder.width()),
        linear(builder, 2, nn::normal_with(0.02F)),
        time(builder / "time", builder.width(), 2 * builder.width(), builder.width()) {}

  /// In training: noises each row to its level, and predicts it from that.
  template <class Tensor>
  Tensor restored(const Tensor& x0, const Tensor& users, Indices t) const {
    const Tensor x = levels.noised(x0, t);
    return linear(x, users, time(nn::gather(levels.codes(*x.pass), t)));
  }

  template <class Tensor>
  Tensor operator()(const Tensor& x, const Tensor& users, int t) const {
    return linear(x, users, time(nn::row(levels.codes(*x.pass), t)));
  }
};

/// A sum over the weight of the other rows, or zero where there are none.
struct OverOthers {
  CDIB_SHARED auto operator()(auto sum, auto others) const {
    const float any = nn::is_positive(others - 1e-6F);
    return any * sum / (others + (1 - any));
  }
};

struct PreferenceLoss {
  float share;

  CDIB_SHARED auto operator()(auto positive, auto negative) const {
    return share * positive + (1 - share) * nn::softplus(5 * (positive - negative));
  }
};

}  // namespace detail

/// DreamRec's head. The loss is the mean squared error of the prediction, and the chain takes every step, with fresh
/// noise.
class VectorDiffusion {
 public:
  using Declared = Declaration<VectorDiffusion>;
  static constexpr std::string_view name = "dreamrec";
  static constexpr double item_deviation = 1;

  explicit VectorDiffusion(const nn::Builder& builder) : denoiser_(builder, 500) {}

  template <class Step, class Tensor>
  Tensor loss(const Step& step, const Tensor& states, nn::Outputs outputs) const {
    const nn::Targets& targets = step.batch().targets(outputs);
    const nn::Indices t = nn::choose_evenly(*states.pass, states.rows, denoiser_.levels.steps());
    const Tensor users = denoiser_.linear.with_dropouts(states);
    const Tensor x0 = step.item_vectors(targets.items);
    const Tensor errors = nn::row_sums(nn::squared_difference(denoiser_.restored(x0, users, t), x0));
    return 1 / static_cast<float>(x0.cols) * nn::mean(errors, targets.weights);
  }

  template <class Pass>
  nn::Logits<Pass> logits(const Histories<Pass>& histories) const {
    using Tensor = nn::Tensor<Pass>;
    const nn::NoiseSchedule& levels = denoiser_.levels;
    const nn::HistoryDraws draws = nn::draws_for(histories);
    const Tensor users = denoiser_.linear.guided(histories.states);
    const auto step_back = [&](const Tensor& x, int t) {
      const auto [of_state, of_prediction] = levels.back_from_clean(t);
      const Tensor mean = nn::mix(of_state, x, of_prediction, denoiser_(x, users, t));
      return nn::mix(1, mean, levels.deviation(t), nn::normals_like(x, draws.at(t + 1)));
    };
    return {nn::count_down(nn::normals_like(users, draws), levels.steps(), step_back)};
  }

 private:
  detail::VectorDenoiser denoiser_;
};

/// PreferDiff's head. With D the batch's mean of (1 - cos(prediction, x0))^2, for the target and for the mean of the
/// others:
///   loss = share D+ + (1 - share) softplus(5 (D+ - D-))
/// The chain leaps, without fresh noise.
class PreferenceDiffusion {
 public:
  using Declared = Declaration<PreferenceDiffusion>;
  static constexpr std::string_view name = "preferdiff";
  static constexpr double item_deviation = 1;

  explicit PreferenceDiffusion(const nn::Builder& builder)
      : denoiser_(builder, 2000),
        share_(static_cast<float>(builder.setting("target_share", 0.4, {0, 1},
                                                  "weight of the target's error; the ranking term has the rest"))),
        steps_(builder.ranking_setting("reverse_steps", 20, {0, 1e4},
                                       "reverse diffusion steps at ranking, before the final prediction")) {}

  template <class Step, class Tensor>
  Tensor loss(const Step& step, const Tensor& states, nn::Outputs outputs) const {
    const nn::Targets& targets = step.batch().targets(outputs);
    const nn::Indices t = nn::choose_evenly(*states.pass, states.rows, denoiser_.levels.steps());
    const Tensor users = denoiser_.linear.with_dropouts(states);
    const auto distance = [&](const Tensor& x0) {
      const Tensor cosines = nn::row_sums(nn::unit_rows(denoiser_.restored(x0, users, t)) * nn::unit_rows(x0));
      return nn::mean(nn::square(cosines - 1), targets.weights);
    };
    const Tensor x0 = step.item_vectors(targets.items);
    const Tensor positive = distance(x0);
    return nn::map(detail::PreferenceLoss{share_}, positive, distance(mean_of_others(x0, targets.weights)));
  }

  template <class Pass>
  nn::Logits<Pass> logits(const Histories<Pass>& histories) const {
    using Tensor = nn::Tensor<Pass>;
    const int levels = denoiser_.levels.steps();
    const auto level = [&](int i) { return i < 0 ? -1 : i == steps_ ? levels - 1 : i * levels / steps_; };
    const Tensor users = denoiser_.linear.guided(histories.states);
    const auto leap_back = [&](const Tensor& x, int i) {
      const auto [of_state, of_prediction] = denoiser_.levels.leap_back_from_clean(level(i), level(i - 1));
      return nn::mix(of_state, x, of_prediction, denoiser_(x, users, level(i)));
    };
    return {nn::count_down(nn::normals_like(users, nn::draws_for(histories)), steps_ + 1, leap_back)};
  }

  /// For each row, the mean of the other rows that have a weight.
  template <class Tensor>
  static Tensor mean_of_others(const Tensor& x, nn::RowWeights weights) {
    const Tensor own = x.pass->constant({weights.data, x.rows, 1}), all = nn::reshaped(own, 1, x.rows);
    return nn::map(detail::OverOthers{}, nn::repeated(nn::matmul(all, x), x.rows) - x * nn::per_row(own),
                   nn::per_row(nn::repeated(nn::row_sums(all), x.rows) - own));
  }

 private:
  detail::VectorDenoiser denoiser_;
  float share_;
  int steps_;
};

}  // namespace cdib
