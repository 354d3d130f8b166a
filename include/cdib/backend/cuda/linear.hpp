#pragma once

#include <cstddef>

#include "cdib/backend/cuda/loops.hpp"
#include "cdib/backend/cuda/product.hpp"

namespace cdib::detail::cuda {

struct Activate {
  LinearOp op;
  Matrix out;
  float* slopes;

  CDIB_SHARED void operator()(int r, int c) const {
    const float x = out(r, c) + op.addend(op.addend.rows == 1 ? 0 : r, c);
    if (!op.gelu) {
      out(r, c) = x;
      return;
    }
    const float keep = op.dropout.active() ? op.dropout.row(r)(c) : 1;
    const math::ValueAndSlope gelu = math::gelu(x);
    out(r, c) = gelu.value * keep;
    if (slopes != nullptr) slopes[out.index(r, c)] = gelu.slope * keep;
  }
};

inline void linear(Device& device, const LinearOp& op, Matrix out, float* slopes) {
  multiply(device, {op.input}, {op.weight}, {out.data});
  for_each(device, out.rows, out.cols, Activate{op, out, slopes});
}

/// Takes an element of the gradient back through the activation, in place, and hands it on to the addend.
struct Deactivate {
  Matrix gradient;
  const float* slopes;  // optional
  Gradient addend;      // optional

  CDIB_SHARED float operator()(int r, int c) const {
    const std::ptrdiff_t i = gradient.index(r, c);
    const float value = slopes != nullptr ? gradient.data[i] *= slopes[i] : gradient.data[i];
    if (addend.data != nullptr) addend.put(i, value);
    return value;
  }
};

inline void linear_backward(Device& device, const LinearOp& op, const float* slopes, Matrix out_gradient,
                            const LinearGradients& to) {
  if (!op.gelu) slopes = nullptr;
  if (op.addend.rows == 1 && to.addend.data != nullptr) {
    sum_columns(device, out_gradient.rows, out_gradient.cols, Deactivate{out_gradient, slopes, {}}, Put{to.addend});
  } else if (op.gelu || to.addend.data != nullptr) {
    for_each(device, out_gradient.rows, out_gradient.cols, Deactivate{out_gradient, slopes, to.addend});
  }
  if (to.input.data != nullptr) multiply(device, {out_gradient}, transposed(op.weight), to.input);
  multiply(device, transposed(op.input), {out_gradient}, {to.weight, true});
}

}  // namespace cdib::detail::cuda
