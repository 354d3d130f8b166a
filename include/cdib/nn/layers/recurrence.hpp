#pragma once

#include <cmath>

#include "cdib/backend/gru_cell.hpp"
#include "cdib/nn/layers/linear.hpp"

namespace cdib::nn {

/// A gated recurrent layer without biases, as PyTorch has it:  g <- (1 - z) m + z g
class GruLayer {
 public:
  GruLayer(const Builder& builder, int inputs, int width)
      : input_(builder.weight("input", inputs, 3 * width, xavier_uniform())),
        recurrent_(builder.weight("recurrent", width, 3 * width, xavier_uniform())) {}

  /// The state after each row.
  template <class Pass>
  Tensor<Pass> operator()(const Tensor<Pass>& x, const Windows& windows) const {
    detail::require_shape("a recurrent layer", x, windows.rows(), input_.rows);
    Pass& pass = *x.pass;
    const Tensor<Pass> inputs = product(x, pass[input_]);
    const Tensor<Pass> recurrent = pass[recurrent_];
    const auto like = [&](int cols) { return detail::take_matrix(pass.device(), x.rows, cols); };
    const detail::GruOp op{inputs.view(), recurrent.view(), windows, like(recurrent.rows), like(recurrent.cols)};
    const Matrix states = like(recurrent.rows);
    gru(pass.device(), op, states);
    return pass.result(states, [op, inputs, recurrent](auto& tape, Matrix gradient) {
      const Matrix to_recalled = detail::take_matrix(tape.device(), inputs.rows, inputs.cols);
      gru_backward(tape.device(), op, gradient, Matrix{tape.gradient(inputs).data, inputs.rows, inputs.cols},
                   to_recalled);
      linear_backward(tape.device(), detail::LinearOp{op.before, op.recurrent, {}, false, {}}, nullptr, to_recalled,
                      detail::LinearGradients{{}, {}, tape.gradient_sum(recurrent)});
    });
  }

 private:
  static Init xavier_uniform() {
    return [](Matrix weight, const Start& start) {
      uniform_within(std::sqrt(6.0 / (weight.rows + weight.cols)))(weight, start);
    };
  }

  Weight input_;
  Weight recurrent_;
};

}  // namespace cdib::nn
