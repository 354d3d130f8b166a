#pragma once

#include "cdib/nn/ops/shapes.hpp"

// A row of n complex numbers is their real parts, and then their imaginary parts.
namespace cdib::detail {

struct RecurForward {
  Windows windows;
  ConstMatrix inputs, factors;
  Matrix states;

  CDIB_SHARED void operator()(int w, int first, int end) const {
    const int n = states.cols / 2, start = windows.offsets[w];
    const float* factor = factors.row(w);
    for (int c = first; c < end; ++c) {
      states(start, c) = inputs(start, c);
      states(start, n + c) = inputs(start, n + c);
    }
    for (int r = start + 1; r < windows.offsets[w + 1]; ++r) {
      const float *before = states.row(r - 1), *input = inputs.row(r);
      float* state = states.row(r);
      CDIB_SIMD
      for (int c = first; c < end; ++c) {
        state[c] = input[c] + factor[c] * before[c] - factor[n + c] * before[n + c];
        state[n + c] = input[n + c] + factor[c] * before[n + c] + factor[n + c] * before[c];
      }
    }
  }
};

/// Turns the states' gradient into the inputs', in place, by the same recurrence backwards with conjugate factors.
struct RecurBackward {
  Windows windows;
  ConstMatrix factors, states;
  Matrix gradient, to_factors;

  CDIB_SHARED void operator()(int w, int first, int end) const {
    const int n = states.cols / 2;
    const float* factor = factors.row(w);
    float* to_factor = to_factors.row(w);
    for (int r = windows.offsets[w + 1] - 1; r > windows.offsets[w]; --r) {
      const float *before = states.row(r - 1), *above = gradient.row(r);
      float* to_before = gradient.row(r - 1);
      CDIB_SIMD
      for (int c = first; c < end; ++c) {
        to_factor[c] += above[c] * before[c] + above[n + c] * before[n + c];
        to_factor[n + c] += above[n + c] * before[c] - above[c] * before[n + c];
        to_before[c] += factor[c] * above[c] + factor[n + c] * above[n + c];
        to_before[n + c] += factor[c] * above[n + c] - factor[n + c] * above[c];
      }
    }
  }
};

}  // namespace cdib::detail

namespace cdib::nn {

/// h_t = factor h_{t-1} + inputs_t along each window, element by element, in complex numbers. The factor is one row.
template <class Pass>
Tensor<Pass> linear_recurrence(const Tensor<Pass>& inputs, const Tensor<Pass>& factor, const Windows& windows) {
  detail::require_shape("a linear recurrence", inputs, windows.rows(), factor.cols);
  detail::require_shape("a linear recurrence's factor", factor, 1, factor.cols / 2 * 2);
  Pass& pass = *inputs.pass;
  const Tensor<Pass> factors = repeated(factor, windows.count);  // so that no two windows add to one gradient
  const Matrix states = detail::take_matrix(pass.device(), inputs.rows, inputs.cols);
  for_each_stretch(pass.device(), windows.count, states.cols / 2,
                   detail::RecurForward{windows, inputs.view(), factors.view(), states});
  return pass.result(states, [inputs, factors, windows, states](auto& tape, Matrix gradient) {
    const Matrix to_factors{tape.gradient_sum(factors), factors.rows, factors.cols};
    for_each_stretch(tape.device(), windows.count, states.cols / 2,
                     detail::RecurBackward{windows, factors.view(), states, gradient, to_factors});
    detail::copy_rows(tape.device(), gradient, tape.gradient(inputs));
  });
}

}  // namespace cdib::nn
