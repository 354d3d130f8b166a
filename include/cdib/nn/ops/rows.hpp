#pragma once

#include "cdib/nn/autograd/map.hpp"
#include "cdib/nn/autograd/tensor.hpp"

// Operations that pick and join rows.
namespace cdib::detail {

struct Gathered {
  ConstMatrix table;
  Indices indices;

  CDIB_SHARED float operator()(int r, int c) const { return table(indices[r], c); }
  Combination combination() const {
    return {.terms = {{1, Factor::of(table)}}, .picked = indices.data, .picked_from = table.rows};
  }
};

template <class Device>
void copy_rows(Device& device, ConstMatrix from, Gradient to) {
  put_elements(device, from.rows, from.cols, ElementOf{from}, to);
}

struct Constant {
  float value;

  CDIB_SHARED float operator()(int /*r*/, int /*c*/) const { return value; }
  Combination combination() const { return Combination::of(value); }
};

struct PickIndices {
  Indices from, places;
  int* out;

  CDIB_SHARED void operator()(int r, int /*c*/) const { out[r] = from[places[r]]; }
};

/// Entry r is `from[places[r]]`.
template <class Device>
Indices pick(Device& device, Indices from, Indices places) {
  int* out = device.template take<int>(places.count);
  for_each(device, places.count, 1, PickIndices{from, places, out});
  return {out, places.count};
}

}  // namespace cdib::detail

namespace cdib::nn {

/// Row r of the result is row `indices[r]` of the table.
template <class Pass>
Tensor<Pass> gather(const Tensor<Pass>& table, Indices indices) {
  Pass& pass = *table.pass;
  const Matrix out = detail::take_matrix(pass.device(), indices.count, table.cols);
  for_each(pass.device(), out.rows, out.cols, detail::SetElement<detail::Gathered>{{table.view(), indices}, out});
  if (table.node < 0) return pass.constant(out);
  return pass.result(
      out, [table, indices](auto& tape, Matrix gradient) { tape.scatter_gradient(table, indices, gradient); });
}

template <class Pass>
Tensor<Pass> rows(const Tensor<Pass>& table, int first, int count) {
  return table.pass->result({table.view().row(first), count, table.cols}, [table, first](auto& tape, Matrix gradient) {
    detail::copy_rows(tape.device(), gradient, {tape.gradient_sum(table) + table.view().index(first, 0), true});
  });
}

template <class Pass>
Tensor<Pass> row(const Tensor<Pass>& table, int index) {
  return rows(table, index, 1);
}

/// The rows of `top`, then those of `bottom`.
template <class Pass>
Tensor<Pass> stack(const Tensor<Pass>& top, const Tensor<Pass>& bottom) {
  detail::require_shape("stack", bottom, bottom.rows, top.cols);
  Pass& pass = *top.pass;
  const Matrix out = detail::take_matrix(pass.device(), top.rows + bottom.rows, top.cols);
  detail::copy_rows(pass.device(), top.view(), {out.data});
  detail::copy_rows(pass.device(), bottom.view(), {out.row(top.rows)});
  return pass.result(out, [top, bottom](auto& tape, Matrix gradient) {
    detail::copy_rows(tape.device(), {gradient.data, top.rows, top.cols}, tape.gradient(top));
    detail::copy_rows(tape.device(), {gradient.row(top.rows), bottom.rows, top.cols}, tape.gradient(bottom));
  });
}

/// A constant whose elements are `term(r, c)`, for a named type with a `CDIB_SHARED` call operator.
template <class Pass, class Term>
Tensor<Pass> tabulated(Pass& pass, int rows, int cols, const Term& term) {
  const Matrix out = detail::take_matrix(pass.device(), rows, cols);
  detail::put_elements(pass.device(), rows, cols, term, {out.data});
  return pass.constant(out);
}

/// The values of an event column at the rows of `x`, as a constant.
template <class Pass>
Tensor<Pass> column(const Tensor<Pass>& x, const Windows& windows, Column which) {
  if (which.number >= windows.columns.rows)
    throw detail::ShapeError("nn::column: the rows of this view are no longer the events of a history");
  detail::require_shape("nn::column", x, windows.rows(), x.cols);
  return x.pass->constant({windows.columns.row(which.number), x.rows, 1});
}

/// A constant column with as many rows as `beside`.
template <class Pass>
Tensor<Pass> filled_column(const Tensor<Pass>& beside, float value) {
  return tabulated(*beside.pass, beside.rows, 1, detail::Constant{value});
}

}  // namespace cdib::nn

namespace cdib::nn {
using detail::pick;
}  // namespace cdib::nn
