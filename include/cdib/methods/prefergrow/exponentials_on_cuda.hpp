#pragma once

#include <algorithm>

#include "cdib/backend/cuda/loops.hpp"
#include "cdib/backend/cuda/matmul.hpp"
#include "cdib/methods/prefergrow/exponentials.hpp"

namespace cdib::detail::cuda {

/// Gives a score's term, and leaves its gradient in its place.
struct TakeExponential {
  Matrix tile;
  ExponentialsOp op;
  int first;  // the tile's first row

  CDIB_SHARED float operator()(int r, int item) const {
    const float term = ExponentialsOp::term(tile(r, item) + op.offset(item), item == op.skipped[first + r]);
    tile(r, item) = op.weights[first + r] * term;
    return term;
  }
};

struct OfColumn {
  ConstMatrix tile;

  CDIB_SHARED float operator()(int item, int r) const { return tile(r, item); }
};

inline void sum_exponentials(Device& device, const ExponentialsOp& op, float* sums, const ExponentialsGradients& to) {
  const Matrix scratch = take_score_tile(device, op.states.rows, op.table.rows);
  for (int first = 0; first < op.states.rows; first += scratch.rows) {
    const Matrix tile{scratch.data, std::min(scratch.rows, op.states.rows - first), scratch.cols};
    const ConstMatrix states{op.states.row(first), tile.rows, op.states.cols};
    multiply(device, {states}, transposed(op.table), {tile.data});
    sum_rows(device, tile.rows, tile.cols, TakeExponential{tile, op, first}, PutRow{{sums + first}});
    multiply(device, {tile}, {op.table}, {to.states.data + op.states.index(first, 0), to.states.adds});
    multiply(device, transposed(tile), {states}, {to.table, true});
    if (to.offsets != nullptr) sum_rows(device, tile.cols, tile.rows, OfColumn{tile}, PutRow{{to.offsets, true}});
  }
}

}  // namespace cdib::detail::cuda
