#pragma once

#include <cstddef>

#include "cdib/backend/cuda/tensor_cores.hpp"

// For a small matmul, starting a kernel takes longer than its arithmetic. These blocks do the matmuls that are too
// small for cuBLAS to gain on, within kernels that also do the work around them.
namespace cdib::detail::cuda {

/// Element (i, k) of a factor, where k runs along the matmul's depth. `ByRows` if k is the column in memory.
template <bool ByRows>
struct Side {
  ConstMatrix stored;

  CDIB_SHARED int count() const { return ByRows ? stored.rows : stored.cols; }
  CDIB_SHARED int depth() const { return ByRows ? stored.cols : stored.rows; }
};

/// Shared memory for tiles of a matmul. Each quarter of the block has 16 rows: its own in a tall tile, and in a low one
/// the same, over a quarter of the depth.
template <int Height, int Depth>
class ProductTile {
 public:
  static constexpr int height = Height, width = 64, depth = Depth, threads = 256;

  CDIB_SHARED static int tiles(int rows, int cols) { return pieces(rows, height) * pieces(cols, width); }

  /// Calls `to.store(r, c, the sum over k of left(r, k) right(c, k), to.load(r, c))` within tile number `tile`, counted
  /// row by row. The loads come first, and may repeat a cell. The depth is at least 1. All of the block calls this.
  template <bool L, bool R, class To>
  __device__ void operator()(int tile, Side<L> left, Side<R> right, bool tf32, const To& to) {
    const int in_a_row = pieces(right.count(), width), edge = tile % in_a_row * width;
    multiply(left, tile / in_a_row * height, right, edge, edge + 1, tf32, to);
  }

  /// The same for one row of tiles.
  template <bool L, bool R, class To>
  __device__ void across(int row, Side<L> left, Side<R> right, bool tf32, const To& to) {
    multiply(left, row * height, right, 0, right.count(), tf32, to);
  }

 private:
  static constexpr int quarter_rows = 16, slices = 4 * quarter_rows / height, slice_depth = depth / slices;
  static constexpr int cells = height * width / threads;  // that a thread stores
  static constexpr int sums_stride = width + 16;          // so that a warp's two rows are in different banks

  using QuarterSums = float (*)[sums_stride];

  __device__ static int quarter() { return thread() / (threads / 4); }
  __device__ static int quarter_top() { return quarter() / slices * quarter_rows; }
  __device__ static int slice_start() { return quarter() % slices * slice_depth; }

  __device__ static int cell_row(int i) { return i / 4 * quarter_rows + thread() / 16; }
  __device__ static int cell_column(int i) { return i % 4 * 16 + thread() % 16; }

  /// A stretch of the depth, for `Count` rows of a factor.
  template <int Count>
  struct Panel {
    static constexpr int stride = Count + 4;  // so that a column's groups of four are in different banks
    static constexpr int share = Count * depth / threads;

    struct Fetched {
      float values[share];
    };

    alignas(32) float values[depth][stride];

    template <bool ByRows>
    __device__ static Fetched fetch(Side<ByRows> side, int start, int first) {
      const int r = ByRows ? start + row_of<true>(0) : first + depth_of<false>(0);
      const int c = ByRows ? first + depth_of<true>(0) : start + row_of<false>(0);
      const int count = c < side.stored.cols ? side.stored.rows - r : 0;  // of the rows below, in memory
      Fetched fetched{};
      CDIB_UNROLL
      for (int j = 0, at = r * side.stored.cols + c; j < share; ++j, at += side.stored.cols) {
        if (j < count) fetched.values[j] = side.stored.data[at];
      }
      return fetched;
    }

    template <bool ByRows>
    __device__ void place(const Fetched& fetched) {
      CDIB_UNROLL
      for (int j = 0; j < share; ++j) values[depth_of<ByRows>(j)][row_of<ByRows>(j)] = fetched.values[j];
    }

    /// Where a thread's j-th value is. Neighbouring threads read neighbours in memory.
    template <bool ByRows>
    __device__ static int row_of(int j) {
      return ByRows ? thread() / depth * share + j : thread() % Count;
    }
    template <bool ByRows>
    __device__ static int depth_of(int j) {
      return ByRows ? thread() % depth : thread() / Count * share + j;
    }
  };

  /// Each thread has four by four sums.
  struct InRegisters {
    float sums[4][4] = {};

    __device__ static int row() { return thread() / 16 % 4 * 4; }
    __device__ static int column() { return thread() % 16 * 4; }

    __device__ void add(const ProductTile& tile, int first) {
      CDIB_UNROLL
      for (int k = 0; k < slice_depth; ++k) {
        const float4 a = *reinterpret_cast<const float4*>(&tile.left_.values[first + k][quarter_top() + row()]);
        const float4 b = *reinterpret_cast<const float4*>(&tile.right_.values[first + k][column()]);
        const float rows[] = {a.x, a.y, a.z, a.w}, columns[] = {b.x, b.y, b.z, b.w};
        CDIB_UNROLL
        for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] = fmaf(rows[i / 4], columns[i % 4], sums[i / 4][i % 4]);
      }
    }

