#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "cdib/backend/cuda/loops.hpp"
#include "cdib/backend/cuda/matmul.hpp"

// A score is one chain of fused multiply-adds in the order of depth, wherever it is computed. cuBLAS promises no
// order, so it has no part here. The index is the table transposed, so that neighbouring threads read neighbours.
namespace cdib::detail::cuda {

struct Transpose {
  ConstMatrix from;
  Matrix to;

  CDIB_SHARED void operator()(int r, int c) const { to(r, c) = from(c, r); }
};

inline Buffer<float, GpuMemory> index_items(Device& device, ConstMatrix table) {
  Buffer<float, GpuMemory> index(table.size());
  for_each(device, table.cols, table.rows, Transpose{table, {index.data(), table.cols, table.rows}});
  return index;
}

CDIB_SHARED ConstMatrix index_of(const ScoringOp& op) { return {op.index, op.queries.cols, op.items}; }

struct ScorePair {
  ScoringOp op;
  Indices rows, items;
  float* scores;

  CDIB_SHARED void operator()(int i) const {
    float score = 0;
    for (int c = 0; c < op.queries.cols; ++c) score = fmaf(op.queries(rows[i], c), index_of(op)(c, items[i]), score);
    if (op.own_scores.data != nullptr) score = op.own_scores(rows[i], items[i]);
    const Indices seen = op.seen_bias != nullptr ? op.seen.of(rows[i]) : Indices{};
    bool has_seen = false;
    for (int j = 0; j < seen.count; ++j) has_seen |= seen[j] == items[i];
    scores[i] = op.terms.added_to(has_seen ? score + *op.seen_bias : score, rows[i], items[i]);
  }
};

inline void score_pairs(Device& device, const ScoringOp& op, Indices rows, Indices items, float* scores) {
  for_each_index(device, items.count, ScorePair{op, rows, items, scores});
}

/// The dot products of some queries with every item.
struct ScoreTile {
  ScoringOp op;
  int first_row;
  Matrix dots;
};

/// A block has 16 queries, and each of its threads one item.
struct FillTile : ScoreTile {
  static constexpr int most_threads = 128;
  static constexpr int height = 16;
  static constexpr int depth = 64;
  struct Shared {
    alignas(16) float queries[depth][height];
  };

  __device__ void operator()(Shared& shared) const {
    const int item = block_x() * most_threads + thread();
    const int top = block_y() * height;
    const int rows = min(height, dots.rows - top);
    float sums[height] = {};
    for (int first = 0; first < op.queries.cols; first += depth) {
      const int count = min(depth, op.queries.cols - first);
      for (int i = thread(); i < count * height; i += most_threads) {
        const int r = i % height;
        shared.queries[i / height][r] = r < rows ? op.queries(first_row + top + r, first + i / height) : 0;
      }
      __syncthreads();
      for (int c = 0; c < (item < op.items ? count : 0); ++c) {
        const float value = index_of(op)(first + c, item);
        CDIB_UNROLL
        for (int r = 0; r < height; ++r) sums[r] = fmaf(shared.queries[c][r], value, sums[r]);
      }
      __syncthreads();
    }
    CDIB_UNROLL
    for (int r = 0; r < height; ++r) {
      if (r < rows && item < op.items) dots(top + r, item) = sums[r];
    }
  }
};

struct CopyTile : ScoreTile {
  CDIB_SHARED void operator()(int r, int item) const { dots(r, item) = op.own_scores(first_row + r, item); }
};

inline void fill_tile(Device& device, const ScoreTile& tile) {
  if (tile.op.own_scores.data != nullptr) return for_each(device, tile.dots.rows, tile.op.items, CopyTile{tile});
  launch(device, dim3(pieces(tile.op.items, FillTile::most_threads), pieces(tile.dots.rows, FillTile::height)),
         FillTile{tile});
}

inline void all_dots(Device& device, const ScoringOp& op, Matrix dots) { fill_tile(device, {op, 0, dots}); }

/// Calls `visit(ScoreTile)` for one tile of the queries after another.
template <class Visit>
void stream_scores(Device& device, const ScoringOp& op, const Visit& visit) {
  const Matrix scratch = take_score_tile(device, op.queries.rows, op.items);
  for (int first = 0; first < op.queries.rows; first += scratch.rows) {
    const ScoreTile tile{op, first, {scratch.data, std::min(scratch.rows, op.queries.rows - first), op.items}};
    fill_tile(device, tile);
    visit(tile);
  }
}

/// A block's row of a tile, with the seen items' bias added or the items excluded.
class ScoreRow {
 public:
  /// All of the block calls this.
  __device__ explicit ScoreRow(const ScoreTile& tile)
      : scores_(tile.dots.row(block_x())), terms_(tile.op.terms.of(tile.first_row + block_x())) {
    const ScoringOp& op = tile.op;
    const Indices seen =
        op.exclude_seen || op.seen_bias != nullptr ? op.seen.of(tile.first_row + block_x()) : Indices{};
    for (int i = thread(); i < seen.count; i += threads()) {
      if (seen[i] < 0 || seen[i] >= op.items) continue;
      float& score = scores_[seen[i]];
      score = op.exclude_seen ? math::bits_as<float>(exclusion) : score + *op.seen_bias;
    }
    __syncthreads();
  }

  __device__ float operator[](int item) const {
    return terms_ != nullptr ? scores_[item] + terms_[item] : scores_[item];
  }
  __device__ bool excludes(int item) const { return math::bits_as<unsigned>(scores_[item]) == exclusion; }

 private:
  static constexpr unsigned exclusion = 0xFFC0FFEEU;  // a NaN, but not the one that a GPU's arithmetic returns

  float* scores_;
  const float* terms_;
};

struct RankRow : ScoreTile {
  static constexpr int most_threads = 1024;
  using Shared = OverBlock<int>;

  const int* targets;
  int* ranks;

  __device__ void operator()(Shared& over_block) const {
    const ScoreRow scores(*this);
    const int row = first_row + block_x();
    const float bar = scores[targets[row]];
    int rank = 0;
    for (int item = thread(); item < op.items; item += threads()) {
      rank += scores[item] < bar || scores.excludes(item) ? 0 : 1;
    }
    rank = over_block(Sum{}, rank);
    if (thread() == 0) ranks[row] = std::isnan(bar) ? ScoringOp::unranked : rank;
  }
};

inline void rank_targets(Device& device, const ScoringOp& op, const int* targets, int* ranks) {
  stream_scores(device, op, [&](const ScoreTile& tile) {
    launch(device, dim3(tile.dots.rows), RankRow{tile, targets, ranks}, threads_for(op.items));
  });
}

}  // namespace cdib::detail::cuda
