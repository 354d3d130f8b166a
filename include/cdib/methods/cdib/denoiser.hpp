#pragma once

#include "cdib/nn/layers/linear.hpp"
#include "cdib/nn/layers/noise_schedule.hpp"
#include "cdib/nn/ops/noise.hpp"

namespace cdib::detail {

/// f(x, t) = Down(GELU(Up(drop(x) | Linear(cos(t w) | sin(t w)))))
/// There are few steps, so the time's part of Up is computed once for each, and then serves as Up's bias.
class Denoiser {
 public:
  Denoiser(const nn::Builder& builder, float dropout)
      : Denoiser(builder, builder.width(), builder.read(&Settings::denoiser_width), dropout) {}

  /// A row for each step.
  template <class Step>
  nn::TensorOf<Step> time_biases(Step& step) const {
    return up_time_(time_(step[time_codes_]));
  }

  /// `time_bias` is one row of `time_biases`, or one for each row of x.
  template <class Tensor>
  Tensor operator()(const Tensor& x, const Tensor& time_bias) const {
    return down_(up_(nn::dropout(x, dropout_), time_bias));
  }

 private:
  Denoiser(const nn::Builder& builder, int width, int hidden, float dropout)
      : time_codes_(builder.state("time_codes", builder.read(&Settings::diffusion_steps), width, time_code(width / 2))),
        time_(builder / "time", width, width),
        up_time_(builder / "up_time", width, hidden),
        up_(builder / "up", width, hidden, nn::gelu()),
        down_(builder / "down", hidden, width),
        dropout_(dropout) {}

  nn::Weight time_codes_;
  nn::Linear time_;
  nn::Linear up_time_;
  nn::LinearPart up_;
  nn::Linear down_;
  float dropout_;
};

}  // namespace cdib::detail
