#pragma once

#include "cdib/nn/autograd/tensor.hpp"
#include "cdib/nn/builder.hpp"

namespace cdib::nn {

/// Layer normalisation, fused with the dropout and the residual sum around it.
class LayerNorm {
 public:
  LayerNorm(const Builder& builder, float dropout)
      : gain_(builder.weight("weight", 1, builder.width(), filled_with(1))),
        bias_(builder.weight("bias", 1, builder.width(), filled_with(0))),
        dropout_(dropout) {}

  /// drop(LN(x))
  template <class Pass>
  Tensor<Pass> operator()(const Tensor<Pass>& x) const {
    return apply(x, {}, {}, x.pass->dropout(dropout_));
  }

  /// LN(x + drop(branch))
  template <class Pass>
  Tensor<Pass> operator()(const Tensor<Pass>& x, const Tensor<Pass>& branch) const {
    detail::require_shape("a residual branch", branch, x.rows, x.cols);
    return apply(x, branch, x.pass->dropout(dropout_), {});
  }

 private:
  template <class Pass>
  Tensor<Pass> apply(const Tensor<Pass>& x, const Tensor<Pass>& branch, detail::Dropout before,
                     detail::Dropout after) const {
    detail::require_shape("a layer norm", x, x.rows, gain_.cols);
    Pass& pass = *x.pass;
    const Tensor<Pass> gain = pass[gain_];
    const Tensor<Pass> bias = pass[bias_];
    const detail::NormOp op{x.view(), branch.data, gain.data, bias.data, before, after};
    const Matrix out = detail::take_matrix(pass.device(), x.rows, x.cols);
    float* moments = pass.for_backward(2 * x.rows);
    norm(pass.device(), op, out, moments);
    return pass.result(out, [op, moments, x, branch, gain, bias](auto& tape, Matrix gradient) {
      norm_backward(tape.device(), op, moments, gradient,
                    {tape.gradient(x), tape.gradient(branch), tape.gradient_sum(gain), tape.gradient_sum(bias)});
    });
  }

  Weight gain_;
  Weight bias_;
  float dropout_;
};

}  // namespace cdib::nn
