#pragma once

#include <cmath>
#include <vector>

#include "cdib/nn/autograd/map.hpp"
#include "cdib/nn/weights.hpp"

namespace cdib::detail {

/// Row t is cos(t w) | sin(t w), for `half` frequencies w.
inline nn::Init time_code(int half) {
  return nn::given_by([half](int t, int c) {
    const double angle = t * std::pow(10000.0, -static_cast<double>(c % half) / half);
    return c < half ? std::cos(angle) : std::sin(angle);
  });
}

/// x_t = signal x0 + noise eps
struct Noised {
  CDIB_SHARED auto operator()(auto x0, auto eps, auto signal, auto noise) const { return signal * x0 + noise * eps; }
  static std::array<FormulaTerm, 2> terms() { return {{{1, 0, 2}, {1, 1, 3}}}; }
};

/// The constants of a Gaussian diffusion whose variances beta_t rise linearly. Steps count from 0.
class NoiseSchedule {
 public:
  NoiseSchedule(int steps, double first_variance, double last_variance) {
    for (int t = 0; t < steps; ++t) {
      betas_.push_back(std::lerp(first_variance, last_variance, t / (steps - 1.0)));
      kept_.push_back(kept_.back() * (1 - betas_.back()));
    }
  }

  /// One in which the whole variance 1 - abar_t rises linearly instead.
  static NoiseSchedule with_variances(int steps, double first, double last) {
    NoiseSchedule schedule;
    for (int t = 0; t < steps; ++t) {
      schedule.kept_.push_back(1 - std::lerp(first, last, t / (steps - 1.0)));
      schedule.betas_.push_back(1 - schedule.abar(t) / schedule.abar(t - 1));
    }
    return schedule;
  }

  int steps() const { return static_cast<int>(betas_.size()); }

  /// x_t = signal(t) x0 + noise(t) eps
  float signal(int t) const { return static_cast<float>(std::sqrt(abar(t))); }
  float noise(int t) const { return static_cast<float>(std::sqrt(1 - abar(t))); }
  double signal_to_noise(int t) const { return abar(t) / (1 - abar(t)); }

  /// The mean of x_{t-1} is of_state x_t + of_prediction f, where f is the denoiser's output.
  struct StepBack {
    float of_state;
    float of_prediction;
  };

  StepBack back_from_clean(int t) const {
    return {static_cast<float>((1 - abar(t - 1)) * std::sqrt(1 - betas_[t]) / (1 - abar(t))),
            static_cast<float>(betas_[t] * std::sqrt(abar(t - 1)) / (1 - abar(t)))};
  }

  StepBack back_from_noise(int t) const {
    const double undo = 1 / std::sqrt(1 - betas_[t]);
    return {static_cast<float>(undo), static_cast<float>(-undo * betas_[t] / std::sqrt(1 - abar(t)))};
  }

  /// Straight to the step `to`, with no fresh noise, from the predicted noise. Step -1 is x0.
  StepBack leap_back(int t, int to) const {
    const double of_state = std::sqrt(abar(to) / abar(t));
    return {static_cast<float>(of_state),
            static_cast<float>(std::sqrt(1 - abar(to)) - of_state * std::sqrt(1 - abar(t)))};
  }

  /// The same, from the predicted x0.
  StepBack leap_back_from_clean(int t, int to) const {
    const double of_state = std::sqrt((1 - abar(to)) / (1 - abar(t)));
    return {static_cast<float>(of_state), static_cast<float>(std::sqrt(abar(to)) - of_state * std::sqrt(abar(t)))};
  }

  /// The standard deviation of x_{t-1}, given x_t and x0.
  float deviation(int t) const { return static_cast<float>(std::sqrt(betas_[t] * (1 - abar(t - 1)) / (1 - abar(t)))); }

 private:
  NoiseSchedule() = default;

  double abar(int t) const { return kept_[t + 1]; }

  std::vector<double> betas_;
  std::vector<double> kept_{1};
};

}  // namespace cdib::detail

namespace cdib::nn {
using detail::Noised;
using detail::NoiseSchedule;
using detail::time_code;
}  // namespace cdib::nn
