#pragma once

#include <cstddef>

#include "cdib/backend/cuda/patch.hpp"

// The stages that work element by element, and their sums.
namespace cdib::detail::cuda {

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

  __device__ Patch at(const Cells& cells) const {
    const auto flagged = [](Factor factor, const Patch& values) {
      return factor.as_flag ? Patch::of([&](int i) { return values[i] > 0 ? 1.F : 0.F; }) : values;
    };
    Patch sum{};
    CDIB_ROLLED
    for (const Combination::Term& term : value.terms) {
      if (term.scale == 0) continue;
      const Patch x = cells.load(term.x, value.picked), y = cells.load(term.y);
      sum = sum + Patch::all(term.scale) * flagged(term.x, x) * flagged(term.y, y);
    }
    return cells.dropped(sum, value.dropout);
  }
};

struct PutElements : Combined {
  Gradient to;

  void mark(Footprint& footprint) const {
    mark_reads(footprint);
    footprint.by_rows(to.data, width);
  }

  __device__ void operator()() const {
    for (int first = 0; first < width; first += Patch::width) {
      const Cells cells(height, width, first);
      if (!cells.has(0)) return;
      const Patch before = cells.load(to);
      cells.store(before + at(cells), to.data);
    }
  }
};

/// An only row has the whole block.
struct PutRowSums : Combined {
  using Shared = OverBlock<float>;

  Gradient to;

  void mark(Footprint& footprint) const {
    mark_reads(footprint);
    footprint.by_rows(to.data, 1);
  }

  __device__ void operator()(Shared& over_block) const {
    const bool is_alone = height == 1;
    Patch sum{};
    for (int first = 0; first < width; first += is_alone ? strip_rows * Patch::width : Patch::width) {
      const Cells cells = is_alone ? Cells::of_only_row(width, first) : Cells(height, width, first);
      if (cells.has(0)) sum = sum + cells.inside(at(cells));
    }
    if (!is_alone) return Cells(height, 1, 0).put(sum.sums(), to);
    float total = 0;
    CDIB_UNROLL
    for (const float part : sum.values) total += part;
    total = over_block(Sum{}, total);
    if (thread() == 0) to.put(0, total);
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
    const int r = block_x() * strip_rows + thread();
    if (thread() < strip_rows && r < copy.from.count) copy(r, 0);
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

  __device__ void put(ConstMatrix values) const {
    const int first = block_x() * strip_rows;
    const Parts rows{values.row(first), min(strip_rows, values.rows - first), values.cols, values.cols};
    for (int c = thread(); c < parts.cols; c += strip_threads) parts(block_x(), c) = rows.sum<strip_rows>(c);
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

  __device__ void operator()() const { sums.put(values); }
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
