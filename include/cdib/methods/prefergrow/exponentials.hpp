#pragma once

#include "cdib/backend/operations.hpp"

namespace cdib::detail {

/// sum_exponentials(device, op, float* sums, ExponentialsGradients): each row's sum of
/// exp(states[r] . table[i] + offsets[i]) over all i but `skipped[r]`; and at once the gradient of the sum of
/// weights[r] * sums[r].
struct ExponentialsOp {
  ConstMatrix states;
  ConstMatrix table;
  const int* skipped = nullptr;
  const float* weights = nullptr;
  const float* offsets = nullptr;  // or none

  CDIB_SHARED float offset(int i) const { return offsets != nullptr ? offsets[i] : 0; }

  /// A score above 60 counts as 60, and keeps the gradient that it has there.
  CDIB_SHARED static float term(float score, bool skip) {
    return math::select(skip, 0, math::exp(math::select(score > 60, 60, score)));
  }
};

struct ExponentialsGradients {
  Gradient states;
  float* table = nullptr;    // added to
  float* offsets = nullptr;  // likewise, if it is wanted
};

}  // namespace cdib::detail
