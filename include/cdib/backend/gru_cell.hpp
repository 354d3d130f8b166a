#pragma once

#include "cdib/backend/operations.hpp"

namespace cdib::detail {

/// gru(device, op, Matrix states): each row's state, from a state of zeros at its window's start.
/// gru_backward(device, op, ConstMatrix out_gradient, Matrix to_inputs, Matrix to_recalled) overwrites both.
/// The three parts of a row of `inputs` or `recalled` are those of the reset gate, the update gate and the candidate.
struct GruOp {
  ConstMatrix inputs;
  ConstMatrix recurrent;
  Windows windows;
  Matrix before;    // left by the forward pass: the state that each row starts from,
  Matrix recalled;  // and that times `recurrent`

  /// r = sigmoid(Wr x + Ur g),  z = sigmoid(Wz x + Uz g),  m = tanh(Wm x + r Um g)
  struct Gates {
    float reset, update, candidate;
  };

  CDIB_SHARED int width() const { return before.cols; }

  CDIB_SHARED Gates gates(int row, int c) const {
    const float* x = inputs.row(row) + c;
    const float* g = recalled.row(row) + c;
    const int part = width();
    const float reset = math::sigmoid(x[0] + g[0]);
    return {reset, math::sigmoid(x[part] + g[part]), 2 * math::sigmoid(2 * (x[2 * part] + reset * g[2 * part])) - 1};
  }

  CDIB_SHARED float state(int row, int c) const {
    const Gates gate = gates(row, c);
    return (1 - gate.update) * gate.candidate + gate.update * before(row, c);
  }

  /// Takes a state's gradient back through the gates, and returns the part that goes straight to the state before.
  CDIB_SHARED float backward(int row, int c, float gradient, Matrix to_inputs, Matrix to_recalled) const {
    const Gates gate = gates(row, c);
    const int part = width();
    const float to_candidate = gradient * (1 - gate.update) * (1 - gate.candidate * gate.candidate);
    const float to_update = gradient * (before(row, c) - gate.candidate) * gate.update * (1 - gate.update);
    const float to_reset = to_candidate * recalled(row, 2 * part + c) * gate.reset * (1 - gate.reset);
    to_inputs(row, c) = to_recalled(row, c) = to_reset;
    to_inputs(row, part + c) = to_recalled(row, part + c) = to_update;
    to_inputs(row, 2 * part + c) = to_candidate;
    to_recalled(row, 2 * part + c) = to_candidate * gate.reset;
    return gradient * gate.update;
  }
};

}  // namespace cdib::detail
