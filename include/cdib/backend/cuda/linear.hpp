#pragma once

#include <algorithm>
#include <cstddef>

#include "cdib/backend/cuda/column_sums.hpp"
#include "cdib/backend/cuda/matmul.hpp"

// A small layer is one kernel each way. A large one has cuBLAS's matmuls, and kernels around them.
namespace cdib::detail::cuda {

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

inline bool is_small(const LinearOp& op) {
  constexpr int fewest_rows = 128;  // so that a vast weight, of which each strip has a part, is never small
  return op.weight.size() * std::max(op.input.rows, fewest_rows) <= Device::limits.small_layer;
}

inline void linear(Device& device, const LinearOp& op, Matrix out, float* derivatives) {
  if (is_small(op)) return multiply_small<true, false>(device, op.input, op.weight, Activate{op, out, derivatives});
  multiply(device, {op.input}, {op.weight}, {out.data});
  for_each(device, out.rows, out.cols, Activate{op, out, derivatives});
}

/// An element of the gradient before the activation.
struct Deactivated {
  Matrix gradient;
  const float* derivatives;  // optional

  CDIB_SHARED float operator()(int r, int c) const {
    return gradient(r, c) * (derivatives != nullptr ? derivatives[gradient.index(r, c)] : 1);
  }
};

/// Leaves that in the gradient's place, and hands it on to the addend.
struct Deactivate {
  Deactivated of;
  Gradient addend;  // optional

  CDIB_SHARED float operator()(int r, int c) const {
    const float value = of(r, c);
    if (of.derivatives != nullptr) of.gradient(r, c) = value;
    if (addend.data != nullptr) addend.put(of.gradient.index(r, c), value);
    return value;
  }
};

/// A bias is the weight of one more input, which is always 1.
struct InputOrOne {
  ConstMatrix input;

  CDIB_SHARED float operator()(int r, int c) const { return c < input.cols ? input(r, c) : 1; }
};

/// The first blocks make the weight's gradient, in a part for each strip of rows. The others make the input's.
struct SmallLayerBackward {
  static constexpr int most_threads = tile_threads;
  static constexpr int strip = 2 * ProductTile::depth;
  using Shared = ProductTile;

  ConstMatrix input, weight;
  Deactivated above;
  int part_rows;  // the weight's, and perhaps the bias
  float* parts;
  Gradient to_input;

  CDIB_SHARED int strips() const { return pieces(input.rows, strip); }
  CDIB_SHARED int part_size() const { return part_rows * weight.cols; }
  CDIB_SHARED int weight_blocks() const { return strips() * ProductTile::tiles(part_rows, weight.cols); }

  __device__ void operator()(ProductTile& product) const {
    if (block_x() >= weight_blocks()) {
      product(block_x() - weight_blocks(), Side<true, Deactivated>{above, input.rows},
              Side<true, ConstMatrix>{weight, weight.rows}, 0, weight.cols, PutCell{to_input, input.cols});
      return;
    }
    const int part = block_x() % strips();
    product(block_x() / strips(), Side<false, InputOrOne>{{input}, part_rows},
            Side<false, Deactivated>{above, weight.cols}, part * strip, min(input.rows, (part + 1) * strip),
            PutCell{{parts + std::ptrdiff_t{part} * part_size()}, weight.cols});
  }
};

inline void small_layer_backward(Device& device, const LinearOp& op, Deactivated above, const LinearGradients& to) {
  const bool has_bias = to.addend.data != nullptr && op.addend.rows < op.input.rows;
  if (to.addend.data != nullptr && !has_bias) {
    for_each(device, op.input.rows, op.weight.cols, Deactivate{above, to.addend});
    above.derivatives = nullptr;
  }
  SmallLayerBackward kernel{op.input, op.weight, above, op.weight.rows + (has_bias ? 1 : 0), nullptr, to.input};
  kernel.parts = device.take<float>(static_cast<std::size_t>(kernel.strips()) * kernel.part_size());
  const int input_blocks = to.input.data != nullptr ? ProductTile::tiles(op.input.rows, op.input.cols) : 0;
  launch(device, dim3(kernel.weight_blocks() + input_blocks), kernel);

  const auto size = static_cast<int>(op.weight.size());
  if (has_bias) put_sum(device, {kernel.parts + size, kernel.strips(), op.weight.cols, kernel.part_size()}, to.addend);
  put_sum(device, {kernel.parts, kernel.strips(), size, kernel.part_size()}, {to.weight, true});
}

inline void linear_backward(Device& device, const LinearOp& op, const float* derivatives, Matrix out_gradient,
                            const LinearGradients& to) {
  const Deactivated above{out_gradient, op.gelu ? derivatives : nullptr};
  if (is_small(op)) return small_layer_backward(device, op, above, to);
  if (op.addend.rows == 1 && to.addend.data != nullptr) {
    sum_columns(device, out_gradient.rows, out_gradient.cols, Deactivate{above, {}}, to.addend);
  } else if (op.gelu || to.addend.data != nullptr) {
    for_each(device, out_gradient.rows, out_gradient.cols, Deactivate{above, to.addend});
  }
  if (to.input.data != nullptr) multiply(device, {out_gradient}, transposed(op.weight), to.input);
  multiply(device, transposed(op.input), {out_gradient}, {to.weight, true});
}

}  // namespace cdib::detail::cuda
