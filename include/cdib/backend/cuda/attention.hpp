#pragma once

#include <cmath>
#include <cstddef>

#include "cdib/backend/cuda/loops.hpp"
#include "cdib/backend/cuda/tile.hpp"

// A block has one head of one window, and 32 of its queries or keys. It meets the others a tile at a time, so the
// weights never exist whole, and each output has one writer. The backward pass recomputes them.
namespace cdib::detail::cuda {

/// Up to 32 consecutive queries or keys.
struct Span {
  int row, position, count;
};

/// The head and window of this block.
class Head {
 public:
  __device__ explicit Head(const AttentionOp& op)
      : op_(op),
        width_(op.queries.cols / op.heads),
        start_(op.windows.offsets[block_x()]),
        length_(op.windows.length(block_x())),
        seen_by_all_(op.causal ? -1 : op.windows.last[block_x()] - start_),
        scale_(1 / sqrtf(static_cast<float>(width_))) {}

  __device__ static int index() { return block_y(); }
  __device__ float scale() const { return scale_; }

  __device__ Span keys(int tile) const {
    return {start_ + tile * tile_size, tile * tile_size, min(tile_size, length_ - tile * tile_size)};
  }
  __device__ Span queries(int tile) const {
    return op_.last_only ? Span{block_x(), op_.windows.last[block_x()] - start_, tile == 0 ? 1 : 0} : keys(tile);
  }

  /// This head's part of a matrix that is laid out like the queries, the keys or the values.
  template <class T>
  __device__ Strip<T> of_queries(T* data, Span span) const {
    return {data + op_.queries.index(span.row, index() * width_), op_.queries.cols, span.count, width_};
  }
  template <class T>
  __device__ Strip<T> of_keys(T* data, Span span) const {
    return {data + op_.keys_values.index(span.row, index() * width_), op_.keys_values.cols, span.count, width_};
  }
  template <class T>
  __device__ Strip<T> of_values(T* data, Span span) const {
    return of_keys(data + op_.queries.cols, span);
  }

  /// The last position that a query sees.
  __device__ int horizon(int query) const { return op_.causal ? query : seen_by_all_; }

  /// The logit of a query and a key at these positions.
  __device__ float logit(float dot, int query, int key) const {
    if (key > horizon(query) || query >= length_) return CrossEntropyOp::impossible;
    const float* bias = op_.distance_bias;
    return fmaf(dot, scale_, bias != nullptr ? bias[index() * op_.distances() + op_.lookahead() + query - key] : 0);
  }

  /// A key's dropout, by the query's position.
  __device__ Keep keep(int key) const { return {op_.dropout, (start_ + key) * op_.heads + index()}; }

  /// A row for each query, and a lane for each key.
  template <bool Tf32>
  __device__ Cells logits(Tiles<Tf32>& tiles, Span queries, Span keys) const {
    Cells cells = tiles.dots(of_queries(op_.queries.data, queries), of_keys(op_.keys_values.data, keys));
    CDIB_UNROLL
    for (int i = 0; i < tile_share; ++i)
      cells[i] = logit(cells[i], queries.position + tile_row(i), keys.position + lane());
    return cells;
  }

 private:
  const AttentionOp& op_;
  int width_, start_, length_, seen_by_all_;
  float scale_;
};

/// The softmax of a query's logits so far.
struct RunningSoftmax {
  float top = CrossEntropyOp::impossible;
  float total = 0;

  /// Takes in a logit from each lane. Returns the share of the whole that is left to those before them.
  __device__ float take(float logit) {
    const float new_top = fmaxf(top, over_warp(Max{}, logit));
    const float earlier = total * math::exp_negative(top - new_top);
    top = new_top;
    total = earlier + over_warp(Sum{}, math::exp_negative(logit - top));
    return earlier / total;
  }

  __device__ float weight(float logit) const { return math::exp_negative(logit - top) / total; }
};

template <bool Tf32>
struct AttentionForward {
  static constexpr int most_threads = tile_threads;
  using Shared = Tiles<Tf32>;

  AttentionOp op;
  float* out;

  __device__ void operator()(Shared& tiles) const {
    const Head head(op);
    const Span queries = head.queries(block_z());
    if (queries.count <= 0) return;
    RunningSoftmax softmax[tile_share];
    for (int tile = 0; tile * tile_size <= head.horizon(queries.position); ++tile) {
      const Span keys = head.keys(tile);
      const Cells logits = head.logits(tiles, queries, keys);
      const Keep keep = head.keep(keys.position + lane());
      Cells weights{};
      Cells earlier{};
      CDIB_UNROLL
      for (int i = 0; i < tile_share; ++i) {
        if (tile_row(i) >= queries.count) continue;
        earlier[i] = softmax[i].take(logits[i]);
        weights[i] = softmax[i].weight(logits[i]) * keep(queries.position + tile_row(i));
      }
      tiles.mix(weights, head.of_values(op.keys_values.data, keys), head.of_queries(out, queries), earlier);
    }
  }
};

inline dim3 query_blocks(const AttentionOp& op) {
  return dim3(op.windows.count, op.heads, op.last_only ? 1 : pieces(op.windows.longest, tile_size));
}

inline void attention(Device& device, const AttentionOp& op, Matrix out) {
  device.tf32() ? launch(device, query_blocks(op), AttentionForward<true>{op, out.data})
                : launch(device, query_blocks(op), AttentionForward<false>{op, out.data});
}

}  // namespace cdib::detail::cuda
