#pragma once

#include <algorithm>

#include "cdib/backend/cuda/late_sums.hpp"
#include "cdib/backend/cuda/matmul.hpp"

// A small layer is a stage or one kernel. A large one has cuBLAS's matmuls, and kernels around them.
namespace cdib::detail::cuda {

inline bool is_small(const LinearOp& op) {
  constexpr int fewest_rows = 128;  // so that a vast weight is never small
  return op.weight.size() * std::max(op.input.rows, fewest_rows) <= Device::limits.small_layer;
}

/// Each block of a stage reads the whole weight.
inline bool is_stage(const Device& device, const LinearOp& op) {
  return is_small(op) && op.weight.size() <= 1 << 15 && fuses(device, std::max(op.weight.rows, op.weight.cols));
}

inline void linear(Device& device, const LinearOp& op, Matrix out, float* derivatives) {
  const Activate activate{op, out, derivatives};
  if (is_stage(device, op)) return chain(device, LinearForward{activate, device.tf32()});
  if (is_small(op)) return multiply_small<true, false>(device, op.input, op.weight, activate);
  multiply(device, {op.input}, {op.weight}, {out.data});
  for_each(device, out.rows, out.cols, activate);
}

inline void linear_backward(Device& device, const LinearOp& op, const float* derivatives, Matrix out_gradient,
                            const LinearGradients& to) {
  const bool has_bias = to.addend.data != nullptr && op.addend.rows < op.input.rows;
  Deactivate deactivate{out_gradient, op.gelu ? derivatives : nullptr, out_gradient, has_bias ? Gradient{} : to.addend};
  if (is_stage(device, op)) {
    deactivate.result.data = device.take<float>(out_gradient.size());  // since the caller will reuse its own
    const StripSums sums = has_bias ? StripSums(device, out_gradient.rows, out_gradient.cols) : StripSums();
    chain(device, LinearBackward{deactivate, sums, op.weight, to.input, device.tf32()});
    if (has_bias) put_sum(device, sums.of_columns(0, out_gradient.cols), to.addend);
    return add_product(device, op.input, deactivate.result, to.weight);
  }
  if (op.gelu || deactivate.addend.data != nullptr) for_each(device, out_gradient.rows, out_gradient.cols, deactivate);
  if (has_bias) sum_columns(device, out_gradient, to.addend);
  if (to.input.data != nullptr) multiply(device, {out_gradient}, transposed(op.weight), to.input);
  multiply(device, transposed(op.input), {out_gradient}, {to.weight, true});
}

}  // namespace cdib::detail::cuda
