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

/// Shared memory for one tile of a matmul. Each quarter of the block takes a quarter of the depth.
class ProductTile {
 public:
  static constexpr int height = 16, width = 64, depth = 64, threads = 256;

  CDIB_SHARED static int tiles(int rows, int cols) { return pieces(rows, height) * pieces(cols, width); }

  /// Calls `store(r, c, the sum over k of left(r, k) right(c, k))` within tile number `tile`, counted row by row. All
  /// of the block calls this.
  template <bool L, bool R, class Store>
  __device__ void operator()(int tile, Side<L> left, Side<R> right, bool tf32, const Store& store) {
    const int in_a_row = pieces(right.count(), width);
    const int top = tile / in_a_row * height, edge = tile % in_a_row * width;
    if (TensorSums::exist && tf32) {
      multiply<OnTensorCores>(left, top, right, edge);
    } else {
      multiply<InRegisters>(left, top, right, edge);
    }
    __syncthreads();
    CDIB_UNROLL
    for (int i = 0; i < height * width / threads; ++i) {
      const int r = i * (threads / width) + thread() / width, c = thread() % width;
      const auto of = [&](int part) { return quarters_[part][r][c]; };
      if (top + r < left.count() && edge + c < right.count())
        store(top + r, edge + c, (of(0) + of(1)) + (of(2) + of(3)));
    }
  }

  /// The same for one row of tiles.
  template <bool L, bool R, class Store>
  __device__ void across(int row, Side<L> left, Side<R> right, bool tf32, const Store& store) {
    const int in_a_row = pieces(right.count(), width);
    for (int i = 0; i < in_a_row; ++i) (*this)(row * in_a_row + i, left, right, tf32, store);
  }

 private:
  static constexpr int quarter_depth = depth / 4;

  __device__ static int quarter() { return thread() / (threads / 4); }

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
      for (int k = 0; k < quarter_depth; ++k) {
        const float4 a = *reinterpret_cast<const float4*>(&tile.left_.values[first + k][row()]);
        const float4 b = *reinterpret_cast<const float4*>(&tile.right_.values[first + k][column()]);
        const float rows[] = {a.x, a.y, a.z, a.w}, columns[] = {b.x, b.y, b.z, b.w};
        CDIB_UNROLL
        for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] = fmaf(rows[i / 4], columns[i % 4], sums[i / 4][i % 4]);
      }
    }

    __device__ void store(float (&to)[height][width]) const {
      CDIB_UNROLL
      for (int i = 0; i < 16; ++i) to[row() + i / 4][column() + i % 4] = sums[i / 4][i % 4];
    }
  };

  /// Each of a quarter's two warps has half of the columns.
  struct OnTensorCores {
    TensorSums sums[2];

    __device__ static int column(int i) { return (warp() % 2 * 2 + i) * TensorSums::size; }

    __device__ void add(const ProductTile& tile, int first) {
      CDIB_UNROLL
      for (int i = 0; i < 2 * quarter_depth / TensorSums::depth; ++i) {
        const int k = first + i / 2 * TensorSums::depth;
        sums[i % 2].add<false, false>(tile.left_.values[k], Panel<height>::stride,
                                      &tile.right_.values[k][column(i % 2)], Panel<width>::stride);
      }
    }

    __device__ void store(float (&to)[height][width]) const {
      CDIB_UNROLL
      for (int i = 0; i < 2; ++i) sums[i].store(&to[0][column(i)], width);
    }
  };

  template <class Sums, bool L, bool R>
  __device__ void multiply(Side<L> left, int top, Side<R> right, int edge) {
    Sums sums;
    auto of_left = Panel<height>::fetch(left, top, 0);
    auto of_right = Panel<width>::fetch(right, edge, 0);
    for (int k = 0; k < left.depth(); k += depth) {
      left_.place<L>(of_left);
      right_.place<R>(of_right);
      __syncthreads();
      if (k + depth < left.depth()) {
        of_left = Panel<height>::fetch(left, top, k + depth);
        of_right = Panel<width>::fetch(right, edge, k + depth);
      }
      if (k + quarter() * quarter_depth < left.depth()) sums.add(*this, quarter() * quarter_depth);
      __syncthreads();
    }
    sums.store(quarters_[quarter()]);
  }

  Panel<height> left_;
  Panel<width> right_;
  alignas(32) float quarters_[4][height][width];
};

/// A block for each tile of a whole matmul.
template <bool LeftByRows, bool RightByRows, class Store>
struct SmallProduct {
  static constexpr int most_threads = ProductTile::threads;
  using Shared = ProductTile;

  Side<LeftByRows> left;
  Side<RightByRows> right;
  bool tf32;
  Store store;

  __device__ void operator()(ProductTile& product) const { product(block_x(), left, right, tf32, store); }
};

template <bool LeftByRows, bool RightByRows, class Store>
void multiply_small(Device& device, ConstMatrix left, ConstMatrix right, const Store& store) {
  const SmallProduct<LeftByRows, RightByRows, Store> kernel{{left}, {right}, device.tf32(), store};
  launch(device, dim3(ProductTile::tiles(kernel.left.count(), kernel.right.count())), kernel);
}

struct PutCell {
  Gradient to;
  int cols;

  __device__ void operator()(int r, int c, float value) const { to.put(std::ptrdiff_t{r} * cols + c, value); }
};

}  // namespace cdib::detail::cuda
