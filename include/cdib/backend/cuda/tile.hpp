#pragma once

#include <cstddef>

#include "cdib/backend/cuda/tensor_cores.hpp"

// Small matmuls within one block. A tile is 32 by 32: each of 8 warps has 4 of its rows, and each lane a column.
namespace cdib::detail::cuda {

inline constexpr int tile_size = warp_size;
inline constexpr int tile_share = 4;  // a warp's rows
inline constexpr int tile_threads = tile_size / tile_share * warp_size;

/// A thread's elements of a tile.
struct Cells {
  float values[tile_share];

  __device__ float& operator[](int i) { return values[i]; }
  __device__ float operator[](int i) const { return values[i]; }
};

__device__ inline Cells all_cells(float value) { return {{value, value, value, value}}; }
__device__ inline int tile_row(int i) { return warp() * tile_share + i; }

/// Up to 32 rows of some of a matrix's columns.
template <class T>
struct Strip {
  T* data;
  int stride, rows, cols;

  __device__ T& operator()(int r, int c) const { return data[r * stride + c]; }
};

/// Shared memory for matmuls. All of the block calls each of them, and each ends with a barrier.
template <bool Tf32>
struct Tiles {
  static constexpr int right_stride = tile_size + (Tf32 ? 4 : 1);  // so that a column's floats are in different banks

  alignas(32) float left[tile_size][tile_size];  // a warp reads one address at a time, so four floats a load
  alignas(32) float right[tile_size][right_stride];
  alignas(32) float product[Tf32 ? tile_size : 1][tile_size];

  /// a b', and 0 beyond their rows.
  __device__ Cells dots(Strip<const float> a, Strip<const float> b) {
    Cells sums{};
    for (int first = 0; first < a.cols; first += tile_size) {
      load(left, a, first);
      load(right, b, first);
      __syncthreads();
      add_product<true>(sums, a.rows, min(tile_size, a.cols - first));
      __syncthreads();
    }
    return sums;
  }

  /// Sets each row of `out` to itself times `keep`, plus that row of weights b. Where `keep` is 0, it is not read.
  /// Afterwards `left` holds the weights.
  __device__ void mix(Cells weights, Strip<const float> b, Strip<float> out, Cells keep) {
    CDIB_UNROLL
    for (int i = 0; i < tile_share; ++i) left[tile_row(i)][lane()] = lane() < b.rows ? weights[i] : 0;
    for (int first = 0; first < out.cols; first += tile_size) {
      const int c = first + lane();
      const auto mine = [&](int i) { return tile_row(i) < out.rows && c < out.cols; };
      Cells sums{};
      CDIB_UNROLL
      for (int i = 0; i < tile_share; ++i) sums[i] = mine(i) && keep[i] != 0 ? keep[i] * out(tile_row(i), c) : 0;
      load(right, b, first);
      __syncthreads();
      add_product<false>(sums, out.rows, b.rows);
      CDIB_UNROLL
      for (int i = 0; i < tile_share; ++i) {
        if (mine(i)) out(tile_row(i), c) = sums[i];
      }
      __syncthreads();
    }
  }

 private:
  template <int Stride>
  __device__ static void load(float (&tile)[tile_size][Stride], Strip<const float> from, int first) {
    const int c = first + lane();
    CDIB_UNROLL
    for (int i = 0; i < tile_share; ++i) {
      const int r = tile_row(i);
      tile[r][lane()] = r < from.rows && c < from.cols ? from(r, c) : 0;
    }
  }

  /// Adds left right', or left right, for the first `rows`. Beyond the depth both hold 0.
  template <bool Transposed>
  __device__ void add_product(Cells& sums, int rows, int depth) {
    if constexpr (Tf32 && TensorSums::exist) {
      if (warp() < 4) multiply_quarter<Transposed>(warp() / 2 * TensorSums::size, warp() % 2 * TensorSums::size, depth);
      __syncthreads();
      CDIB_UNROLL
      for (int i = 0; i < tile_share; ++i) sums[i] += product[tile_row(i)][lane()];
    } else {
      for (int first = 0; first < depth && tile_row(0) < rows; first += 4) {
        CDIB_UNROLL
        for (int j = 0; j < 4 * tile_share; ++j) {
          const int k = first + j / tile_share, i = j % tile_share;
          sums[i] = fmaf(left[tile_row(i)][k], Transposed ? right[lane()][k] : right[k][lane()], sums[i]);
        }
      }
    }
  }

  template <bool Transposed>
  __device__ void multiply_quarter(int top, int edge, int depth) {
    TensorSums sums;
    for (int k = 0; k < depth; k += TensorSums::depth)
      sums.add<true, Transposed>(&left[top][k], tile_size, Transposed ? &right[edge][k] : &right[k][edge],
                                 right_stride);
    sums.store(&product[top][edge], tile_size);
  }
};

}  // namespace cdib::detail::cuda
