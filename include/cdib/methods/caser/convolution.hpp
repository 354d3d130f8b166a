#pragma once

#include "cdib/nn/autograd/map.hpp"
#include "cdib/nn/layers/linear.hpp"

namespace cdib::detail {

/// Column j * filters + f of a row of `taps` is what the row adds to filter f as the j-th under it.
struct SlideFilters {
  Windows windows;
  int height;
  ConstMatrix taps;
  Matrix out;
  int* best_offsets;

  CDIB_SHARED void operator()(int w, int f) const {
    const int first = windows.offsets[w];
    const int length = windows.length(w);
    // The first offset past the window stands for all that see only padding.
    for (int offset = 0; offset <= length && offset + height <= windows.longest; ++offset) {
      float sum = 0;
      for (int j = 0; j < height && offset + j < length; ++j) sum += taps(first + offset + j, j * out.cols + f);
      if (offset > 0 && sum <= out(w, f)) continue;
      out(w, f) = sum;
      best_offsets[out.index(w, f)] = offset;
    }
  }
};

struct SlideFiltersBackward {
  Windows windows;
  int height;
  ConstMatrix gradient;
  const int* best_offsets;
  Matrix to_taps;

  CDIB_SHARED void operator()(int w, int f) const {
    const int offset = best_offsets[gradient.index(w, f)];
    for (int j = 0; j < height && offset + j < windows.length(w); ++j)
      to_taps(windows.offsets[w] + offset + j, j * gradient.cols + f) += gradient(w, f);
  }
};

}  // namespace cdib::detail

namespace cdib::nn {

/// Slides filters of `height` rows down each window, which is padded with zeros to `windows.longest`, and keeps each
/// one's largest response. A filter's rows lie side by side in `filters`, so that they are all one matmul.
template <class Pass>
Tensor<Pass> largest_responses(const Tensor<Pass>& x, const Windows& windows, const Tensor<Pass>& filters, int height) {
  detail::require_shape("a convolution", x, windows.rows(), filters.rows);
  Pass& pass = *x.pass;
  const Tensor<Pass> taps = product(x, filters);
  const Matrix out = detail::take_matrix(pass.device(), windows.count, filters.cols / height);
  int* offsets = pass.device().template take<int>(out.size());
  for_each(pass.device(), out.rows, out.cols, detail::SlideFilters{windows, height, taps.view(), out, offsets});
  return pass.result(out, [taps, windows, height, offsets](auto& tape, Matrix gradient) {
    const Matrix to_taps{tape.gradient_sum(taps), taps.rows, taps.cols};
    for_each(tape.device(), gradient.rows, gradient.cols,
             detail::SlideFiltersBackward{windows, height, gradient, offsets, to_taps});
  });
}

}  // namespace cdib::nn
