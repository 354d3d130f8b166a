#pragma once

#include "cdib/backend/cuda/element_stages.hpp"
#include "cdib/backend/cuda/small_matmul.hpp"

// A small linear layer as a stage, each way. Its weight's gradient needs all rows, and so is made later.
namespace cdib::detail::cuda {

static_assert(ProductTile::height == strip_rows && ProductTile::threads == strip_threads);

struct Activate {
  LinearOp op;
  Matrix out;
  float* derivatives;

  CDIB_SHARED void operator()(int r, int c) const { (*this)(r, c, out(r, c)); }

  CDIB_SHARED void operator()(int r, int c, float product) const {
    const float x = product + op.addend(op.addend.rows == 1 ? 0 : r, c);
    if (!op.gelu) {
      out(r, c) = x;
      return;
    }
    const float keep = op.dropout.active() ? op.dropout.row(r)(c) : 1;
    const math::ValueAndDerivative gelu = math::gelu(x);
    out(r, c) = gelu.value * keep;
    if (derivatives != nullptr) derivatives[out.index(r, c)] = gelu.derivative * keep;
  }
};

/// Puts the gradient before the activation in `result`, which may be the given one, and hands it on to the addend.
struct Deactivate {
  ConstMatrix gradient;
  const float* derivatives;  // optional
  Matrix result;
  Gradient addend;  // optional

  CDIB_SHARED float operator()(int r, int c) const {
    const float value = gradient(r, c) * (derivatives != nullptr ? derivatives[gradient.index(r, c)] : 1);
    result(r, c) = value;
    if (addend.data != nullptr) addend.put(gradient.index(r, c), value);
    return value;
  }
};

struct LinearForward {
  using Shared = ProductTile;

  Activate activate;
  bool tf32;

  int rows() const { return activate.out.rows; }

  void mark(Footprint& footprint) const {
    const auto& [op, out, derivatives] = activate;
    footprint.by_rows(op.input.data, op.input.cols);
    footprint.anywhere(op.weight.data, op.weight.size());
    op.addend.rows == 1 ? footprint.anywhere(op.addend.data, out.cols) : footprint.by_rows(op.addend.data, out.cols);
    footprint.by_rows(out.data, out.cols);
    footprint.by_rows(derivatives, out.cols);
  }

  __device__ void operator()(ProductTile& product) const {
    const LinearOp& op = activate.op;
    product.across(block_x(), Side<true>{op.input}, Side<false>{op.weight}, tf32, activate);
  }
};

struct LinearBackward {
  using Shared = ProductTile;

  Deactivate deactivate;
  StripSums bias_sums;  // optional
  ConstMatrix weight;
  Gradient to_input;  // optional
  bool tf32;

  int rows() const { return deactivate.gradient.rows; }

  void mark(Footprint& footprint) const {
    footprint.by_rows(deactivate.gradient.data, weight.cols);
    footprint.by_rows(deactivate.derivatives, weight.cols);
    footprint.by_rows(deactivate.result.data, weight.cols);
    footprint.by_rows(deactivate.addend.data, weight.cols);
    bias_sums.mark(footprint);
    footprint.anywhere(weight.data, weight.size());
    footprint.by_rows(to_input.data, weight.rows);
  }

  __device__ void operator()(ProductTile& product) const {
    const RowStrip strip(deactivate.gradient.rows);
    for (int i = thread(); i < (strip.end - strip.first) * weight.cols; i += strip_threads)
      deactivate(strip.first + i / weight.cols, i % weight.cols);
    __syncthreads();
    bias_sums.put(strip, deactivate.result);
    if (to_input.data != nullptr)
      product.across(block_x(), Side<true>{deactivate.result}, Side<true>{weight}, tf32,
                     PutCell{to_input, weight.rows});
  }
};

}  // namespace cdib::detail::cuda
