#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// Picks the targets to hide: each with the probability `share`, and at least one a window. One window in ten hides its
/// last alone, as a request does.
struct HideTargets {
  Draws draws;
  Windows windows;
  nn::RowWeights targets;  // a window's are its last rows
  float share;
  Indices next;
  float* hidden;  // for each row of the lengthened windows

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    const RandomRow draw = draws.row(w);
    const int first = windows.offsets[w], end = windows.offsets[w + 1];
    const bool like_a_request = draw.below(0, 10) == 0;
    int offered = 0, taken = 0;
    hidden[next[first] - 1] = 0;
    for (int r = first; r < end; ++r) {
      const bool hide = targets[r] > 0 && !like_a_request && draw.uniform(2 + r - first) < share;
      hidden[next[r]] = hide ? 1 : 0;
      offered += targets[r] > 0 ? 1 : 0;
      taken += hide ? 1 : 0;
    }
    if (offered > 0 && taken == 0) hidden[next[end - 1 - (like_a_request ? 0 : draw.below(1, offered))]] = 1;
  }
};

}  // namespace cdib::detail
