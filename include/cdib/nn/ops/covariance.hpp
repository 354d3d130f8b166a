#pragma once

#include "cdib/nn/layers/linear.hpp"
#include "cdib/nn/ops/vectors.hpp"

// Statistics over a batch's rows, and functions of the square matrices that they give.
namespace cdib::detail {

struct Diagonal {
  float value;

  CDIB_SHARED float operator()(int r, int c) const { return math::select(r == c, value, 0); }
};

}  // namespace cdib::detail

namespace cdib::nn {

/// The mean row, in place of each row.
template <class Pass>
Tensor<Pass> column_means(const Tensor<Pass>& x, RowWeights weights) {
  return repeated(product(x.pass->constant({weights.data, 1, weights.count}), x), x.rows);
}

template <class Pass>
Tensor<Pass> centred(const Tensor<Pass>& x, RowWeights weights) {
  return x - column_means(x, weights);
}

/// Each row times its weight.
template <class Pass>
Tensor<Pass> weighed(const Tensor<Pass>& x, RowWeights weights) {
  return x * per_row(x.pass->constant({weights.data, weights.count, 1}));
}

/// C(X, Y): entry (a, b) is the covariance of X's column a with Y's column b.
template <class Pass>
Tensor<Pass> covariance(const Tensor<Pass>& x, const Tensor<Pass>& y, RowWeights weights) {
  return product(transposed(weighed(centred(x, weights), weights)), centred(y, weights));
}

/// Q + shift I
template <class Pass>
Tensor<Pass> shifted(const Tensor<Pass>& q, float shift) {
  return q + tabulated(*q.pass, q.rows, q.cols, detail::Diagonal{shift});
}

template <class Pass>
Tensor<Pass> trace(const Tensor<Pass>& q) {
  const Tensor<Pass> diagonal = row_sums(q * tabulated(*q.pass, q.rows, q.cols, detail::Diagonal{1}));
  return row_sums(reshaped(diagonal, 1, q.rows));
}

/// ln(I + A) to the fourth order, A - A^2/2 + A^3/3 - A^4/4. The series converges if no eigenvalue's size reaches 1.
template <class Pass>
Tensor<Pass> taylor_log1p(const Tensor<Pass>& a) {
  const Tensor<Pass> squared = product(a, a);
  return affine(squared, mix(1.F / 3, a, -1.F / 4, squared), mix(1, a, -1.F / 2, squared), {});
}

}  // namespace cdib::nn
