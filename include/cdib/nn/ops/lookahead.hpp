#pragma once

#include "cdib/nn/ops/rows.hpp"

// What a user takes a few events later might as well have come next, so it earns a part of the label.
namespace cdib::detail {

inline constexpr int most_rows_ahead = 4;

/// The weight of the row `ahead` places on, in a mean over the next few rows of r's window.
CDIB_SHARED float share_ahead(const Windows& windows, int r, int ahead) {
  const int left = windows.offsets[windows.window_of[r] + 1] - r - 1;
  return ahead <= left ? 1 / static_cast<float>(left < most_rows_ahead ? left : most_rows_ahead) : 0;
}

/// Each row less the mean of the next few; or with a `step` of -1 the transpose of that, which is its gradient.
struct LeadOverNext {
  Windows windows;
  ConstMatrix x;
  int step;
  Gradient to;

  CDIB_SHARED void operator()(int r, int begin, int end) const {
    const float* others[most_rows_ahead];
    float shares[most_rows_ahead];
    for (int i = 0; i < most_rows_ahead; ++i) {
      const int other = r + step * (i + 1);
      shares[i] = other >= 0 ? share_ahead(windows, step > 0 ? r : other, i + 1) : 0;
      others[i] = x.row(shares[i] > 0 ? other : r);
    }
    const float own = share_ahead(windows, r, 1) > 0 ? 1 : 0;
    CDIB_SIMD
    for (int c = begin; c < end; ++c) {
      float lead = own * x(r, c);
      for (int i = 0; i < most_rows_ahead; ++i) lead -= shares[i] * others[i][c];
      to.put(x.index(r, c), lead);
    }
  }
};

/// A window's last row, which nothing follows, gets zeros.
template <class Pass>
nn::Tensor<Pass> leads_over_next(const nn::Tensor<Pass>& x, const Windows& windows) {
  require_shape("looking ahead", x, windows.rows(), x.cols);
  const Matrix out = take_matrix(x.pass->device(), x.rows, x.cols);
  for_each_stretch(x.pass->device(), x.rows, x.cols, LeadOverNext{windows, x.view(), 1, {out.data}});
  return x.pass->result(out, [x, windows](auto& tape, Matrix gradient) {
    if (const Gradient to = tape.gradient(x); to.data != nullptr)
      for_each_stretch(tape.device(), x.rows, x.cols, LeadOverNext{windows, gradient, -1, to});
  });
}

}  // namespace cdib::detail
