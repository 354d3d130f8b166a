#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "cdib/backend/cuda/block.hpp"

// Most windows are short, so a warp has one head of one query or key. It meets the others eight at a time: the weights
// never exist whole, and each output has one writer. The backward pass recomputes them.
namespace cdib::detail::cuda {

inline constexpr int attention_threads = 128;

/// Up to eight consecutive rows of one head. Lane l keeps what belongs to row l mod 8, such as its weight.
struct HeadRows {
  static constexpr int most = 8;
  static constexpr int share = 2, span = share * warp_size;  // the columns that a lane and a warp hold

  /// A lane's columns of all the rows, and 0 beyond them.
  struct Held {
    float values[most][share];
  };

  const float* data;
  int stride, count, width;

  __device__ static int mine() { return lane() % most; }

  __device__ Held held(int first = block_y() * span) const {
    Held held;
    CDIB_UNROLL
    for (int i = 0; i < most * share; ++i) {
      const int r = i / share, c = first + i % share * warp_size + lane();
      held.values[r][i % share] = r < count && c < width ? data[r * stride + c] : 0;
    }
    return held;
  }

  /// The dot product of the lane's row with the first of `other`.
  __device__ float dot(const HeadRows& other) const {
    float sums[most] = {};
    for (int first = 0; first < width; first += span) {
      const Held rows = held(first), one = other.held(first);
      CDIB_UNROLL
      for (int i = 0; i < most * share; ++i)
        sums[i / share] = fmaf(rows.values[i / share][i % share], one.values[0][i % share], sums[i / share]);
    }
    // Lanes swap the halves that they don't keep, so eight sums take nine shuffles.
    CDIB_UNROLL
    for (int half = most / 2; half > 0; half /= 2) {
      const bool is_upper = (lane() & half) != 0;
      CDIB_UNROLL
      for (int r = 0; r < half; ++r) {
        const float lower = sums[r], upper = sums[r + half];
        sums[r] = (is_upper ? upper : lower) + __shfl_xor_sync(whole_warp, is_upper ? lower : upper, half);
      }
    }
    sums[0] += __shfl_xor_sync(whole_warp, sums[0], most);
    return sums[0] + __shfl_xor_sync(whole_warp, sums[0], 2 * most);
  }
};

/// A lane's columns of a weighted sum of rows. A wider head takes several blocks.
struct WeightedSum {
  float values[HeadRows::share] = {};

  __device__ void add(float weight, const HeadRows::Held& rows) {
    CDIB_UNROLL
    for (int r = 0; r < HeadRows::most; ++r) {
      const float of_row = __shfl_sync(whole_warp, weight, r);
      CDIB_UNROLL
      for (int j = 0; j < HeadRows::share; ++j) values[j] = fmaf(of_row, rows.values[r][j], values[j]);
    }
  }

  __device__ void scale(float factor) {
    CDIB_UNROLL
    for (float& value : values) value *= factor;
  }

  __device__ void put(Gradient to, std::ptrdiff_t start, int width) const {
    CDIB_UNROLL
    for (int j = 0; j < HeadRows::share; ++j) {
      const int c = block_y() * HeadRows::span + j * warp_size + lane();
      if (c < width) to.data[start + c] = values[j] + (to.adds ? to.data[start + c] : 0);
    }
  }
};

/// The head and row of this warp, and that row's window.
class Head {
 public:
  /// A grid with a warp for each head of so many rows.
  static dim3 blocks(const AttentionOp& op, int rows) {
    return dim3(pieces(rows * op.heads, attention_threads / warp_size),
                pieces(op.queries.cols / op.heads, HeadRows::span));
  }
  __device__ static int number() { return block_x() * (attention_threads / warp_size) + warp(); }

