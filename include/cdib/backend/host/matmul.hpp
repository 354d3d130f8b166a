#pragma once

#include <algorithm>
#include <cstddef>

#include "cdib/backend/host/lanes.hpp"
#include "cdib/core/matrix.hpp"

// One thread's matmul, on Eigen's vector layer. Our matmuls are shallow (often 64 deep) and many, so unlike
// Eigen's own this one never copies its left factor, allocates nothing, and starts from a bias at no cost. Each
// result is summed in the order of depth, whatever the shapes: a row gets the same bits alone as in a batch.
namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// A matrix with any strides.
struct Strided {
  const float* data = nullptr;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t col_stride = 1;

  const float* at(int r, int c) const { return data + r * row_stride + c * col_stride; }
  Strided from(int r, int c) const { return {at(r, c), row_stride, col_stride}; }
  Strided transposed() const { return {data, col_stride, row_stride}; }
};

template <class T>
Strided strided(MatrixView<T> matrix) {
  return {matrix.data, matrix.cols};
}

/// A right factor, read in panels of `lanes` columns.
struct Panels {
  const float* data = nullptr;
  int depth = 0;
  int cols = 0;
  std::ptrdiff_t depth_stride = lanes;
  std::ptrdiff_t panel_stride = 0;

  /// Columns from `first`, which starts a panel.
  Panels columns(int first, int count) const {
    return {data + first / lanes * panel_stride, depth, count, depth_stride, panel_stride};
  }
};

inline std::size_t packed_size(int depth, int cols) { return static_cast<std::size_t>(depth) * round_up(cols, lanes); }

/// Copies a square of `packet_size` from a source whose columns are contiguous.
CDIB_INLINE void pack_transposed_square(Strided source, float* panel) {
  PacketSquare square;
  CDIB_UNROLL
  for (int c = 0; c < packet_size; ++c) square.packet[c] = simd::ploadu<Packet>(source.at(0, c));
  simd::ptranspose(square);
  CDIB_UNROLL
  for (int k = 0; k < packet_size; ++k) simd::pstoreu(panel + k * lanes, square.packet[k]);
}

inline void pack_panel(Strided source, int depth, int width, float* panel) {
  if (source.col_stride == 1 && width == lanes) {
    for (int k = 0; k < depth; ++k) Lanes::at(source.at(k, 0)).store(panel + k * lanes);
    return;
  }
  if (width < lanes) std::fill_n(panel, depth * lanes, 0.F);
  int c = 0;
  if (source.row_stride == 1 && depth % packet_size == 0) {
    for (; c + packet_size <= width; c += packet_size) {
      for (int k = 0; k < depth; k += packet_size) pack_transposed_square(source.from(k, c), panel + k * lanes + c);
    }
  }
  for (; c < width; ++c) {
    for (int k = 0; k < depth; ++k) panel[k * lanes + c] = *source.at(k, c);
  }
}

/// Copies a factor into `packed_size` floats of scratch, panel after panel.
[[gnu::noinline]] inline Panels pack(Strided source, int depth, int cols, float* scratch) {
  for (int c = 0; c < cols; c += lanes) {
    pack_panel(source.from(0, c), depth, std::min(lanes, cols - c), scratch + std::ptrdiff_t{c} * depth);
  }
  return {scratch, depth, cols, lanes, std::ptrdiff_t{depth} * lanes};
}

/// Reads a factor where it lies, if its layout allows.
inline Panels pack_if_needed(Strided source, int depth, int cols, float* scratch) {
  if (source.col_stride == 1 && cols % lanes == 0) return {source.data, depth, cols, source.row_stride, lanes};
  return pack(source, depth, cols, scratch);
}

/// Where a matmul goes, and what it is added to: nothing if `start` is null, one row if `start_stride` is 0.
struct Output {
  float* data = nullptr;
  std::ptrdiff_t stride = 0;
  const float* start = nullptr;
  std::ptrdiff_t start_stride = 0;

  Output from(int r, int c) const {
    return {data + r * stride + c, stride, start != nullptr ? start + r * start_stride + c : nullptr, start_stride};
  }
};

inline Output into(float* data, std::ptrdiff_t stride, bool adds = false) {
  return {data, stride, adds ? data : nullptr, stride};
}

/// Six rows by two vectors fill twelve of AVX2's sixteen registers.
constexpr int tile_rows = 6;

