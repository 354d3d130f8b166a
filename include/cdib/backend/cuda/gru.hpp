#pragma once

#include <cstddef>

#include "cdib/backend/cuda/block.hpp"
#include "cdib/backend/gru_cell.hpp"

// A block takes one window through all its positions.
namespace cdib::detail::cuda {

struct GruForward {
  static constexpr int most_threads = 128;

  GruOp op;
  Matrix states;

  __device__ void operator()() const {
    const int first = op.windows.offsets[block_x()];
    const int width = op.width();
    for (int row = first; row < op.windows.offsets[block_x() + 1]; ++row) {
      for (int c = thread(); c < width; c += threads()) {
        // A thread needs only its own three columns of the matmul, but all of the state before.
        float sums[3] = {};
        for (int k = 0; k < width && row > first; ++k) {
          CDIB_UNROLL
          for (int part = 0; part < 3; ++part) sums[part] += states(row - 1, k) * op.recurrent(k, part * width + c);
        }
        CDIB_UNROLL
        for (int part = 0; part < 3; ++part) op.recalled(row, part * width + c) = sums[part];
        op.before(row, c) = row > first ? states(row - 1, c) : 0;
        states(row, c) = op.state(row, c);
      }
      __syncthreads();
    }
  }
};

struct GruBackward {
  static constexpr int most_threads = 128;

  GruOp op;
  ConstMatrix out_gradient;
  Matrix to_inputs, to_recalled;
  Matrix carried;  // a row for each window

  __device__ void operator()() const {
    const int window = block_x();
    const int end = op.windows.offsets[window + 1];
    for (int row = end - 1; row >= op.windows.offsets[window]; --row) {
      for (int c = thread(); c < op.width(); c += threads()) {
        float gradient = out_gradient(row, c);
        if (row + 1 < end) {
          gradient += carried(window, c);
          for (int k = 0; k < to_recalled.cols; ++k) gradient += to_recalled(row + 1, k) * op.recurrent(c, k);
        }
        carried(window, c) = op.backward(row, c, gradient, to_inputs, to_recalled);
      }
      __syncthreads();
    }
  }
};

inline void gru(Device& device, const GruOp& op, Matrix states) {
  launch(device, dim3(op.windows.count), GruForward{op, states});
}

inline void gru_backward(Device& device, const GruOp& op, ConstMatrix out_gradient, Matrix to_inputs,
                         Matrix to_recalled) {
  const Matrix carried{device.take<float>(op.before.index(op.windows.count, 0)), op.windows.count, op.width()};
  launch(device, dim3(op.windows.count), GruBackward{op, out_gradient, to_inputs, to_recalled, carried});
}

}  // namespace cdib::detail::cuda
