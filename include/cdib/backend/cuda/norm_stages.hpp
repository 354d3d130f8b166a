#pragma once

#include <cstddef>

#include "cdib/backend/cuda/element_stages.hpp"

// A warp for each row. A lane reads its few columns more than once, but from the L1 cache.
namespace cdib::detail::cuda {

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

inline void mark_reads(const NormOp& op, Footprint& footprint) {
  footprint.by_rows(op.input.data, op.input.cols);
  footprint.by_rows(op.branch, op.input.cols);
  footprint.anywhere(op.gain, op.input.cols);
  footprint.anywhere(op.bias, op.input.cols);
}

struct NormForward {
  static constexpr int most_threads = strip_threads;

  NormOp op;
  Matrix out;
  float* moments;

  int rows() const { return out.rows; }

  void mark(Footprint& footprint) const {
    mark_reads(op, footprint);
    footprint.by_rows(out.data, out.cols);
    footprint.by_rows(moments, 2);
  }

  __device__ void operator()() const {
    const RowStrip strip(out.rows);
    for (int r = strip.first + warp(); r < strip.end; r += strip_threads / warp_size) of_row(r);
  }

  __device__ void of_row(int r) const {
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

struct NormBackward {
  static constexpr int most_threads = strip_threads;

  NormOp op;
  const float *moments, *out_gradient;
  Gradient to_input, to_branch;
  StripSums sums;  // the gain's gradient, and beside it the bias's

  int rows() const { return op.input.rows; }

  void mark(Footprint& footprint) const {
    mark_reads(op, footprint);
    footprint.by_rows(moments, 2);
    footprint.by_rows(out_gradient, op.input.cols);
    footprint.by_rows(to_input.data, op.input.cols);
    footprint.by_rows(to_branch.data, op.input.cols);
    sums.mark(footprint);
  }

  __device__ void operator()() const {
    const ConstMatrix above{out_gradient, op.input.rows, op.input.cols};
    const RowStrip strip(above.rows);
    for (int r = strip.first + warp(); r < strip.end; r += strip_threads / warp_size) of_row(r, above);
    sums.put(strip, [&](int r, int column) {
      const int c = column < above.cols ? column : column - above.cols;
      const float kept = above(r, c) * Keep(op.out_dropout, r)(c);
      return column < above.cols ? kept * Standardised(op, moments, r)(c) : kept;
    });
  }

  __device__ void of_row(int r, ConstMatrix above) const {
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
      if (to_input.data != nullptr) to_input.put(above.index(r, c), gradient);
      if (to_branch.data != nullptr) to_branch.put(above.index(r, c), gradient * z.x.keep(c));
    }
  }
};

}  // namespace cdib::detail::cuda