    __device__ void store(QuarterSums to) const {
      CDIB_UNROLL
      for (int i = 0; i < 4; ++i)
        *reinterpret_cast<float4*>(&to[row() + i][column()]) = {sums[i][0], sums[i][1], sums[i][2], sums[i][3]};
    }
  };

  /// Each of a quarter's two warps has half of the columns.
  struct OnTensorCores {
    TensorSums sums[2];

    __device__ static int column(int i) { return (warp() % 2 * 2 + i) * TensorSums::size; }

    __device__ void add(const ProductTile& tile, int first) {
      CDIB_UNROLL
      for (int i = 0; i < 2 * slice_depth / TensorSums::depth; ++i) {
        const int k = first + i / 2 * TensorSums::depth;
        sums[i % 2].add(&tile.left_.values[k][quarter_top()], Panel<height>::stride,
                        &tile.right_.values[k][column(i % 2)], Panel<width>::stride);
      }
    }

    __device__ void store(QuarterSums to) const {
      CDIB_UNROLL
      for (int i = 0; i < 2; ++i) sums[i].store(&to[0][column(i)], sums_stride);
    }
  };

  /// The tiles that start at columns from `edge` on, and before `end`.
  template <bool L, bool R, class To>
  __device__ void multiply(Side<L> left, int top, Side<R> right, int edge, int end, bool tf32, const To& to) {
    if (tf32 && TensorSums::exist) return multiply_in<OnTensorCores>(left, top, right, edge, end, to);
    multiply_in<InRegisters>(left, top, right, edge, end, to);
  }

  /// The next panels load while these are multiplied.
  template <class Sums, bool L, bool R, class To>
  __device__ void multiply_in(Side<L> left, int top, Side<R> right, int edge, int end, const To& to) {
    auto of_left = Panel<height>::fetch(left, top, 0);
    auto of_right = Panel<width>::fetch(right, edge, 0);
    for (; edge < end; edge += width) {
      decltype(to.load(0, 0)) loaded[cells];
      CDIB_UNROLL
      for (int i = 0; i < cells; ++i)
        loaded[i] = to.load(min(top + cell_row(i), left.count() - 1), min(edge + cell_column(i), right.count() - 1));

      Sums sums;
      for (int k = 0; k < left.depth(); k += depth) {
        left_.template place<L>(of_left);
        right_.template place<R>(of_right);
        __syncthreads();
        const bool is_last = k + depth >= left.depth();
        if (!is_last || edge + width < end) {
          of_left = Panel<height>::fetch(left, top, is_last ? 0 : k + depth);
          of_right = Panel<width>::fetch(right, is_last ? edge + width : edge, is_last ? 0 : k + depth);
        }
        if (k + slice_start() < left.depth()) sums.add(*this, slice_start());
        if (is_last) sums.store(sums_[quarter()]);
        __syncthreads();
      }

      CDIB_UNROLL
      for (int i = 0; i < cells; ++i) {
        const int r = top + cell_row(i), c = edge + cell_column(i);
        float sum = 0;
        CDIB_UNROLL
        for (int slice = 0; slice < slices; ++slice)
          sum += sums_[i / 4 * slices + slice][thread() / 16][cell_column(i)];
        if (r < left.count() && c < right.count()) to.store(r, c, sum, loaded[i]);
      }
    }
  }

  Panel<height> left_;
  Panel<width> right_;
  alignas(32) float sums_[4][quarter_rows][sums_stride];
};

/// Low tiles make many blocks of few rows. A tall one loads less for each multiplication.
using LowTile = ProductTile<16, 64>;
using TallTile = ProductTile<64, 32>;

/// A block for each tile of a whole matmul.
template <bool LeftByRows, bool RightByRows, class Store>
struct SmallProduct {
  static constexpr int most_threads = LowTile::threads;
  using Shared = LowTile;

  Side<LeftByRows> left;
  Side<RightByRows> right;
  bool tf32;
  Store store;

  __device__ void operator()(LowTile& product) const { product(block_x(), left, right, tf32, store); }
};

template <bool LeftByRows, bool RightByRows, class Store>
void multiply_small(Device& device, ConstMatrix left, ConstMatrix right, const Store& store) {
  const SmallProduct<LeftByRows, RightByRows, Store> kernel{{left}, {right}, device.tf32(), store};
  launch(device, dim3(LowTile::tiles(kernel.left.count(), kernel.right.count())), kernel);
}

struct PutCell {
  Gradient to;
  int cols;

  __device__ float load(int r, int c) const { return to.adds ? to.data[std::ptrdiff_t{r} * cols + c] : 0; }
  __device__ void store(int r, int c, float value, float before) const {
    to.data[std::ptrdiff_t{r} * cols + c] = before + value;
  }
};

}  // namespace cdib::detail::cuda
