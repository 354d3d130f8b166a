#pragma once

#include <cstddef>

#include "cdib/backend/cuda/block.hpp"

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
struct Tiles {
  alignas(16) float left[tile_size][tile_size];  // a warp reads one address at a time, so four floats a load
  float right[tile_size][tile_size + 1];         // a column's floats are in different banks

  /// a b', and 0 beyond their rows.
  __device__ Cells dots(Strip<const float> a, Strip<const float> b) {
    Cells sums{};
    for (int first = 0; first < a.cols; first += tile_size) {
      load(left, a, first);
      load(right, b, first);
      __syncthreads();
      const int depth = tile_row(0) < a.rows ? min(tile_size, a.cols - first) : 0;
      for (int k = 0; k < depth; k += 4) {
        CDIB_UNROLL
        for (int j = 0; j < 4; ++j) accumulate(sums, k + j, right[lane()][k + j]);
      }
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
      const int depth = tile_row(0) < out.rows ? b.rows : 0;
      for (int k = 0; k < depth; k += 4) {
        CDIB_UNROLL
        for (int j = 0; j < 4; ++j) accumulate(sums, k + j, right[k + j][lane()]);
      }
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

  __device__ void accumulate(Cells& sums, int k, float factor) const {
    CDIB_UNROLL
    for (int i = 0; i < tile_share; ++i) sums[i] = fmaf(left[tile_row(i)][k], factor, sums[i]);
  }
};

}  // namespace cdib::detail::cuda
