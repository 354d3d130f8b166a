#pragma once

#include "cdib/nn/ops/reductions.hpp"

namespace cdib::detail {

/// Counts the rows before each. That is quadratic, but a batch has a few hundred, and it suits both backends.
struct RankRows {
  const float* values;
  nn::RowWeights weights;
  int *ranks, *by_rank;

  CDIB_SHARED void operator()(int r, int /*c*/) const {
    int before = 0;
    for (int other = 0; other < weights.count; ++other) {
      const bool lower = values[other] < values[r] || (!(values[r] < values[other]) && other < r);
      before += weights[other] > 0 && lower ? 1 : 0;
    }
    ranks[r] = weights[r] > 0 ? before : 0;
    if (weights[r] > 0) by_rank[before] = r;
  }
};

struct FindExtremes {
  nn::RowWeights weights;
  const int* by_rank;
  int* extremes;

  CDIB_SHARED void operator()(int /*r*/, int /*c*/) const {
    int count = 0;
    for (int r = 0; r < weights.count; ++r) count += weights[r] > 0 ? 1 : 0;
    extremes[0] = by_rank[0];
    extremes[1] = by_rank[count - 1];
  }
};

/// The order of a column's rows, among those that have a weight.
struct RowOrder {
  Indices ranks;    // 0 for a row without a weight
  Indices by_rank;  // 0 past the last
  Indices lowest, highest;
};

template <class Pass>
RowOrder order_of(const nn::Tensor<Pass>& column, nn::RowWeights weights) {
  require_shape("an order of rows", column, weights.count, 1);
  auto& device = column.pass->device();
  int* ranks = device.template take<int>(column.rows);
  int* by_rank = device.template take<int>(column.rows);
  int* extremes = device.template take<int>(2);
  device.zero(by_rank, column.rows);
  for_each(device, column.rows, 1, RankRows{column.data, weights, ranks, by_rank});
  for_each(device, 1, 1, FindExtremes{weights, by_rank, extremes});
  return {{ranks, column.rows}, {by_rank, column.rows}, {extremes, 1}, {extremes + 1, 1}};
}

}  // namespace cdib::detail
