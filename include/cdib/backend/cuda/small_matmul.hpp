#pragma once

#include <cstddef>

#include "cdib/backend/cuda/tile.hpp"

// For a small matmul, starting a kernel takes longer than its arithmetic. These blocks do the matmuls that are too
// small for cuBLAS to gain on, within kernels that also do the work around them.
namespace cdib::detail::cuda {

/// Element (i, k) of a factor, where k runs along the matmul's depth. `ByRows` if k is the column in memory.
template <bool ByRows, class Read>
struct Side {
  static constexpr bool by_rows = ByRows;

  Read read;
  int count;  // of the values of i

  __device__ float operator()(int i, int k) const { return ByRows ? read(i, k) : read(k, i); }
};

/// Shared memory for one tile of a matmul. Each quarter of the block takes a quarter of the depth, and each of its
/// threads four by four sums.
class ProductTile {
 public:
  static constexpr int depth = 64;

  /// Calls `store(r, c, the sum of left(r, k) right(c, k) over [first, end))` within tile number `tile`, counted row by
  /// row. All of the block calls this, once.
  template <class Left, class Right, class Store>
  __device__ void operator()(int tile, const Left& left, const Right& right, int first, int end, const Store& store) {
    const int across = pieces(right.count, tile_size);
    const int top = tile / across * tile_size, edge = tile % across * tile_size;
    float sums[4][4] = {};
    Fetched of_left = fetch(left, top, first, end), of_right = fetch(right, edge, first, end);
    for (int k = first; k < end; k += depth) {
      place<Left::by_rows>(of_left, left_);
      place<Right::by_rows>(of_right, right_);
      __syncthreads();
      if (k + depth < end) {
        of_left = fetch(left, top, k + depth, end);
        of_right = fetch(right, edge, k + depth, end);
      }
      if (k + quarter() * (depth / 4) < end) accumulate(sums);
      __syncthreads();
    }

    CDIB_UNROLL
    for (int i = 0; i < 16; ++i) quarters_[quarter()][my_row() + i / 4][my_column() + i % 4] = sums[i / 4][i % 4];
    __syncthreads();
    CDIB_UNROLL
    for (int i = 0; i < tile_share; ++i) {
      const auto of = [&](int part) { return quarters_[part][tile_row(i)][lane()]; };
      if (top + tile_row(i) < left.count && edge + lane() < right.count)
        store(top + tile_row(i), edge + lane(), (of(0) + of(1)) + (of(2) + of(3)));
    }
  }

  CDIB_SHARED static int tiles(int rows, int cols) { return pieces(rows, tile_size) * pieces(cols, tile_size); }

 private:
  static constexpr int share = tile_size * depth / tile_threads;
  using Panel = float[depth][tile_size + 4];  // so that a column's groups of four are in different banks

  struct Fetched {
    float values[share];
  };

  struct Place {
    int i, k;
  };

  __device__ static int quarter() { return thread() / (tile_threads / 4); }
  __device__ static int my_row() { return thread() / 8 % 8 * 4; }
  __device__ static int my_column() { return thread() % 8 * 4; }

  /// Where a thread's j-th value is. Neighbouring threads read neighbours in memory.
  template <bool ByRows>
  __device__ static Place place_of(int j) {
    return ByRows ? Place{thread() / depth * share + j, thread() % depth} : Place{lane(), warp() * share + j};
  }

  template <class AnySide>
  __device__ static Fetched fetch(const AnySide& side, int start, int first, int end) {
    Fetched fetched{};
    CDIB_UNROLL
    for (int j = 0; j < share; ++j) {
      const auto [i, k] = place_of<AnySide::by_rows>(j);
      if (start + i < side.count && first + k < end) fetched.values[j] = side(start + i, first + k);
    }
    return fetched;
  }

  template <bool ByRows>
  __device__ static void place(const Fetched& fetched, Panel& panel) {
    CDIB_UNROLL
    for (int j = 0; j < share; ++j) panel[place_of<ByRows>(j).k][place_of<ByRows>(j).i] = fetched.values[j];
  }

  __device__ void accumulate(float (&sums)[4][4]) const {
    CDIB_UNROLL
    for (int step = 0; step < depth / 4; ++step) {
      const int k = quarter() * (depth / 4) + step;
      const float4 a = *reinterpret_cast<const float4*>(&left_[k][my_row()]);
      const float4 b = *reinterpret_cast<const float4*>(&right_[k][my_column()]);
      const float rows[] = {a.x, a.y, a.z, a.w}, columns[] = {b.x, b.y, b.z, b.w};
      CDIB_UNROLL
      for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] = fmaf(rows[i / 4], columns[i % 4], sums[i / 4][i % 4]);
    }
  }

  alignas(16) Panel left_;
  alignas(16) Panel right_;
  alignas(16) float quarters_[4][tile_size][tile_size];
};

/// A block for each tile of a whole matmul.
template <class Left, class Right, class Store>
struct SmallProduct {
  static constexpr int most_threads = tile_threads;
  using Shared = ProductTile;

  Left left;
  Right right;
  int depth;
  Store store;

  __device__ void operator()(ProductTile& product) const { product(block_x(), left, right, 0, depth, store); }
};

template <bool LeftByRows, bool RightByRows, class Store>
void multiply_small(Device& device, ConstMatrix left, ConstMatrix right, const Store& store) {
  using Left = Side<LeftByRows, ConstMatrix>;
  using Right = Side<RightByRows, ConstMatrix>;
  const Left a{left, LeftByRows ? left.rows : left.cols};
  const Right b{right, RightByRows ? right.rows : right.cols};
  launch(device, dim3(ProductTile::tiles(a.count, b.count)),
         SmallProduct<Left, Right, Store>{a, b, LeftByRows ? left.cols : left.rows, store});
}

struct PutCell {
  Gradient to;
  int cols;

  __device__ void operator()(int r, int c, float value) const { to.put(std::ptrdiff_t{r} * cols + c, value); }
};

}  // namespace cdib::detail::cuda
