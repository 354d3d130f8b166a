#pragma once

#include <type_traits>

#include "cdib/backend/cuda/element_stages.hpp"

namespace cdib::detail::cuda {

/// Calls `use(cells, what make(cells) returns)` for each patch of a strip, in each of several passes. Most rows are one
/// patch wide, so the first is made only once.
template <class Make>
class Passes {
 public:
  __device__ Passes(ConstMatrix shape, Make make) : shape_(shape), make_(make), first_(make(cells(0))) {}

  template <class Use>
  __device__ void operator()(const Use& use) const {
    for (int first = 0; first < shape_.cols; first += Patch::width)
      use(cells(first), first == 0 ? first_ : make_(cells(first)));
  }

  /// In each place, the mean of its row of `term(cells, made)`.
  template <class Term>
  __device__ Patch mean(const Term& term) const {
    Patch sum{};
    (*this)([&](const Cells& at, const Made& made) { sum = sum + at.inside(term(at, made)); });
    return sum.sums() * Patch::all(1 / static_cast<float>(shape_.cols));
  }

 private:
  using Made = std::invoke_result_t<Make, Cells>;

  __device__ Cells cells(int first) const { return {shape_.rows, shape_.cols, first}; }

  ConstMatrix shape_;
  Make make_;
  Made first_;
};

/// input + drop(branch)
__device__ inline Patch residual(const NormOp& op, const Cells& cells) {
  const Patch input = cells.load(op.input.data);
  return op.branch != nullptr ? input + cells.dropped(cells.load(op.branch), op.branch_dropout) : input;
}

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
    struct Loaded {
      Patch gain, bias, x;
    };
    const Passes passes(op.input, [&](const Cells& cells) {
      return Loaded{cells.load_row(op.gain), cells.load_row(op.bias), residual(op, cells)};
    });
    const Patch mean = passes.mean([](const Cells& /*cells*/, const Loaded& in) { return in.x; });
    const Patch variance =
        passes.mean([&](const Cells& /*cells*/, const Loaded& in) { return (in.x - mean) * (in.x - mean); });
    const Patch scale = Patch::by_stretch(NormOp::scale_for(variance[0]), NormOp::scale_for(variance[Patch::share]));
    passes([&](const Cells& cells, const Loaded& in) {
      cells.store(cells.dropped((in.x - mean) * scale * in.gain + in.bias, op.out_dropout), out.data);
    });
    if (moments == nullptr) return;
    Cells(out.rows, 2, 0).store(Patch::of([&](int i) { return lane() == 0 ? mean[i] : scale[i]; }), moments);
  }
};

struct NormBackward {
  static constexpr int most_threads = strip_threads;
  struct Shared {
    float of_warp[strip_warps][2 * Patch::width];
  };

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

  __device__ void operator()(Shared& shared) const {
    struct Loaded {
      Patch z, kept, to_z;  // z is the standardised input
    };
    const Cells starts(op.input.rows, warp_size, 0);
    const auto moment = [&](int which) {
      const Patch loaded = starts.load(Factor{moments + which, 2});
      return Patch::by_stretch(loaded[0], loaded[Patch::share]);
    };
    const Patch mean = moment(0), scale = moment(1);
    const Passes passes(op.input, [&](const Cells& cells) {
      const Patch above = cells.load(out_gradient), gain = cells.load_row(op.gain);
      const Patch z = (residual(op, cells) - mean) * scale, kept = cells.dropped(above, op.out_dropout);
      return Loaded{z, kept, kept * gain};
    });
    const Patch along_ones = passes.mean([](const Cells& /*cells*/, const Loaded& in) { return in.to_z; });
    const Patch along_z = passes.mean([](const Cells& /*cells*/, const Loaded& in) { return in.to_z * in.z; });
    passes([&](const Cells& cells, const Loaded& in) {
      const Patch gradient = scale * (in.to_z - along_ones - in.z * along_z);
      cells.put(gradient, to_input);
      if (to_branch.data != nullptr) cells.put(cells.dropped(gradient, op.branch_dropout), to_branch);
      put_sums(shared, cells.column(0) - lane(), in.kept * in.z, in.kept);
    });
  }

 private:
  /// Of the columns from `first` on.
  __device__ void put_sums(Shared& shared, int first, const Patch& to_gain, const Patch& to_bias) const {
    CDIB_UNROLL
    for (int j = 0; j < Patch::share; ++j) {
      shared.of_warp[warp()][j * warp_size + lane()] = to_gain[j] + to_gain[Patch::share + j];
      shared.of_warp[warp()][Patch::width + j * warp_size + lane()] = to_bias[j] + to_bias[Patch::share + j];
    }
    __syncthreads();
    float sum = 0;
    CDIB_UNROLL
    for (const auto& of_warp : shared.of_warp) sum += of_warp[thread()];
    const int c = first + thread() % Patch::width;
    if (c < op.input.cols) sums.parts(block_x(), thread() / Patch::width * op.input.cols + c) = sum;
    __syncthreads();
  }
};

}  // namespace cdib::detail::cuda
