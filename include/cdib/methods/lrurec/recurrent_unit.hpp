#pragma once

#include <cmath>
#include <numbers>
#include <string_view>

#include "cdib/methods/lrurec/linear_recurrence.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// These meet one row of weights and no batch, so they can afford the library's functions.
struct Exponential {
  CDIB_SHARED float operator()(float x) const { return expf(x); }
  CDIB_SHARED nn::Dual operator()(nn::Dual x) const { return {expf(x.value), x.slope * expf(x.value)}; }
};

struct Cosine {
  CDIB_SHARED float operator()(float x) const { return cosf(x); }
  CDIB_SHARED nn::Dual operator()(nn::Dual x) const { return {cosf(x.value), -x.slope * sinf(x.value)}; }
};

/// The real part of exp(-exp(nu) + i (exp(theta) - turn)). A quarter turn gives the imaginary part.
struct PartOfFactor {
  float turn;

  CDIB_SHARED auto operator()(auto nu, auto theta) const {
    return Exponential{}(-Exponential{}(nu)) * Cosine{}(Exponential{}(theta)-turn);
  }
};

/// A linear recurrent unit with twice the width in complex channels:
///   h_t = exp(-exp(nu) + i exp(theta)) h_{t-1} + exp(g) (x_t Win + b),  y_t = Re(h_t Wout + b')
class RecurrentUnit {
 public:
  explicit RecurrentUnit(const nn::Builder& builder)
      : channels_(2 * builder.width()),
        nu_(by_memory(builder, "nu", [](double kept) { return std::log(-std::log(kept) / 2); })),
        gain_(by_memory(builder, "gain", [](double kept) { return std::log(1 - kept) / 2; })),
        theta_(builder.weight("theta", 1, channels_, draw_phases)),
        in_(builder.weight("in.weight", builder.width(), 2 * channels_)),
        in_bias_(builder.weight("in.bias", 1, 2 * channels_, nn::filled_with(0))),
        out_(builder / "out", 2 * channels_, builder.width()) {}

  template <class Tensor>
  Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    auto& pass = *x.pass;
    const auto complex = [&](const Tensor& re, const Tensor& im) {
      return nn::reshaped(nn::stack(re, im), 1, 2 * channels_);
    };
    const Tensor nu = pass[nu_], theta = pass[theta_], real_gain = nn::map(Exponential{}, pass[gain_]);
    const Tensor re = nn::map(PartOfFactor{0}, nu, theta);
    const Tensor factor = complex(re, nn::map(PartOfFactor{std::numbers::pi_v<float> / 2}, nu, theta));
    // The gain scales the weights, which are fewer than a batch's inputs.
    const Tensor gain = complex(real_gain, real_gain);
    const Tensor weight = pass[in_] * nn::repeated(gain, in_.rows);
    const Tensor states = nn::linear_recurrence(nn::affine(x, weight, pass[in_bias_] * gain, {}), factor, windows);
    return out_(outputs == nn::Outputs::last ? nn::gather(states, windows.last) : states);
  }

 private:
  /// The factors' squared sizes start evenly spread from 0.8^2 to 0.99^2.
  nn::Weight by_memory(const nn::Builder& builder, std::string_view name, double (*formula)(double)) const {
    const auto start = [formula, count = channels_](int /*r*/, int c) {
      return formula(std::lerp(0.8 * 0.8, 0.99 * 0.99, (c + 0.5) / count));
    };
    return builder.weight(name, 1, channels_, nn::given_by(start));
  }

  static void draw_phases(Matrix theta, const nn::Start& start) {
    for (int c = 0; c < theta.cols; ++c)
      theta(0, c) = std::log(2 * std::numbers::pi_v<float> * RandomRow(start.key, 0).uniform(c));
  }

  int channels_;
  nn::Weight nu_, gain_, theta_, in_, in_bias_;
  nn::Linear out_;
};

}  // namespace cdib::detail
