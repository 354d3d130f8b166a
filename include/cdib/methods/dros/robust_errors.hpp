#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// Some rows' scores, as errors: the target's should be 1, and the others 0.
struct RobustErrors {
  Matrix scores;
  const int* targets;
  const float* nominal;  // q / beta
  float* tops;
  float* totals;

  CDIB_SHARED float miss(int r, int c) const { return scores(r, c) - math::select(c == targets[r], 1, 0); }
  CDIB_SHARED float operator()(int r, int c) const { return nominal[c] * miss(r, c) * miss(r, c); }
};

struct RobustExponential {
  RobustErrors errors;

  CDIB_SHARED float operator()(int r, int c) const { return math::exp_negative(errors(r, c) - errors.tops[r]); }
};

struct RobustGradient {
  RobustErrors errors;
  const float* weights;
  float scale;

  CDIB_SHARED void operator()(int r, int c) const {
    const float probability = RobustExponential{errors}(r, c) / errors.totals[r];
    errors.scores(r, c) = scale * weights[r] * probability * 2 * errors.nominal[c] * errors.miss(r, c);
  }
};

struct LogOfTotal {
  const float* tops;
  const float* totals;

  CDIB_SHARED float operator()(int r, int /*c*/) const { return tops[r] + math::log(totals[r]); }
};

}  // namespace cdib::detail
