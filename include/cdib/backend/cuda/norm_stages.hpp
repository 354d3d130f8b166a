#pragma once

#include <cstddef>

#include "cdib/backend/cuda/column_sums.hpp"

// A warp for each row. A lane reads its few columns more than once, but from the L1 cache.
namespace cdib::detail::cuda {

inline constexpr int norm_rows = 8;  // of a block

/// A row of input + drop(branch).
struct Residual {
  const float* input;
  const float* branch;
  Keep keep;

  __device__ Residual(const NormOp& op, int r)
      : input(op.input.row(r)),
        branch(op.branch != nullptr ? op.branch + op.input.index(r, 0) : nullptr),
        keep(op.branch_dropout, r) {}

  __device__ float operator()(int c) const { return branch != nullptr ? fmaf(branch[c], keep(c), input[c]) : input[c]; }
};

struct Standardised {
  Residual x;
  float mean, scale;

  __device__ Standardised(const NormOp& op, const float* moments, int r)
      : x(op, r), mean(moments[2 * r]), scale(moments[2 * r + 1]) {}

  __device__ float operator()(int c) const { return (x(c) - mean) * scale; }
};

struct NormForward {
  static constexpr int most_threads = norm_rows * warp_size;

  NormOp op;
  Matrix out;
  float* moments;

  __device__ void operator()() const {
    const int r = block_x() * norm_rows + warp();
    if (r >= out.rows) return;
    const float share = 1 / static_cast<float>(out.cols);
    const Residual x(op, r);
    float sum = 0;
    for (int c = lane(); c < out.cols; c += warp_size) sum += x(c);
    const float mean = share * over_warp(Sum{}, sum);
    float squares = 0;
    for (int c = lane(); c < out.cols; c += warp_size) squares += (x(c) - mean) * (x(c) - mean);
    const float scale = NormOp::scale_for(share * over_warp(Sum{}, squares));

    const Keep keep(op.out_dropout, r);
    for (int c = lane(); c < out.cols; c += warp_size) {
      out(r, c) = ((x(c) - mean) * scale * op.gain[c] + op.bias[c]) * keep(c);
    }
    if (moments == nullptr || lane() != 0) return;
    moments[2 * r] = mean;
    moments[2 * r + 1] = scale;
  }
};

inline void norm(Device& device, const NormOp& op, Matrix out, float* moments) {
  launch(device, dim3(pieces(out.rows, norm_rows)), NormForward{op, out, moments});
}

struct NormBackward {
  NormOp op;
  const float* moments;
  ConstMatrix above;
  NormGradients to;

  __device__ void operator()() const {
    const int r = block_x() * norm_rows + warp();
    if (r >= above.rows) return;
    const float share = 1 / static_cast<float>(above.cols);
    const Standardised z(op, moments, r);
    const Keep keep(op.out_dropout, r);
    const auto to_z = [&](int c) { return above(r, c) * keep(c) * op.gain[c]; };
    float along_ones = 0;
    float along_z = 0;
    for (int c = lane(); c < above.cols; c += warp_size) {
      along_ones += to_z(c);
      along_z += to_z(c) * z(c);
    }
    along_ones = share * over_warp(Sum{}, along_ones);
    along_z = share * over_warp(Sum{}, along_z);

    for (int c = lane(); c < above.cols; c += warp_size) {
      const float gradient = z.scale * (to_z(c) - along_ones - z(c) * along_z);
      if (to.input.data != nullptr) to.input.put(above.index(r, c), gradient);
      if (to.branch.data != nullptr) to.branch.put(above.index(r, c), gradient * z.x.keep(c));
    }
  }
};

/// The gradients of the gain and the bias, side by side as a matrix of twice the width.
struct GainAndBias {
  NormBackward norm;

  __device__ float operator()(int r, int column) const {
    const int width = norm.above.cols;
    const int c = column < width ? column : column - width;
    const float kept = norm.above(r, c) * Keep(norm.op.out_dropout, r)(c);
    return column < width ? kept * Standardised(norm.op, norm.moments, r)(c) : kept;
  }
};

/// The first blocks take the rows back, and the others sum for the gain and the bias.
struct NormGradientBlocks {
  using Sums = SumStrips<GainAndBias>;
  using Shared = Sums::Shared;
  static constexpr int most_threads = Sums::most_threads;
  static_assert(most_threads == norm_rows * warp_size);

  Sums sums;
  int row_blocks;

  __device__ void operator()(Shared& shared) const {
    block_x() < row_blocks ? sums.term.norm() : sums.as_block(block_x() - row_blocks, shared);
  }
};

inline void norm_backward(Device& device, const NormOp& op, const float* moments, ConstMatrix out_gradient,
                          const NormGradients& to) {
  const int rows = out_gradient.rows, width = out_gradient.cols;
  const NormGradientBlocks kernel{{device, rows, 2 * width, {{op, moments, out_gradient, to}}},
                                  pieces(rows, norm_rows)};
  launch(device, dim3(kernel.row_blocks + kernel.sums.blocks()), kernel);
  put_sum(device, kernel.sums.parts(0, width), {to.gain, true});
  put_sum(device, kernel.sums.parts(width, width), {to.bias, true});
}

}  // namespace cdib::detail::cuda
