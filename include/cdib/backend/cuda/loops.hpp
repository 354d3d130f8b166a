#pragma once

#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system_error.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

#include "cdib/backend/cuda/fusion.hpp"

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

template <IsCombination Term>
void for_each(Device& device, int rows, int cols, const PutElement<Term>& put) {
  if (fuses(device, cols)) return chain(device, PutElements{{put.term.combination(), rows, cols}, put.to});
  // As a combination here too, so that all such terms share one kernel.
  for_each(device, rows, cols, PutElement<Combination>{put.term.combination(), put.to, cols});
}

template <IsCombination Term>
void for_each(Device& device, int rows, int cols, const SetElement<Term>& set) {
  for_each(device, rows, cols, PutElement<Term>{set.term, {set.out.data}, cols});
}

inline void for_each(Device& device, int /*rows*/, int /*cols*/, const CopyIndex& copy) {
  run_stage(device, CopyIndices{copy});
}

/// For `Device::zero`. False if the values don't make rows for a stage.
inline bool chain_zeros(Device& device, float* values, std::size_t count) {
  const auto cols = static_cast<int>(count <= 512 ? count : std::gcd(count, std::size_t{128}));
  if (!fuses(device, cols) || count / cols > 1 << 16) return false;
  chain(device, PutElements{{{}, static_cast<int>(count / cols), cols}, {values}});
  return true;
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

template <IsCombination Term>
void sum_rows(Device& device, int rows, int cols, const Term& term, const PutRow& store) {
  if (fuses(device, rows == 1 ? 1 : cols)) return chain(device, PutRowSums{{term.combination(), rows, cols}, store.to});
  sum_rows(device, rows, cols, term.combination(), store);
}

template <class Term, class Store>
void max_rows(Device& device, int rows, int cols, const Term& term, const Store& store) {
  launch(device, dim3(rows), ReduceRow<Max, Term, Store>{cols, -INFINITY, term, store}, threads_for(cols));
}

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

}  // namespace cdib::detail::cuda
