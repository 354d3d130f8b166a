#pragma once

#include <algorithm>

#include "cdib/nn/layers/linear.hpp"
#include "cdib/nn/ops/shapes.hpp"

namespace cdib::detail {

/// For a loss over all of a row's scores, states . table. A few rows at a time, `differentiate(first_row, scores)`
/// turns the scores into their gradient, in place, which then goes on the tape.
template <class Tape, class Differentiate>
void differentiate_scores(const nn::Tensor<Tape>& states, const nn::Tensor<Tape>& table,
                          const Differentiate& differentiate) {
  constexpr int tile_size = 1 << 22;
  Tape& tape = *states.pass;
  const nn::Tensor<Tape> columns = nn::transposed(table);
  const ConstMatrix no_bias = zero_row(tape.device(), table.rows);
  const Matrix tile = take_matrix(tape.device(), std::clamp(tile_size / table.rows, 1, states.rows), table.rows);
  const Matrix to_states{tape.gradient_sum(states), states.rows, states.cols};
  for (int first = 0; first < states.rows; first += tile.rows) {
    const Matrix scores{tile.data, std::min(tile.rows, states.rows - first), tile.cols};
    const LinearOp op{{states.view().row(first), scores.rows, states.cols}, columns.view(), no_bias, false, {}};
    linear(tape.device(), op, scores, nullptr);
    differentiate(first, scores);
    linear_backward(tape.device(), op, nullptr, scores,
                    LinearGradients{{}, {to_states.row(first), true}, tape.gradient_sum(columns)});
  }
}

}  // namespace cdib::detail
