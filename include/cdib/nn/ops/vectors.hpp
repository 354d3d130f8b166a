#pragma once

#include "cdib/nn/ops/arithmetic.hpp"
#include "cdib/nn/ops/reductions.hpp"
#include "cdib/nn/ops/shapes.hpp"

// Lengths and angles.
namespace cdib::detail::formula {

/// The small constant keeps a vector of zeros from dividing by zero.
struct Root {
  CDIB_SHARED auto operator()(auto x) const { return nn::root(x + 1e-12F); }
};

}  // namespace cdib::detail::formula

namespace cdib::nn {

/// The sum of the squares of all elements.
template <class Pass>
Tensor<Pass> sum_of_squares(const Tensor<Pass>& x) {
  return row_sums(reshaped(row_sums(square(x)), 1, x.rows));
}

template <class Pass>
Tensor<Pass> square_root(const Tensor<Pass>& x) {
  return map(detail::formula::Root{}, x);
}

/// Each row over its length.
template <class Pass>
Tensor<Pass> unit_rows(const Tensor<Pass>& x) {
  return x / per_row(square_root(row_sums(square(x))));
}

}  // namespace cdib::nn
