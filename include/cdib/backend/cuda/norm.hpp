#pragma once

#include "cdib/backend/cuda/late_sums.hpp"

namespace cdib::detail::cuda {

inline void norm(Device& device, const NormOp& op, Matrix out, float* moments) {
  run_stage(device, NormForward{op, out, moments});
}

inline void norm_backward(Device& device, const NormOp& op, const float* moments, ConstMatrix out_gradient,
                          const NormGradients& to) {
  const int width = out_gradient.cols;
  const StripSums sums(device, out_gradient.rows, 2 * width);
  run_stage(device, NormBackward{op, moments, out_gradient.data, to.input, to.branch, sums});
  put_sum(device, sums.of_columns(0, width), {to.gain, true});
  put_sum(device, sums.of_columns(width, width), {to.bias, true});
}

}  // namespace cdib::detail::cuda
