#pragma once

#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system_error.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "cdib/backend/cuda/block.hpp"

namespace cdib::detail::cuda {

template <class Index, class Function>
void for_each_index(Device& device, Index count, const Function& function) {
  try {
    thrust::for_each_n(thrust::cuda::par_nosync.on(device.stream()), thrust::counting_iterator<Index>(0), count,
                       function);
  } catch (const thrust::system_error& error) {
    check(static_cast<cudaError_t>(error.code().value()), "launching a loop");
  }
}

template <class Function>
struct AtCell {
  Function function;
  int first_row;
  int cols;

  CDIB_SHARED void operator()(int i) const { function(first_row + i / cols, i % cols); }
};

/// A GPU divides slowly in 64 bits, so a matrix with more elements than 32 can count takes several launches.
template <class Function>
void for_each(Device& device, int rows, int cols, const Function& function) {
  for (int first = 0; first < rows && cols > 0;) {
    const int count = std::min(rows - first, std::numeric_limits<int>::max() / cols);
    for_each_index(device, count * cols, AtCell<Function>{function, first, cols});
    first += count;
  }
}

template <class Function>
struct OneColumn {
  Function function;

  CDIB_SHARED void operator()(int r, int c) const { function(r, c, c + 1); }
};

template <class Function>
void for_each_stretch(Device& device, int rows, int cols, const Function& function) {
  for_each(device, rows, cols, OneColumn<Function>{function});
}

/// A block for each row.
template <class Combine, class Term, class Store>
struct ReduceRow {
  static constexpr int most_threads = 1024;
  using Shared = OverBlock<float>;

  int cols;
  float start;
  Term term;
  Store store;

  __device__ void operator()(Shared& over_block) const {
    float result = start;
    for (int c = thread(); c < cols; c += threads()) result = Combine{}(result, term(block_x(), c));
    result = over_block(Combine{}, result);
    if (thread() == 0) store(block_x(), result);
  }
};

template <class Term, class Store>
void sum_rows(Device& device, int rows, int cols, const Term& term, const Store& store) {
  launch(device, dim3(rows), ReduceRow<Sum, Term, Store>{cols, 0, term, store}, threads_for(cols));
}

template <class Term, class Store>
void max_rows(Device& device, int rows, int cols, const Term& term, const Store& store) {
  launch(device, dim3(rows), ReduceRow<Max, Term, Store>{cols, -INFINITY, term, store}, threads_for(cols));
}

struct Element {
  ConstMatrix values;

  CDIB_SHARED float operator()(int r, int c) const { return values(r, c); }
};

struct Put {
  Gradient to;

  CDIB_SHARED void operator()(int i, float value) const { to.put(i, value); }
};

struct SumSegment {
  Segments segments;
  ConstMatrix x;
  Gradient out;

  CDIB_SHARED void operator()(int s, int c) const {
    float sum = 0;
    for (int entry = segments.offsets[s]; entry < segments.offsets[s + 1]; ++entry)
      sum += segments.weight(entry) * x(segments.row(entry), c);
    out.put(x.index(s, c), sum);
  }
};

inline void sum_segments(Device& device, const Segments& segments, ConstMatrix x, Gradient out) {
  for_each(device, segments.count, x.cols, SumSegment{segments, x, out});
}

/// A block sums 32 columns over one strip of rows, and stores them as if the strips' sums lay end to end.
template <class Term, class Store>
struct SumStrip {
  static constexpr int warps = 8;
  static constexpr int most_threads = warps * warp_size;
  using Shared = float[warps][warp_size];

  int rows, cols, strip;
  Term term;
  Store store;

  __device__ void operator()(Shared& sums) const {
    const int c = block_x() * warp_size + lane();
    const int first = block_y() * strip;
    const int end = c < cols ? min(rows, first + strip) : 0;
    float sum = 0;
    for (int r = first + warp(); r < end; r += warps) sum += term(r, c);
    sums[warp()][lane()] = sum;
    __syncthreads();
    if (warp() != 0 || c >= cols) return;
    for (int other = 1; other < warps; ++other) sum += sums[other][lane()];
    store(block_y() * cols + c, sum);
  }
};

/// Calls store(c, the sum over r of term(r, c)), and each term once.
template <class Term, class Store>
void sum_columns(Device& device, int rows, int cols, const Term& term, const Store& store) {
  constexpr int most_strips = 128;
  const int across = pieces(cols, warp_size);
  if (rows <= 64) return launch(device, dim3(across), SumStrip<Term, Store>{rows, cols, rows, term, store});

  const int strip = std::max(32, pieces(rows, most_strips));
  const int strips = pieces(rows, strip);
  const Matrix parts{device.take<float>(static_cast<std::size_t>(strips) * cols), strips, cols};
  launch(device, dim3(across, strips), SumStrip<Term, Put>{rows, cols, strip, term, {{parts.data}}});
  launch(device, dim3(across), SumStrip<Element, Store>{strips, cols, strips, {parts}, store});
}

}  // namespace cdib::detail::cuda
