#pragma once

#include <mma.h>

#include <type_traits>

#include "cdib/backend/cuda/block.hpp"

namespace cdib::detail::cuda {

/// 16 by 16 sums of a matmul in TF32, which a whole warp holds and calls. Pointers must be aligned to 32 bytes, and
/// strides to 4 floats. Code for a GPU before Ampere has none, and multiplies floats as usual.
class TensorSums {
 public:
  static constexpr int size = 16, depth = 8;

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  static constexpr bool exist = false;

  template <bool LeftByRows, bool RightByRows>
  __device__ void add(const float* /*left*/, int /*left_stride*/, const float* /*right*/, int /*right_stride*/) {}
  __device__ void store(float* /*to*/, int /*stride*/) const {}
#else
  static constexpr bool exist = true;

  __device__ TensorSums() { nvcuda::wmma::fill_fragment(sums_, 0.F); }

  /// Adds left(i, k) right(j, k) for `depth` values of k. A factor is `ByRows` if k is its column in memory.
  template <bool LeftByRows, bool RightByRows>
  __device__ void add(const float* left, int left_stride, const float* right, int right_stride) {
    const auto a = loaded<nvcuda::wmma::matrix_a, LeftByRows>(left, left_stride);
    const auto b = loaded<nvcuda::wmma::matrix_b, !RightByRows>(right, right_stride);
    nvcuda::wmma::mma_sync(sums_, a, b, sums_);
  }

  __device__ void store(float* to, int stride) const {
    nvcuda::wmma::store_matrix_sync(to, sums_, stride, nvcuda::wmma::mem_row_major);
  }

 private:
  template <class Use, bool RowMajor>
  using Fragment =
      nvcuda::wmma::fragment<Use, size, size, depth, nvcuda::wmma::precision::tf32,
                             std::conditional_t<RowMajor, nvcuda::wmma::row_major, nvcuda::wmma::col_major> >;

  template <class Use, bool RowMajor>
  __device__ static Fragment<Use, RowMajor> loaded(const float* from, int stride) {
    Fragment<Use, RowMajor> fragment;
    nvcuda::wmma::load_matrix_sync(fragment, from, stride);
    CDIB_UNROLL
    for (float& x : fragment.x) x = nvcuda::wmma::__float_to_tf32(x);
    return fragment;
  }

  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, size, size, depth, float> sums_;
#endif
};

}  // namespace cdib::detail::cuda