  /// `by_window` if the rows are one for each window.
  __device__ Head(const AttentionOp& op, bool by_window)
      : op_(op),
        row(number() / op.heads),
        index(number() % op.heads),
        width(op.queries.cols / op.heads),
        window(by_window ? row : op.windows.window_of[row]),
        start(op.windows.offsets[window]),
        last(op.last_only || !op.causal ? op.windows.last[window] - start : 0),
        position(by_window ? last : row - start),
        scale(1 / sqrtf(static_cast<float>(width))) {}

  __device__ std::ptrdiff_t query_at(int r) const { return op_.queries.index(r, index * width); }
  __device__ std::ptrdiff_t key_at(int r) const { return op_.keys_values.index(r, index * width); }
  __device__ std::ptrdiff_t value_at(int r) const { return key_at(r) + op_.queries.cols; }

  /// Rows of a matrix that is laid out like the queries.
  __device__ HeadRows of_queries(const float* data, int r, int count) const {
    return {data + query_at(r), op_.queries.cols, count, width};
  }
  /// Those at the window's positions from `first` on, and before `end`.
  __device__ HeadRows keys(int first, int end) const {
    return {op_.keys_values.data + key_at(start + first), op_.keys_values.cols, end - first, width};
  }
  __device__ HeadRows values(int first, int end) const {
    return {op_.keys_values.data + value_at(start + first), op_.keys_values.cols, end - first, width};
  }

  /// How many keys a query sees.
  __device__ int seen_by(int query) const { return 1 + (op_.causal ? query : last); }
  __device__ int distance(int query, int key) const { return op_.lookahead() + query - key; }

  /// What is added to a pair's scaled dot product.
  __device__ float bias(int query, int key) const {
    if (key >= seen_by(query)) return CrossEntropyOp::impossible;
    return op_.distance_bias != nullptr ? op_.distance_bias[index * op_.distances() + distance(query, key)] : 0;
  }

  /// The logit of this warp's query with the lane's key, of those from `first` on.
  __device__ float logit_from(int first) const {
    const float added = bias(position, first + HeadRows::mine());
    return fmaf(keys(first, seen_by(position)).dot(of_queries(op_.queries.data, row, 1)), scale, added);
  }

  __device__ float keep(int query, int key) const {
    return op_.dropout.active() ? op_.dropout.row((start + key) * op_.heads + index)(query) : 1;
  }

 private:
  const AttentionOp& op_;

 public:
  int row, index, width, window, start, last, position;
  float scale;
};

/// The largest of a query's logits so far, against which its exponentials are taken.
struct RunningTop {
  float top = CrossEntropyOp::impossible;

  /// Takes in each lane's logit. Returns the factor for all that was summed before.
  __device__ float raise(float logit) {
    const float before = top;
    top = fmaxf(top, over_warp<HeadRows::most>(Max{}, logit));
    return odds(before);
  }

  __device__ float odds(float logit) const { return quick_exp(logit - top); }
};

struct AttentionForward {
  static constexpr int most_threads = attention_threads;

  AttentionOp op;
  float* out;

  __device__ void operator()() const {
    if (Head::number() >= op.queries.rows * op.heads) return;
    const Head head(op, op.last_only);
    RunningTop softmax;
    WeightedSum mixed;
    float total = 0;
    for (int first = 0, end = head.seen_by(head.position); first < end; first += HeadRows::most) {
      const HeadRows::Held values = head.values(first, end).held();
      const float logit = head.logit_from(first);
      const float earlier = softmax.raise(logit), odds = softmax.odds(logit);
      total = fmaf(total, earlier, odds);
      mixed.scale(earlier);
      mixed.add(odds * head.keep(head.position, first + HeadRows::mine()), values);
    }
    mixed.scale(1 / over_warp<HeadRows::most>(Sum{}, total));
    mixed.put({out}, head.query_at(head.row), head.width);
  }
};

inline void attention(Device& device, const AttentionOp& op, Matrix out) {
  launch(device, Head::blocks(op, op.queries.rows), AttentionForward{op, out.data});
}

}  // namespace cdib::detail::cuda
