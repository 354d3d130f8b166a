#pragma once

#include <array>

#include "cdib/generator/generator.hpp"
#include "cdib/methods/cdib/denoiser.hpp"
#include "cdib/methods/cdib/equations.hpp"
#include "cdib/methods/cdib/tokens.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
namespace detail {

struct Rejoined {
  CDIB_SHARED auto operator()(auto generated, auto tokens, auto mask) const { return generated + (1 - mask) * tokens; }
  static std::array<FormulaTerm, 3> terms() { return {{{1, 1}, {-1, 1, 2}, {1, 0}}}; }  // what cancels, first
};

}  // namespace detail

/// CDIB's generator: a small latent diffusion model makes the masked part of a history anew.
///   x0 = M H,   view = regenerate(x0) + (1 - M) H
class Diffusion {
 public:
  using Declared = Declaration<Diffusion>;
  static constexpr bool masked = true;
  static constexpr bool aligned = true;

  explicit Diffusion(const nn::Builder& builder)
      : equations_(builder),
        alpha1_(builder.read(&Settings::alpha1)),
        tokens_(builder),
        denoiser_(builder / "denoiser", equations_.architecture().replaces_items ? 0 : builder.dropout()),
        schedule_(builder.read(&Settings::diffusion_steps), builder.read(&Settings::first_noise),
                  builder.read(&Settings::last_noise)),
        signals_(builder.state("signals", schedule_.steps(), 1,
                               nn::given_by([s = schedule_](int t, int) { return s.signal(t); }))),
        noises_(builder.state("noises", schedule_.steps(), 1,
                              nn::given_by([s = schedule_](int t, int) { return s.noise(t); }))) {
    // Sampling divides by this, and the next norm squares the result.
    if (equations_.architecture().predicts_noise && schedule_.signal(schedule_.steps() - 1) < 1e-16F)
      throw InputError("so much noise leaves no signal in single precision; lower diffusion_steps or last_noise");
  }

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 1> operator()(Step& step, const Mask& mask) const {
    const Tensor tokens = tokens_(step);
    const Tensor shares = mask(step, tokens);
    if (equations_.architecture().replaces_items)
      return {tokens_.view(step, nn::blend(tokens, other_items(step, tokens), shares))};
    const Tensor x0 = tokens * nn::per_row(shares);
    const Tensor times = denoiser_.time_biases(step);
    add_loss(step, x0, times);
    const Tensor generated = equations_.architecture().predicts_noise ? from_noise(x0, times) : from_clean(x0, times);
    return {tokens_.view(step, nn::map(detail::Rejoined{}, generated, tokens, nn::per_row(shares)))};
  }

 private:
  /// Only L_diff trains the denoiser. The view's losses would teach it to generate nothing that could mislead.
  template <class Step, class Tensor>
  Tensor other_items(Step& step, const Tensor& tokens) const {
    const Tensor x0 = nn::stop_gradient(tokens), times = denoiser_.time_biases(step);
    add_loss(step, x0, times);
    return nn::stop_gradient(from_noise(x0, times));
  }

  /// L_diff, which trains the denoiser at one step for each window.
  template <class Step, class Tensor>
  void add_loss(Step& step, const Tensor& x0, const Tensor& times) const {
    const nn::Batch& batch = step.batch();
    const bool predicts_noise = equations_.architecture().predicts_noise;
    const nn::Indices t = nn::draw_for_windows(*x0.pass, batch.windows, predicts_noise ? 1 : 0, schedule_.steps());
    const Tensor eps = nn::noise_like(x0);
    const Tensor x_t = nn::map(nn::Noised{}, x0, eps, nn::per_row(nn::gather(step[signals_], t)),
                               nn::per_row(nn::gather(step[noises_], t)));
    const Tensor errors =
        nn::row_sums(nn::squared_difference(denoiser_(x_t, nn::gather(times, t)), predicts_noise ? eps : x0));
    const auto loss =
        equations_.apply([&](auto form) { return form.diffusion_loss(errors, batch, schedule_.steps()); });
    step.add_loss("diffusion", loss.weight * alpha1_, loss.value);
  }

  /// Runs the reverse chain on x0 itself, and adds no noise.
  template <class Tensor>
  Tensor from_clean(Tensor x, const Tensor& times) const {
    for (int t = schedule_.steps() - 1; t >= 0; --t) {
      const auto [of_state, of_prediction] = schedule_.back_from_clean(t);
      x = nn::mix(of_state, x, of_prediction, denoiser_(x, nn::row(times, t)));
    }
    return x;
  }

  /// Noises x0 to the end of the chain, and samples its way back.
  template <class Tensor>
  Tensor from_noise(const Tensor& x0, const Tensor& times) const {
    const int last = schedule_.steps() - 1;
    Tensor x = nn::mix(schedule_.signal(last), x0, schedule_.noise(last), nn::noise_like(x0));
    for (int t = last; t >= 0; --t) {
      const auto [of_state, of_prediction] =
          equations_.architecture().predicts_noise ? schedule_.back_from_noise(t) : schedule_.back_from_clean(t);
      x = nn::mix(of_state, x, of_prediction, denoiser_(x, nn::row(times, t)));
      if (t > 0) x = nn::mix(1, x, schedule_.deviation(t), nn::noise_like(x));
    }
    return x;
  }

  detail::CdibEquations equations_;
  double alpha1_;
  detail::Tokens tokens_;
  detail::Denoiser denoiser_;
  nn::NoiseSchedule schedule_;
  nn::Weight signals_;
  nn::Weight noises_;
};

}  // namespace cdib
