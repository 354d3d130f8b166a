#pragma once

#include <cmath>

#include "cdib/core/math.hpp"
#include "cdib/core/matrix.hpp"
#include "cdib/core/random.hpp"

namespace cdib::detail {

/// Times in equal steps from 1 down to `last`. A target is kept until t with the probability exp(-sigma(t)), where
///   sigma(t) = 0.001^(1 - t) 10^t
struct FadingTimes {
  static constexpr float ln_10000 = 9.21034037F;

  int steps;
  float last;

  CDIB_SHARED float sigma(int i) const {
    const float t = i == steps ? last : 1 + (last - 1) * static_cast<float>(i) / static_cast<float>(steps);
    return 0.001F * math::exp(ln_10000 * t);
  }
};

/// Row i is cos(sigma w) | sin(sigma w), for `half` frequencies w.
struct FadingTimeCode {
  FadingTimes times;
  int half;

  CDIB_SHARED float operator()(int i, int c) const {
    const float frequency = math::exp(-FadingTimes::ln_10000 * static_cast<float>(c % half) / static_cast<float>(half));
    return c < half ? cosf(times.sigma(i) * frequency) : sinf(times.sigma(i) * frequency);
  }
};

/// Keeps each target or takes its redrawn state, and notes the odds of keeping and the rate sigma'(t).
struct FadeTargets {
  FadingTimes times;
  Indices time_of, targets;
  Draws draws;
  int* states;
  float *odds, *rates;

  CDIB_SHARED void operator()(int r, int /*c*/) const {
    const float sigma = times.sigma(time_of[r]);
    if (draws.row(r).uniform(0) < math::exp(-sigma)) states[r] = targets[r];
    odds[r] = 1 / expm1f(sigma);
    rates[r] = sigma * FadingTimes::ln_10000;
  }
};

}  // namespace cdib::detail