template <int Rows>
CDIB_INLINE void multiply_tile(Strided left, const float* panel, std::ptrdiff_t depth_stride, int depth, Output out) {
  Lanes sums[Rows];
  CDIB_UNROLL
  for (int r = 0; r < Rows; ++r)
    sums[r] = out.start != nullptr ? Lanes::at(out.start + r * out.start_stride) : Lanes::of(0);
  const float* column = left.data;
#pragma GCC unroll 2
  for (int k = 0; k < depth; ++k, column += left.col_stride, panel += depth_stride) {
    const Lanes right = Lanes::at(panel);
    CDIB_UNROLL
    for (int r = 0; r < Rows; ++r) sums[r] = sums[r].plus(column[r * left.row_stride], right);
  }
  CDIB_UNROLL
  for (int r = 0; r < Rows; ++r) sums[r].store(out.data + r * out.stride);
}

/// A single row hides the latency of its additions, and of memory, by taking several panels at once.
constexpr int panels_for_one_row = 4;

CDIB_INLINE void multiply_one_row(Strided left, const Panels& right, Output out) {
  Lanes sums[panels_for_one_row];
  CDIB_UNROLL
  for (int p = 0; p < panels_for_one_row; ++p)
    sums[p] = out.start != nullptr ? Lanes::at(out.start + p * lanes) : Lanes::of(0);
  for (int k = 0; k < right.depth; ++k) {
    const float* row = right.data + k * right.depth_stride;
    CDIB_UNROLL
    for (int p = 0; p < panels_for_one_row; ++p)
      sums[p] = sums[p].plus(*left.at(0, k), Lanes::at(row + p * right.panel_stride));
  }
  CDIB_UNROLL
  for (int p = 0; p < panels_for_one_row; ++p) sums[p].store(out.data + p * lanes);
}

template <int Rows>
[[gnu::noinline]] void multiply_rows(const Strided& left, const Panels& right, const Output& out) {
  int c = 0;
  for (constexpr int wide = panels_for_one_row * lanes; Rows == 1 && c + wide <= right.cols; c += wide)
    multiply_one_row(left, right.columns(c, wide), out.from(0, c));
  const float* panel = right.columns(c, 0).data;
  int fetched = left.col_stride == 1 ? 0 : right.depth;
  for (; c + lanes <= right.cols; c += lanes, panel += right.panel_stride) {
    // A step's activations outgrow the caches, and the processor doesn't foresee a tile's short rows. So each
    // tile fetches its part of the next rows.
    if (Rows == tile_rows) {
      CDIB_UNROLL
      for (int r = Rows; r < 2 * Rows; ++r) prefetch(out.data, r * out.stride + c);
      for (; std::ptrdiff_t{fetched} * right.cols < std::ptrdiff_t{c + lanes} * right.depth; fetched += line_size) {
        CDIB_UNROLL
        for (int r = Rows; r < 2 * Rows; ++r) prefetch(left.data, r * left.row_stride + fetched);
      }
    }
    multiply_tile<Rows>(left, panel, right.depth_stride, right.depth, out.from(0, c));
  }
  if (c == right.cols) return;

  // The last, narrower panel goes through a full tile on the stack.
  float edge[Rows * lanes] = {};
  const int width = right.cols - c;
  for (int r = 0; r < Rows && out.start != nullptr; ++r) std::copy_n(out.from(r, c).start, width, edge + r * lanes);
  multiply_tile<Rows>(left, panel, right.depth_stride, right.depth, into(edge, lanes, true));
  for (int r = 0; r < Rows; ++r) std::copy_n(edge + r * lanes, width, out.from(r, c).data);
}

/// out = start + left right
[[gnu::noinline]] inline void multiply(Strided left, int rows, const Panels& right, const Output& out) {
  for (int r = 0; r < rows;) {
    // Fewer than four rows can't hide the latency of an addition, so seven to nine go as two middling tiles.
    const int rest = rows - r;
    const int height = rest > tile_rows && rest < tile_rows + 4 ? 4 : std::min(rest, tile_rows);
    const Strided top = left.from(r, 0);
    const Output to = out.from(r, 0);
    switch (height) {
      case 1: multiply_rows<1>(top, right, to); break;
      case 2: multiply_rows<2>(top, right, to); break;
      case 3: multiply_rows<3>(top, right, to); break;
      case 4: multiply_rows<4>(top, right, to); break;
      case 5: multiply_rows<5>(top, right, to); break;
      default: multiply_rows<tile_rows>(top, right, to);
    }
    r += height;
  }
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
