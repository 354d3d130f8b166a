#pragma once

#include "cdib/nn/autograd/map.hpp"
#include "cdib/nn/autograd/tensor.hpp"
#include "cdib/nn/ops/rows.hpp"

// Sums and means along each window.
namespace cdib::detail {

struct DivideByLength {
  Windows windows;
  Matrix sums;

  CDIB_SHARED void operator()(int w, int c) const { sums(w, c) /= static_cast<float>(windows.length(w)); }
};

struct PoolGradient {
  Windows windows;
  bool averages;
  Matrix gradient;

  CDIB_SHARED float operator()(int r, int c) const {
    const int w = windows.window_of[r];
    return gradient(w, c) / static_cast<float>(averages ? windows.length(w) : 1);
  }
};

/// Calls `put(i, the sum of term(0) to term(i))` for each i below `count`. A GPU's thread has one column, and would
/// wait for every load in turn if that followed a store.
template <class Term, class Put>
CDIB_SHARED void running_sums(int count, const Term& term, const Put& put) {
  constexpr int at_once = 16;
  float total = 0;
  for (int first = 0; first < count; first += at_once) {
    float terms[at_once];
    CDIB_UNROLL
    for (int i = 0; i < at_once; ++i) terms[i] = first + i < count ? term(first + i) : 0;
    CDIB_UNROLL
    for (int i = 0; i < at_once; ++i) {
      if (first + i < count) put(first + i, total += terms[i]);
    }
  }
}

struct RunningMean {
  Windows windows;
  ConstMatrix x;
  Matrix out;

  CDIB_SHARED void operator()(int w, int begin, int end) const {
    const int first = windows.offsets[w], last = windows.offsets[w + 1] - 1;
    if (end - begin == 1) {
      return running_sums(
          last - first + 1, [&](int i) { return x(first + i, begin); },
          [&](int i, float total) { out(first + i, begin) = total / static_cast<float>(i + 1); });
    }
    for (int c = begin; c < end; ++c) out(last, c) = 0;  // the running total, until its own turn
    for (int r = first; r <= last; ++r) {
      const auto count = static_cast<float>(r - first + 1);
      CDIB_SIMD
      for (int c = begin; c < end; ++c) {
        const float total = out(last, c) += x(r, c);
        out(r, c) = total / count;
      }
    }
  }
};

struct RunningMeanBackward {
  Windows windows;
  Matrix gradient;  // becomes that of x

  CDIB_SHARED void operator()(int w, int begin, int end) const {
    const int first = windows.offsets[w], last = windows.offsets[w + 1] - 1;
    if (end - begin == 1) {
      return running_sums(
          last - first + 1, [&](int i) { return gradient(last - i, begin) / static_cast<float>(last - i - first + 1); },
          [&](int i, float total) { gradient(last - i, begin) = total; });
    }
    for (int r = last; r >= first; --r) {
      const auto count = static_cast<float>(r - first + 1);
      const float* later = gradient.row(r < last ? r + 1 : r);  // by now the total from there on
      CDIB_SIMD
      for (int c = begin; c < end; ++c) {
        gradient(r, c) = math::select(r < last, later[c], 0) + gradient(r, c) / count;
      }
    }
  }
};

template <class Pass>
nn::Tensor<Pass> pool(const nn::Tensor<Pass>& x, const Windows& windows, bool averages) {
  require_shape("pooling", x, windows.rows(), x.cols);
  Pass& pass = *x.pass;
  const Matrix out = take_matrix(pass.device(), windows.count, x.cols);
  sum_segments(pass.device(), Segments{windows.count, windows.offsets}, x.view(), Gradient{out.data});
  if (averages) for_each(pass.device(), out.rows, out.cols, DivideByLength{windows, out});
  return pass.result(out, [x, windows, averages](auto& tape, Matrix gradient) {
    put_gradient(tape, x, PoolGradient{windows, averages, gradient});
  });
}

}  // namespace cdib::detail

namespace cdib::nn {

/// One row for each window. It depends on all of the window's positions, so it is not causal.
template <class Pass>
Tensor<Pass> window_sums(const Tensor<Pass>& x, const Windows& windows) {
  return detail::pool(x, windows, false);
}

template <class Pass>
Tensor<Pass> window_means(const Tensor<Pass>& x, const Windows& windows) {
  return detail::pool(x, windows, true);
}

/// At each position, the mean of the window up to and including it.
template <class Pass>
Tensor<Pass> running_means(const Tensor<Pass>& x, const Windows& windows) {
  detail::require_shape("running_means", x, windows.rows(), x.cols);
  Pass& pass = *x.pass;
  const Matrix out = detail::take_matrix(pass.device(), x.rows, x.cols);
  for_each_stretch(pass.device(), windows.count, x.cols, detail::RunningMean{windows, x.view(), out});
  return pass.result(out, [x, windows](auto& tape, Matrix gradient) {
    const detail::Gradient to = tape.gradient(x);
    if (to.data == nullptr) return;
    for_each_stretch(tape.device(), windows.count, x.cols, detail::RunningMeanBackward{windows, gradient});
    detail::copy_rows(tape.device(), gradient, to);
  });
}

}  // namespace cdib::nn
