#pragma once

#include <array>

#include "cdib/generator/denoiser.hpp"
#include "cdib/generator/generator.hpp"
#include "cdib/generator/noise_schedule.hpp"
#include "cdib/generator/tokens.hpp"
#include "cdib/nn/batch.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
namespace detail {

struct Noised {
  CDIB_SHARED auto operator()(auto x0, auto eps, auto signal, auto noise) const { return signal * x0 + noise * eps; }
};

struct Rejoined {
  CDIB_SHARED auto operator()(auto generated, auto tokens, auto mask) const { return generated + (1 - mask) * tokens; }
};

}  // namespace detail

/// CDIB's generator: a small latent diffusion model makes the masked part of a history anew.
///   x0 = M H,   view = regenerate(x0) + (1 - M) H
class Diffusion {
 public:
  static constexpr bool masked = true;
  static constexpr bool aligned = true;

  explicit Diffusion(const nn::Builder& builder)
      : tokens_(builder),
        denoiser_(builder / "denoiser"),
        schedule_(builder.settings()),
        signals_(builder.state("signals", schedule_.steps(), 1,
                               nn::given_by([s = schedule_](int t, int) { return s.signal(t); }))),
        noises_(builder.state("noises", schedule_.steps(), 1,
                              nn::given_by([s = schedule_](int t, int) { return s.noise(t); }))) {}

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 1> operator()(Step& step, const Mask& mask) const {
    const Tensor tokens = tokens_(step);
    const Tensor shares = mask(step, tokens);
    const Tensor x0 = tokens * nn::per_row(shares);
    const Tensor times = denoiser_.time_biases(step);
    add_loss(step, x0, times);
    const Tensor generated =
        step.settings().equations == Equations::paper ? from_noise(x0, times) : from_clean(x0, times);
    return {tokens_.view(step, nn::map(detail::Rejoined{}, generated, tokens, nn::per_row(shares)))};
  }

 private:
  /// Trains the denoiser at one step for each window. In the paper it guesses the noise; in the authors' code, x0.
  template <class Step, class Tensor>
  void add_loss(Step& step, const Tensor& x0, const Tensor& times) const {
    const Settings& settings = step.settings();
    const nn::Batch& batch = step.batch();
    const bool printed = settings.equations == Equations::paper;
    const nn::Indices t = nn::draw_for_windows(*x0.pass, batch.windows, printed ? 1 : 0, schedule_.steps());
    const Tensor eps = nn::noise_like(x0);
    const Tensor x_t = nn::map(detail::Noised{}, x0, eps, nn::per_row(nn::gather(step[signals_], t)),
                               nn::per_row(nn::gather(step[noises_], t)));
    const Tensor errors =
        nn::row_sums(nn::squared_difference(denoiser_(x_t, nn::gather(times, t)), printed ? eps : x0));
    const Tensor error = settings.equations == Equations::fast
                             ? nn::mean(errors, batch.row_weights)
                             : nn::mean(nn::window_means(errors, batch.windows), batch.window_weights);
    if (printed) {
      // The paper sums over all steps but the first, of which this was one.
      step.add_loss("diffusion", settings.alpha1, static_cast<float>(schedule_.steps() - 1) * error);
    } else {
      step.add_loss("diffusion", 0.001 * settings.alpha1, error);
    }
  }

  /// The authors' code runs the reverse chain on x0 itself, and adds no noise.
  template <class Tensor>
  Tensor from_clean(Tensor x, const Tensor& times) const {
    for (int t = schedule_.steps() - 1; t >= 0; --t) {
      const auto [of_state, of_guess] = schedule_.back_from_clean(t);
      x = nn::mix(of_state, x, of_guess, denoiser_(x, nn::row(times, t)));
    }
    return x;
  }

  /// The paper noises x0 to the end of the chain, and samples its way back.
  template <class Tensor>
  Tensor from_noise(const Tensor& x0, const Tensor& times) const {
    const int last = schedule_.steps() - 1;
    Tensor x = nn::mix(schedule_.signal(last), x0, schedule_.noise(last), nn::noise_like(x0));
    for (int t = last; t >= 0; --t) {
      const auto [of_state, of_guess] = schedule_.back_from_noise(t);
      x = nn::mix(of_state, x, of_guess, denoiser_(x, nn::row(times, t)));
      if (t > 0) x = nn::mix(1, x, schedule_.deviation(t), nn::noise_like(x));
    }
    return x;
  }

  detail::Tokens tokens_;
  detail::Denoiser denoiser_;
  detail::NoiseSchedule schedule_;
  nn::Weight signals_;
  nn::Weight noises_;
};

}  // namespace cdib
