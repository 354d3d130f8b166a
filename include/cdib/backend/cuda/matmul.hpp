#pragma once

#include <algorithm>
#include <cstddef>

#include "cdib/backend/cuda/small_matmul.hpp"

namespace cdib::detail::cuda {

struct Multiplicand {
  ConstMatrix stored;
  bool transposed = false;

  int rows() const { return transposed ? stored.cols : stored.rows; }
  int cols() const { return transposed ? stored.rows : stored.cols; }
  cublasOperation_t operation() const { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }
};

inline Multiplicand transposed(ConstMatrix matrix) { return {matrix, true}; }

/// Puts left right, of which at most one is transposed.
inline void multiply(Device& device, Multiplicand left, Multiplicand right, Gradient to) {
  constexpr int deepest = 512;  // for a small one, whose blocks each go through all of it
  if (left.cols() <= deepest && left.stored.size() * right.cols() <= Device::limits.small_product) {
    const PutCell put{to, right.cols()};
    if (left.transposed) return multiply_small<false, false>(device, left.stored, right.stored, put);
    if (right.transposed) return multiply_small<true, true>(device, left.stored, right.stored, put);
    return multiply_small<true, false>(device, left.stored, right.stored, put);
  }
  // cuBLAS reads by columns, so it sees each of our matrices transposed, and is asked for right' left'.
  const float alpha = 1;
  const float beta = to.adds ? 1 : 0;  // under 0, what was there is not read
  check(cublasSgemm(device.blas(), right.operation(), left.operation(), right.cols(), left.rows(), left.cols(), &alpha,
                    right.stored.data, right.stored.cols, left.stored.data, left.stored.cols, &beta, to.data,
                    right.cols()),
        "multiplying matrices");
}

/// Scratch for the scores of some rows against every item.
inline Matrix take_score_tile(Device& device, int rows, int items) {
  const int height = std::min(rows, std::clamp(Device::limits.score_tile / std::max(items, 1) / 32 * 32, 32, 32768));
  return {device.take<float>(static_cast<std::size_t>(height) * items), height, items};
}

}  // namespace cdib::detail::cuda
