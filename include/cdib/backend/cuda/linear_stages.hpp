#pragma once

#include "cdib/backend/cuda/element_stages.hpp"
#include "cdib/backend/cuda/small_matmul.hpp"

// A small linear layer as a stage, each way. Its weight's gradient needs all rows, and so is made later.
namespace cdib::detail::cuda {

static_assert(LowTile::height == strip_rows && LowTile::threads == strip_threads);

struct Activate {
  struct Loaded {
    float addend, keep;
  };

  LinearOp op;
  Matrix out;
  float* derivatives;

  CDIB_SHARED void operator()(int r, int c) const { store(r, c, out(r, c), load(r, c)); }

  CDIB_SHARED Loaded load(int r, int c) const {
    return {op.addend(op.addend.rows == 1 ? 0 : r, c), op.dropout.active() ? op.dropout.row(r)(c) : 1};
  }

  CDIB_SHARED void store(int r, int c, float product, Loaded loaded) const {
    const float x = product + loaded.addend;
    if (!op.gelu) {
      out(r, c) = x;
      return;
    }
    const math::ValueAndDerivative gelu = math::gelu(x);
    out(r, c) = gelu.value * loaded.keep;
    if (derivatives != nullptr) derivatives[out.index(r, c)] = gelu.derivative * loaded.keep;
  }
};

/// Puts the gradient before the activation in `result`, which may be the given one, and hands it on to the addend.
struct Deactivate {
  static constexpr int most_threads = strip_threads;

  ConstMatrix gradient;
  const float* derivatives;  // optional
  Matrix result;
  Gradient addend;  // optional

  __device__ void operator()() const {
    for (int first = 0; first < gradient.cols; first += Patch::width) {
      const Cells cells(gradient.rows, gradient.cols, first);
      const Patch values = cells.load(gradient.data) * cells.load(derivatives);
      cells.put(values, addend);
      cells.store(values, result.data);
    }
  }
};

struct LinearForward {
  using Shared = LowTile;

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

  __device__ void operator()(LowTile& product) const {
    const LinearOp& op = activate.op;
    product.across(block_x(), Side<true>{op.input}, Side<false>{op.weight}, tf32, activate);
  }
};

struct LinearBackward {
  using Shared = LowTile;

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

  __device__ void operator()(LowTile& product) const {
    deactivate();
    __syncthreads();
    bias_sums.put(deactivate.result);
    if (to_input.data != nullptr)
      product.across(block_x(), Side<true>{deactivate.result}, Side<true>{weight}, tf32,
                     PutCell{to_input, weight.rows});
  }
};

}  // namespace cdib::detail::cuda
