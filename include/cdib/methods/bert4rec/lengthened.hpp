#pragma once

#include "cdib/nn/ops/rows.hpp"

namespace cdib::detail {

/// Lays out windows that are each one row longer. Rows behind a cropped window's end repeat its new one.
struct LayLongerWindows {
  Windows from;
  int *offsets, *last, *window_of, *position_of, *sources, *next;

  CDIB_SHARED void operator()(int w, int position) const {
    if (position > from.length(w)) return;
    const int old = from.offsets[w] + position, row = old + w;
    window_of[row] = w;
    position_of[row] = position;
    sources[row] = old <= from.last[w] ? old : from.rows() + w;
    if (position > 0) {
      next[old - 1] = row;
      return;
    }
    if (w == 0) offsets[0] = 0;
    offsets[w + 1] = from.offsets[w + 1] + w + 1;
    last[w] = from.last[w] + w + 1;
  }
};

}  // namespace cdib::detail

namespace cdib::nn {

template <class Pass>
struct Lengthened {
  Tensor<Pass> rows;
  Windows windows;
  Indices next;  // for each of the former rows, the new one that follows it
};

/// Each window of x, and then its row of `endings`.
template <class Pass>
Lengthened<Pass> lengthened(const Tensor<Pass>& x, const Windows& windows, const Tensor<Pass>& endings) {
  detail::require_shape("lengthening", x, windows.rows(), endings.cols);
  detail::require_shape("lengthening", endings, windows.count, x.cols);
  const auto integers = [&](int size) { return x.pass->device().template take<int>(size); };
  const int count = windows.count, rows = x.rows + count, longest = windows.longest + 1;
  const detail::LayLongerWindows laid{windows,        integers(count + 1), integers(count), integers(rows),
                                      integers(rows), integers(rows),      integers(x.rows)};
  for_each(x.pass->device(), count, longest, laid);
  return {gather(stack(x, endings), {laid.sources, rows}),
          {count, longest, laid.offsets, {laid.last, count}, {laid.window_of, rows}, {laid.position_of, rows}},
          {laid.next, x.rows}};
}

}  // namespace cdib::nn
