#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// 1 up to the row that stands for its window, and 0 for what a crop has left behind it.
struct UpToLast {
  Windows windows;

  CDIB_SHARED float operator()(int r, int /*c*/) const { return r <= windows.last[windows.window_of[r]] ? 1 : 0; }
};

/// An unknown user, or one who never had a target, reads row 0 with a weight of 0.
struct FindUsers {
  Indices users;
  const float* trained;
  int* rows;

  CDIB_SHARED float operator()(int r, int /*c*/) const {
    rows[r] = users[r] >= 0 ? users[r] : 0;
    return users[r] >= 0 && trained[users[r]] > 0 ? 1 : 0;
  }
};

}  // namespace cdib::detail
