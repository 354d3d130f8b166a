#pragma once

#include <utility>

#include "cdib/nn/layers/noise_schedule.hpp"
#include "cdib/nn/ops/noise.hpp"

namespace cdib::detail {

inline int noise_levels(const nn::Builder& builder, int usual) {
  return builder.setting("noise_levels", usual, {2, 1e4}, "number of steps in the forward diffusion");
}

/// A Gaussian diffusion as a head needs it: rows at levels of their own, and a code for each level.
class NoiseLevels : public NoiseSchedule {
 public:
  NoiseLevels(const nn::Builder& builder, NoiseSchedule schedule, int code_width)
      : NoiseSchedule(std::move(schedule)),
        signals_(tabled(builder, "signals", &NoiseSchedule::signal)),
        noises_(tabled(builder, "noises", &NoiseSchedule::noise)),
        codes_(builder.state("time_codes", steps(), code_width, time_code(code_width / 2))) {}

  template <class Tensor>
  Tensor noised(const Tensor& x0, Indices levels) const {
    auto& tape = *x0.pass;
    return nn::map(Noised{}, x0, nn::noise_like(x0), nn::per_row(nn::gather(tape[signals_], levels)),
                   nn::per_row(nn::gather(tape[noises_], levels)));
  }

  template <class Pass>
  nn::Tensor<Pass> codes(Pass& pass) const {
    return pass[codes_];
  }

 private:
  nn::Weight tabled(const nn::Builder& builder, const char* name, float (NoiseSchedule::*of)(int) const) const {
    const NoiseSchedule& schedule = *this;
    return builder.for_training().state(name, steps(), 1,
                                        nn::given_by([schedule, of](int t, int) { return (schedule.*of)(t); }));
  }

  nn::Weight signals_, noises_, codes_;
};

}  // namespace cdib::detail

namespace cdib::nn {
using detail::noise_levels;
using detail::NoiseLevels;
}  // namespace cdib::nn
