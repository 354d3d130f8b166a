#pragma once

#include <cstddef>

#include "cdib/backend/combination.hpp"
#include "cdib/backend/cuda/block.hpp"

// The stages that work element by element, and their sums.
namespace cdib::detail::cuda {

inline constexpr int strip_threads = 256;

/// This block's rows.
struct RowStrip {
  int first, end;

  __device__ explicit RowStrip(int rows) : first(block_x() * strip_rows), end(min(rows, first + strip_rows)) {}
};

/// What a loop over rows and columns reads.
struct Combined {
  Combination value;
  int height, width;

  int rows() const { return height; }

  void mark_reads(Footprint& footprint) const {
    const auto mark = [&](Factor factor, bool is_picked) {
      if (factor.row_step == 0) return footprint.anywhere(factor.data, factor.by_column ? width : 1);
      if (is_picked) return footprint.anywhere(factor.data, std::ptrdiff_t{value.picked_from} * factor.row_step);
      footprint.by_rows(factor.data, factor.row_step);
    };
    for (const Combination::Term& term : value.terms) {
      mark(term.x, value.picked != nullptr);
      mark(term.y, false);
    }
    footprint.by_rows(value.picked, 1);
  }
};

struct PutElements : Combined {
  Gradient to;

  void mark(Footprint& footprint) const {
    mark_reads(footprint);
    footprint.by_rows(to.data, width);
  }

  __device__ void operator()() const {
    constexpr int at_once = 4;  // their loads come before any store, and so are in flight together
    const RowStrip strip(height);
    const int count = (strip.end - strip.first) * width;
    float* out = to.data + std::ptrdiff_t{strip.first} * width;
    for (int first = thread(); first < count; first += at_once * strip_threads) {
      float values[at_once];
      CDIB_UNROLL
      for (int j = 0, i = first; j < at_once; ++j, i += strip_threads)
        values[j] = i < count ? value(strip.first + i / width, i % width) + (to.adds ? out[i] : 0) : 0;
      CDIB_UNROLL
      for (int j = 0, i = first; j < at_once; ++j, i += strip_threads) {
        if (i < count) out[i] = values[j];
      }
    }
  }
};

/// A warp for each row, or the whole block for an only row.
struct PutRowSums : Combined {
  using Shared = OverBlock<float>;

  Gradient to;

  void mark(Footprint& footprint) const {
    mark_reads(footprint);
    footprint.by_rows(to.data, 1);
  }

  __device__ void operator()(Shared& over_block) const {
    const RowStrip strip(height);
    const int team = height == 1 ? strip_threads : warp_size;
    for (int r = strip.first + thread() / team; r < strip.end; r += strip_threads / team) {
      float sum = 0;
      for (int c = thread() % team; c < width; c += team) sum += value(r, c);
      sum = height == 1 ? over_block(Sum{}, sum) : over_warp(Sum{}, sum);
      if (thread() % team == 0) to.put(r, sum);
    }
  }
};

struct CopyIndices {
  static constexpr int most_threads = strip_threads;

  CopyIndex copy;

  int rows() const { return copy.from.count; }

  void mark(Footprint& footprint) const {
    footprint.by_rows(copy.from.data, 1);
    footprint.by_rows(copy.to, 1);
  }

  __device__ void operator()() const {
    const RowStrip strip(copy.from.count);
    if (strip.first + thread() < strip.end) copy(strip.first + thread(), 0);
  }
};

/// A row of parts for each strip, whose sums are those of some matrix's columns.
struct StripSums {
  Matrix parts{};

  StripSums() = default;
  StripSums(Device& device, int rows, int cols) : parts{nullptr, pieces(rows, strip_rows), cols} {
    parts.data = device.take<float>(parts.size());
  }

  Parts of_columns(int first, int count) const { return {parts.data + first, parts.rows, count, parts.cols}; }
  void mark(Footprint& footprint) const { footprint.anywhere(parts.data, parts.size()); }

  template <class Term>
  __device__ void put(RowStrip strip, const Term& term) const {
    for (int c = thread(); c < parts.cols; c += strip_threads) {
      float sum = 0;
      for (int r = strip.first; r < strip.end; ++r) sum += term(r, c);
      parts(block_x(), c) = sum;
    }
  }
};

struct SumColumns {
  static constexpr int most_threads = strip_threads;

  ConstMatrix values;
  StripSums sums;

  int rows() const { return values.rows; }

  void mark(Footprint& footprint) const {
    footprint.by_rows(values.data, values.cols);
    sums.mark(footprint);
  }

  __device__ void operator()() const { sums.put(RowStrip(values.rows), values); }
};

/// It is one row.
struct PutParts {
  Parts parts;
  Gradient to;

  static int rows() { return 1; }

  void mark(Footprint& footprint) const {
    footprint.anywhere(parts.data, std::ptrdiff_t{parts.count - 1} * parts.stride + parts.size);
    footprint.by_rows(to.data, parts.size);
  }

  CDIB_SHARED void operator()(int i) const { to.put(i, parts.sum(i)); }

  __device__ void operator()() const {
    for (int i = thread(); i < parts.size; i += strip_threads) (*this)(i);
  }
};

}  // namespace cdib::detail::cuda
