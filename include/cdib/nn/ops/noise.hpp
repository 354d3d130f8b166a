#pragma once

#include "cdib/core/random.hpp"
#include "cdib/nn/autograd/map.hpp"
#include "cdib/nn/autograd/tensor.hpp"
#include "cdib/nn/ops/rows.hpp"

// The random operations of training.
namespace cdib::detail {

struct DrawNormals {
  Draws draws;
  Matrix out;

  CDIB_SHARED void operator()(int r, int c) const { out(r, c) = draws.row(r).normal(c); }
};

struct DrawForWindows {
  Draws draws;
  Indices window_of;
  int least, end;
  int* out;

  CDIB_SHARED void operator()(int r, int /*c*/) const {
    out[r] = least + draws.row(window_of[r]).below(0, end - least);
  }
};

struct Dropped {
  Dropout dropout;
  ConstMatrix x;

  CDIB_SHARED float operator()(int r, int c) const { return x(r, c) * dropout.row(r)(c); }
  Combination combination() const { return {{{1, Factor::of(x)}}, dropout}; }
};

}  // namespace cdib::detail

namespace cdib::nn {

/// Standard normal draws.
template <class Pass>
Tensor<Pass> noise_like(const Tensor<Pass>& x) {
  Pass& pass = *x.pass;
  const Matrix out = detail::take_matrix(pass.device(), x.rows, x.cols);
  for_each(pass.device(), out.rows, out.cols, detail::DrawNormals{pass.draws(), out});
  return pass.constant(out);
}

/// A number from [least, end) for each row, the same throughout a window.
template <class Pass>
Indices draw_for_windows(Pass& pass, const Windows& windows, int least, int end) {
  int* out = pass.device().template take<int>(windows.rows());
  for_each(pass.device(), windows.rows(), 1, detail::DrawForWindows{pass.draws(), windows.window_of, least, end, out});
  return {out, windows.rows()};
}

template <class Pass>
Tensor<Pass> dropout(const Tensor<Pass>& x, float rate) {
  Pass& pass = *x.pass;
  const detail::Dropout mask = pass.dropout(rate);
  if (!mask.active()) return x;
  return pass.result(tabulated(pass, x.rows, x.cols, detail::Dropped{mask, x.view()}).view(),
                     [x, mask](auto& tape, Matrix gradient) {
                       detail::put_gradient(tape, x, detail::Dropped{mask, gradient});
                     });
}

}  // namespace cdib::nn
