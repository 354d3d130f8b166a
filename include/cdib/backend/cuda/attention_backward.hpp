#pragma once

#include <cstddef>

#include "cdib/backend/cuda/attention.hpp"
#include "cdib/backend/cuda/late_sums.hpp"

// A logit's gradient is its weight times (the weight's gradient - the weighted mean of those gradients). One kernel
// finds each query's softmax and that mean, and the queries' gradient. A second then finds the keys' and values'.
namespace cdib::detail::cuda {

struct QuerySummary {
  RunningSoftmax softmax;
  float mean = 0;
};

struct AttentionBackward {
  AttentionOp op;
  const float* above;
  AttentionGradients to;
  MatrixView<QuerySummary> summaries;  // queries by heads
};

template <bool Tf32>
struct ToQueries : AttentionBackward {
  static constexpr int most_threads = tile_threads;
  using Shared = Tiles<Tf32>;

  Matrix distance_sums;  // optional: a row for each window and tile, laid out like the distance bias

  __device__ void operator()(Shared& tiles) const {
    float* sums = cleared_distance_sums();
    const Head head(op);
    const Span queries = head.queries(block_z());
    if (queries.count <= 0) return;

    const int last_tile = head.horizon(queries.position) / tile_size;
    QuerySummary summary[tile_share];
    Cells logits{};
    Cells to_weights{};
    for (int tile = 0; tile <= last_tile; ++tile) {
      logits = head.logits(tiles, queries, head.keys(tile));
      to_weights = weight_gradients(tiles, head, queries, head.keys(tile));
      CDIB_UNROLL
      for (int i = 0; i < tile_share; ++i) {
        if (tile_row(i) >= queries.count) continue;
        summary[i].mean *= summary[i].softmax.take(logits[i]);
        summary[i].mean += over_warp(Sum{}, summary[i].softmax.weight(logits[i]) * to_weights[i]);
        if (tile == last_tile && lane() == 0) summaries(queries.row + tile_row(i), Head::index()) = summary[i];
      }
    }

    // Backwards, since the last tile is still in registers.
    for (int tile = last_tile; tile >= 0; --tile) {
      const Span keys = head.keys(tile);
      if (tile != last_tile) {
        logits = head.logits(tiles, queries, keys);
        to_weights = weight_gradients(tiles, head, queries, keys);
      }
      Cells to_dots{};
      CDIB_UNROLL
      for (int i = 0; i < tile_share; ++i) {
        if (tile_row(i) >= queries.count) continue;
        to_dots[i] = head.scale() * summary[i].softmax.weight(logits[i]) * (to_weights[i] - summary[i].mean);
      }
      tiles.mix(to_dots, head.of_keys(op.keys_values.data, keys), head.of_queries(to.queries.data, queries),
                all_cells(to.queries.adds || tile != last_tile ? 1 : 0));
      if (sums != nullptr) add_diagonals(tiles, queries, keys, 1 / head.scale(), sums);
    }
  }

 private:
  __device__ float* cleared_distance_sums() const {
    if (distance_sums.data == nullptr) return nullptr;
    const int row = block_x() * static_cast<int>(gridDim.z) + block_z();
    float* sums = &distance_sums(row, Head::index() * op.distances());
    for (int distance = thread(); distance < op.distances(); distance += most_threads) sums[distance] = 0;
    return sums;
  }

  __device__ Cells weight_gradients(Shared& tiles, const Head& head, Span queries, Span keys) const {
    Cells cells = tiles.dots(head.of_queries(above, queries), head.of_values(op.keys_values.data, keys));
    const Keep keep = head.keep(keys.position + lane());
    CDIB_UNROLL
    for (int i = 0; i < tile_share; ++i) cells[i] *= keep(queries.position + tile_row(i));
    return cells;
  }

  /// Each diagonal of the tile that was just mixed is one distance.
  __device__ void add_diagonals(const Shared& tiles, Span queries, Span keys, float factor, float* sums) const {
    const int lead = thread() - (keys.count - 1);  // a query's row less its key's column
    const int distance = op.lookahead() + queries.position - keys.position + lead;
    if (lead < queries.count && distance >= 0) {
      float sum = 0;
      for (int q = max(0, lead); q < min(queries.count, keys.count + lead); ++q) sum += tiles.left[q][q - lead];
      sums[distance] += factor * sum;
    }
    __syncthreads();
  }
};

/// Its tiles have a row for each key, and a lane for each query.
template <bool Tf32>
struct ToKeysAndValues : AttentionBackward {
  static constexpr int most_threads = tile_threads;
  using Shared = Tiles<Tf32>;

  __device__ void operator()(Shared& tiles) const {
    const Head head(op);
    const Span keys = head.keys(block_z());
    if (keys.count <= 0) return;

    const int first_tile = op.last_only || !op.causal ? 0 : block_z();
    for (int tile = first_tile; head.queries(tile).count > 0; ++tile) {
      const Span queries = head.queries(tile);
      const Strip<const float> asked = head.of_queries(op.queries.data, queries);
      const Strip<const float> from_above = head.of_queries(above, queries);
      const Cells dots = tiles.dots(head.of_keys(op.keys_values.data, keys), asked);
      const Cells to_kept = tiles.dots(head.of_values(op.keys_values.data, keys), from_above);

      Cells kept{};
      Cells to_dots{};
      if (lane() < queries.count) {
        const QuerySummary summary = summaries(queries.row + lane(), Head::index());
        const int query = queries.position + lane();
        CDIB_UNROLL
        for (int i = 0; i < tile_share; ++i) {
          const int key = keys.position + tile_row(i);
          const float weight = summary.softmax.weight(head.logit(dots[i], query, key));
          kept[i] = weight * head.keep(key)(query);
          to_dots[i] = head.scale() * (kept[i] * to_kept[i] - weight * summary.mean);
        }
      }
      const Cells adds = all_cells(to.keys_values.adds || tile != first_tile ? 1 : 0);
      tiles.mix(kept, from_above, head.of_values(to.keys_values.data, keys), adds);
      tiles.mix(to_dots, asked, head.of_keys(to.keys_values.data, keys), adds);
    }
  }
};

template <>
inline constexpr int resident_blocks<ToQueries<true>> = 1;

inline void attention_backward(Device& device, const AttentionOp& op, ConstMatrix out_gradient,
                               const AttentionGradients& to) {
  auto* summaries = device.take<QuerySummary>(static_cast<std::size_t>(op.queries.rows) * op.heads);
  const AttentionBackward backward{op, out_gradient.data, to, {summaries, op.queries.rows, op.heads}};
  dim3 blocks = query_blocks(op);
  Matrix sums{nullptr, static_cast<int>(blocks.x * blocks.z), op.heads * op.distances()};
  if (to.distance_bias != nullptr) sums.data = device.take<float>(sums.size());
  device.tf32() ? launch(device, blocks, ToQueries<true>{backward, sums})
                : launch(device, blocks, ToQueries<false>{backward, sums});

  blocks.z = pieces(op.windows.longest, tile_size);
  device.tf32() ? launch(device, blocks, ToKeysAndValues<true>{backward})
                : launch(device, blocks, ToKeysAndValues<false>{backward});
  if (sums.data != nullptr) sum_columns(device, sums, {to.distance_bias, true});
}

}  // namespace cdib::detail::cuda
