#pragma once

#include <algorithm>
#include <cmath>

#include "cdib/backend/cuda/loops.hpp"
#include "cdib/backend/cuda/matmul.hpp"

namespace cdib::detail::cuda {

/// A block turns one row of dot products into the gradient of its logits, in place, and writes its loss.
struct SoftmaxRow {
  static constexpr int most_threads = 1024;
  using Shared = OverBlock<float>;

  CrossEntropyOp op;
  int first_row;
  Matrix tile;
  float* losses;
  float* seen_sums;  // optional: each row's part in the seen bias's gradient

  __device__ void operator()(Shared& over_block) const {
    const int row = first_row + block_x();
    float* values = tile.row(block_x());
    const Indices seen = op.seen_bias != nullptr ? op.seen.of(row) : Indices{};
    add_to(values, seen, [&](int /*item*/) { return *op.seen_bias; });
    add_to(values, op.unbiased.of(row), [&](int item) { return -op.item_bias[item]; });

    const auto logit = [&](int item) { return values[item] + (op.item_bias != nullptr ? op.item_bias[item] : 0); };
    float top = -INFINITY;
    for (int item = thread(); item < tile.cols; item += threads()) top = fmaxf(top, logit(item));
    top = over_block(Max{}, top);
    const int target = op.targets[row];
    const float target_logit = logit(target);
    float total = 0;
    for (int item = thread(); item < tile.cols; item += threads()) total += math::exp_negative(logit(item) - top);
    total = over_block(Sum{}, total);
    if (thread() == 0) losses[row] = top - target_logit + logf(total);

    const float weight = op.scale * op.weights[row];
    const float factor = weight / total;
    for (int item = thread(); item < tile.cols; item += threads()) {
      values[item] = factor * math::exp_negative(logit(item) - top) - (item == target ? weight : 0);
    }
    if (seen_sums == nullptr) return;

    __syncthreads();
    float sum = 0;
    for (int i = thread(); i < seen.count; i += threads()) sum += is_item(seen[i]) ? values[seen[i]] : 0;
    sum = over_block(Sum{}, sum);
    if (thread() == 0) seen_sums[row] = sum;
  }

  /// All of the block calls this.
  template <class Amount>
  __device__ void add_to(float* values, Indices items, const Amount& amount) const {
    for (int i = thread(); i < items.count; i += threads()) {
      if (is_item(items[i])) values[items[i]] += amount(items[i]);
    }
    __syncthreads();
  }

  __device__ bool is_item(int item) const { return item >= 0 && item < tile.cols; }
};

/// The states go through in tiles. Each tile's logits are made, turned into their gradient and used up.
inline void cross_entropy(Device& device, const CrossEntropyOp& op, float* losses, const CrossEntropyGradients& to) {
  const int rows = op.states.rows;
  const Matrix scratch = take_score_tile(device, rows, op.table.rows);
  float* seen_sums = to.seen_bias != nullptr ? device.take<float>(rows) : nullptr;
  for (int first = 0; first < rows; first += scratch.rows) {
    const Matrix tile{scratch.data, std::min(scratch.rows, rows - first), scratch.cols};
    const ConstMatrix states{op.states.row(first), tile.rows, op.states.cols};
    multiply(device, {states}, transposed(op.table), {tile.data});
    launch(device, dim3(tile.rows), SoftmaxRow{op, first, tile, losses, seen_sums}, threads_for(tile.cols));
    if (op.scale == 0) continue;
    multiply(device, {tile}, {op.table}, {to.states.data + op.states.index(first, 0), to.states.adds});
    multiply(device, transposed(tile), {states}, {to.table, true});
  }
  if (op.scale == 0 && !to.states.adds) device.zero(to.states.data, op.states.size());
  if (seen_sums != nullptr) sum_rows(device, 1, rows, ElementOf{{seen_sums, 1, rows}}, PutRow{{to.seen_bias, true}});
}

}  // namespace cdib::detail::cuda
