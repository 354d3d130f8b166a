#pragma once

// Stands in for the toolkit's warp matrices in TF32. Each lane holds whole factors, and eight of the sums.

#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
namespace precision {
struct tf32;
}
enum layout_t { mem_row_major };

template <class Use, int M, int N, int K, class Number, class Layout = void>
struct fragment {
  static_assert(M == 16 && N == 16 && K == 8);

  float x[std::is_same_v<Use, accumulator> ? M * N / 32 : M * K];
};

using Sums = fragment<accumulator, 16, 16, 8, float>;

inline float __float_to_tf32(float x) {
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(x) + 0x1000U) & 0xFFFFE000U);
}

inline void require_whole_warp_and_alignment(const float* tile, unsigned stride) {
  rig::require(reinterpret_cast<std::uintptr_t>(tile) % 32 == 0 && stride % 4 == 0, "a warp's matrix is misaligned");
  __shfl_xor_sync(0xFFFFFFFFU, 0, 1);
}

inline void fill_fragment(Sums& sums, float value) { std::fill_n(sums.x, 8, value); }

/// Either factor is kept with k as its column.
template <class Use, class Layout>
void load_matrix_sync(fragment<Use, 16, 16, 8, precision::tf32, Layout>& to, const float* from, unsigned stride) {
  require_whole_warp_and_alignment(from, stride);
  constexpr bool k_is_column = std::is_same_v<Use, matrix_a> == std::is_same_v<Layout, row_major>;
  for (unsigned i = 0; i < 128; ++i)
    to.x[i] = k_is_column ? from[i / 8 * stride + i % 8] : from[i % 8 * stride + i / 8];
}

template <class A, class B>
void mma_sync(Sums& result, const A& a, const B& b, const Sums& before) {
  for (unsigned i = 0, cell = threadIdx.x % 32 * 8; i < 8; ++i, ++cell) {
    result.x[i] = before.x[i];
    for (unsigned k = 0; k < 8; ++k) result.x[i] += a.x[cell / 16 * 8 + k] * b.x[cell % 16 * 8 + k];
  }
}

inline void store_matrix_sync(float* to, const Sums& sums, unsigned stride, layout_t /*layout*/) {
  require_whole_warp_and_alignment(to, stride);
  for (unsigned i = 0, cell = threadIdx.x % 32 * 8; i < 8; ++i, ++cell) to[cell / 16 * stride + cell % 16] = sums.x[i];
}

}  // namespace nvcuda::wmma
