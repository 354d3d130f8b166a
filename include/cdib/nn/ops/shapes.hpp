#pragma once

#include <cstddef>
#include "cdib/nn/ops/rows.hpp"

// Operations that arrange values anew.
namespace cdib::detail {

struct Transposed {
  ConstMatrix x;

  CDIB_SHARED float operator()(int r, int c) const { return x(c, r); }
};

/// Windows of one length that follow one another.
struct LayEvenWindows {
  int length;
  int *offsets, *last, *window_of, *position_of;

  CDIB_SHARED void operator()(int w, int position) const {
    window_of[w * length + position] = w;
    position_of[w * length + position] = position;
    if (position > 0) return;
    if (w == 0) offsets[0] = 0;
    offsets[w + 1] = (w + 1) * length;
    last[w] = (w + 1) * length - 1;
  }
};

template <class Device>
Windows even_windows(Device& device, int count, int length, int longest) {
  const auto integers = [&](int size) { return device.template take<int>(size); };
  const int rows = count * length;
  const LayEvenWindows laid{length, integers(count + 1), integers(count), integers(rows), integers(rows)};
  for_each(device, count, length, laid);
  return {count, longest, laid.offsets, {laid.last, count}, {laid.window_of, rows}, {laid.position_of, rows}};
}

}  // namespace cdib::detail

namespace cdib::nn {

/// The same values, in rows of another length.
template <class Pass>
Tensor<Pass> reshaped(const Tensor<Pass>& x, int rows, int cols) {
  if (x.view().size() != std::ptrdiff_t{rows} * cols) detail::refuse_shape("reshaping", x.view(), rows, cols);
  if (x.node < 0) return x.pass->constant({x.data, rows, cols});
  return x.pass->result({x.data, rows, cols}, [x](auto& tape, Matrix gradient) {
    detail::copy_rows(tape.device(), gradient, tape.gradient(x));
  });
}

template <class Pass>
Tensor<Pass> transposed(const Tensor<Pass>& x) {
  return x.pass->result(
      tabulated(*x.pass, x.cols, x.rows, detail::Transposed{x.view()}).view(),
      [x](auto& tape, Matrix gradient) { detail::put_gradient(tape, x, detail::Transposed{gradient}); });
}

/// One row, `count` times over.
template <class Pass>
Tensor<Pass> repeated(const Tensor<Pass>& row, int count) {
  int* zeros = row.pass->device().template take<int>(count);
  row.pass->device().zero(zeros, count);
  return gather(row, {zeros, count});
}

/// The same values, through which no gradient flows.
template <class Pass>
Tensor<Pass> detached(const Tensor<Pass>& x) {
  return x.pass->constant(x.view());
}

/// The same in training, for a value that depends on weights. `check_variant` then holds it fixed as well.
template <class Tape>
Tensor<Tape> stop_gradient(const Tensor<Tape>& x) {
  return x.pass->stop_gradient(x);
}

}  // namespace cdib::nn

namespace cdib::nn {
using detail::even_windows;
}  // namespace cdib::nn
