#pragma once

#include "cdib/nn/autograd/tensor.hpp"
#include "cdib/nn/builder.hpp"

namespace cdib::detail {

template <class Device>
ConstMatrix zero_row(Device& device, int cols) {
  const Matrix row = take_matrix(device, 1, cols);
  device.zero(row.data, cols);
  return row;
}

}  // namespace cdib::detail

namespace cdib::nn {

/// What follows a matmul, within the same kernel.
struct Activation {
  bool gelu = false;
  float dropout = 0;  // after the GELU
};

inline Activation gelu(float dropout = 0) { return {true, dropout}; }

/// activation(x weight + addend). The addend has one row, or as many as x.
template <class Pass>
Tensor<Pass> affine(const Tensor<Pass>& x, const Tensor<Pass>& weight, const Tensor<Pass>& addend,
                    Activation activation) {
  detail::require_shape("a linear layer's input", x, x.rows, weight.rows);
  detail::require_shape("a linear layer's addend", addend, addend.rows == 1 ? 1 : x.rows, weight.cols);
  Pass& pass = *x.pass;
  const detail::LinearOp op{x.view(), weight.view(), addend.view(), activation.gelu, pass.dropout(activation.dropout)};
  const Matrix out = detail::take_matrix(pass.device(), x.rows, weight.cols);
  float* derivatives = op.gelu ? pass.for_backward(out.size()) : nullptr;
  linear(pass.device(), op, out, derivatives);
  return pass.result(out, [op, derivatives, x, weight, addend](auto& tape, Matrix gradient) {
    linear_backward(tape.device(), op, derivatives, gradient,
                    {tape.gradient(addend), tape.gradient(x), tape.gradient_sum(weight)});
  });
}

template <class Pass>
Tensor<Pass> matmul(const Tensor<Pass>& x, const Tensor<Pass>& y) {
  detail::require_shape("nn::matmul", y, x.cols, y.cols);
  return affine(x, y, x.pass->constant(detail::zero_row(x.pass->device(), y.cols)), {});
}

/// Another name for `matmul`.
template <class Pass>
Tensor<Pass> product(const Tensor<Pass>& x, const Tensor<Pass>& y) {
  return matmul(x, y);
}

class Linear {
 public:
  Linear(const Builder& builder, int inputs, int outputs, Activation activation = {})
      : weight_(builder.weight("weight", inputs, outputs)),
        bias_(builder.weight("bias", 1, outputs, filled_with(0))),
        activation_(activation) {}

  template <class Pass>
  Tensor<Pass> operator()(const Tensor<Pass>& x) const {
    return affine(x, (*x.pass)[weight_], (*x.pass)[bias_], activation_);
  }

  /// The same, with no gradient for the weights.
  template <class Tape>
  Tensor<Tape> frozen(const Tensor<Tape>& x) const {
    Tape& tape = *x.pass;
    const Tensor<Tape> weight = tape.stop_gradient(tape[weight_]);
    return affine(x, weight, tape.stop_gradient(tape[bias_]), activation_);
  }

 private:
  friend class Attention;

  Weight weight_;
  Weight bias_;
  Activation activation_;
};

/// A linear layer over joined inputs is a sum of one for each. This is a further part of such a sum, so that nothing
/// is copied side by side, and an input that many rows share is multiplied once.
class LinearPart {
 public:
  LinearPart(const Builder& builder, int inputs, int outputs, Activation activation = {})
      : weight_(builder.weight("weight", inputs, outputs)), activation_(activation) {}

  template <class Pass>
  Tensor<Pass> operator()(const Tensor<Pass>& x, const Tensor<Pass>& other_parts) const {
    return affine(x, (*x.pass)[weight_], other_parts, activation_);
  }

 private:
  Weight weight_;
  Activation activation_;
};

/// Linear, GELU, dropout, linear.
class Mlp {
 public:
  Mlp(const Builder& builder, int inputs, int hidden, int outputs, float dropout = 0)
      : up_(builder / "up", inputs, hidden, gelu(dropout)), down_(builder / "down", hidden, outputs) {}

  template <class Pass>
  Tensor<Pass> operator()(const Tensor<Pass>& x) const {
    return down_(up_(x));
  }

 private:
  Linear up_;
  Linear down_;
};

}  // namespace cdib::nn
