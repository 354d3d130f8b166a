#pragma once

#include "cdib/nn/autograd/map.hpp"
#include "cdib/nn/autograd/tensor.hpp"

namespace cdib::nn {

/// Each row's weight in a mean, which is 0 for padding and for mere context. Policies
/// average with these and never divide by a count, which a replayed step would freeze.
using RowWeights = detail::List<float>;

}  // namespace cdib::nn

namespace cdib::detail {

struct SpreadColumn {
  const float* column;

  CDIB_SHARED float operator()(int r, int /*c*/) const { return column[r]; }
  Combination combination() const { return Combination::of(1, Factor::per_row(column)); }
};

struct Weigher {
  nn::RowWeights weights;
  bool as_one;  // count every row that has a weight in full

  CDIB_SHARED float of(int r) const { return as_one ? math::select(weights[r] > 0, 1, 0) : weights[r]; }
};

struct WeightedTerm {
  Weigher weigher;
  const float* column;

  CDIB_SHARED float operator()(int /*only_row*/, int r) const { return weigher.of(r) * column[r]; }
  Combination combination() const {
    return Combination::of(1, Factor::per_column(weigher.weights.data).flags(weigher.as_one),
                           Factor::per_column(column));
  }
};

struct WeightedGradient {
  Weigher weigher;
  const float* gradient;

  CDIB_SHARED float operator()(int r, int /*c*/) const { return weigher.of(r) * *gradient; }
  Combination combination() const {
    return Combination::of(1, Factor::per_row(weigher.weights.data).flags(weigher.as_one), Factor{gradient});
  }
};

template <class Pass>
nn::Tensor<Pass> weighted_sum(const nn::Tensor<Pass>& column, Weigher weigher) {
  require_shape("a sum over rows", column, weigher.weights.count, 1);
  Pass& pass = *column.pass;
  const Matrix out = take_matrix(pass.device(), 1, 1);
  sum_rows(pass.device(), 1, column.rows, WeightedTerm{weigher, column.data}, PutRow{{out.data}});
  return pass.result(out, [column, weigher](auto& tape, Matrix gradient) {
    put_gradient(tape, column, WeightedGradient{weigher, gradient.data});
  });
}

}  // namespace cdib::detail

namespace cdib::nn {

/// A column with the sum of each row.
template <class Pass>
Tensor<Pass> row_sums(const Tensor<Pass>& x) {
  Pass& pass = *x.pass;
  const Matrix out = detail::take_matrix(pass.device(), x.rows, 1);
  sum_rows(pass.device(), x.rows, x.cols, detail::ElementOf{x.view()}, detail::PutRow{{out.data}});
  return pass.result(
      out, [x](auto& tape, Matrix gradient) { detail::put_gradient(tape, x, detail::SpreadColumn{gradient.data}); });
}

template <class Pass>
Tensor<Pass> mean(const Tensor<Pass>& column, RowWeights weights) {
  return detail::weighted_sum(column, {weights, false});
}

/// The plain sum of the rows that have a weight.
template <class Pass>
Tensor<Pass> sum(const Tensor<Pass>& column, RowWeights weights) {
  return detail::weighted_sum(column, {weights, true});
}

}  // namespace cdib::nn
