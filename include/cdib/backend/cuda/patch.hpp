#pragma once

#include <cstddef>

#include "cdib/backend/combination.hpp"
#include "cdib/backend/cuda/block.hpp"

// A stage has few threads, so its time is that of the loads that wait for one another. A thread therefore takes eight
// values at once, and a branch holds nothing but loads: arithmetic there would wait for each in turn.
namespace cdib::detail::cuda {

inline constexpr int strip_threads = 256;
inline constexpr int strip_warps = strip_threads / warp_size;

/// A thread's values: a warp has two stretches of 128 columns, and a lane four columns of each.
struct Patch {
  static constexpr int stretches = 2, share = 4, size = stretches * share, width = share * warp_size;

  float values[size];

  template <class Value>
  __device__ static Patch of(const Value& value) {
    Patch patch;
    CDIB_UNROLL
    for (int i = 0; i < size; ++i) patch.values[i] = value(i);
    return patch;
  }
  __device__ static Patch all(float value) { return {{value, value, value, value, value, value, value, value}}; }
  __device__ static Patch by_stretch(float a, float b) { return {{a, a, a, a, b, b, b, b}}; }

  __device__ float operator[](int i) const { return values[i]; }

  __device__ Patch operator+(const Patch& other) const {
    return of([&](int i) { return values[i] + other[i]; });
  }
  __device__ Patch operator-(const Patch& other) const {
    return of([&](int i) { return values[i] - other[i]; });
  }
  __device__ Patch operator*(const Patch& other) const {
    return of([&](int i) { return values[i] * other[i]; });
  }

  /// In each place, the sum of its stretch. All of the warp calls this.
  __device__ Patch sums() const {
    return by_stretch(over_warp(Sum{}, (values[0] + values[1]) + (values[2] + values[3])),
                      over_warp(Sum{}, (values[4] + values[5]) + (values[6] + values[7])));
  }
};

static_assert(strip_rows == strip_warps * Patch::stretches);

/// Where a thread's patch is in a matrix. What lies outside is read as 0, and not written.
class Cells {
 public:
  /// Of the block's strip, from column `first` on.
  __device__ Cells(int height, int width, int first) : height_(height), width_(width) {
    CDIB_UNROLL
    for (int s = 0; s < Patch::stretches; ++s) {
      rows_[s] = block_x() * strip_rows + warp() * Patch::stretches + s;
      columns_[s] = first + lane();
    }
  }

  /// All of the block's stretches lie end to end.
  __device__ static Cells of_only_row(int width, int first) {
    Cells cells(1, width, first);
    CDIB_UNROLL
    for (int s = 0; s < Patch::stretches; ++s) {
      cells.columns_[s] += cells.rows_[s] * Patch::width;
      cells.rows_[s] = 0;
    }
    return cells;
  }

  __device__ int row(int i) const { return rows_[i / Patch::share]; }
  __device__ int column(int i) const { return columns_[i / Patch::share] + i % Patch::share * warp_size; }
  __device__ bool has(int i) const { return row(i) < height_ && column(i) < width_; }

  /// With `picked`, row r is read at picked[r].
  __device__ Patch load(Factor factor, const int* picked = nullptr) const {
    if (factor.data == nullptr) return Patch::all(1);
    const float* starts[Patch::stretches];
    CDIB_UNROLL
    for (int s = 0; s < Patch::stretches; ++s) {
      const int r = picked != nullptr && rows_[s] < height_ ? picked[rows_[s]] : rows_[s];
      starts[s] = factor.data + std::ptrdiff_t{r} * factor.row_step + (factor.by_column ? columns_[s] : 0);
    }
    const int step = factor.by_column ? warp_size : 0;
    return Patch::of([&](int i) { return has(i) ? starts[i / Patch::share][i % Patch::share * step] : 0; });
  }
  __device__ Patch load(const float* matrix) const { return load(Factor{matrix, width_, true}); }
  __device__ Patch load_row(const float* row) const { return load(Factor{row, 0, true}); }

  /// What a gradient is added to.
  __device__ Patch load(Gradient to) const { return to.adds && to.data != nullptr ? load(to.data) : Patch{}; }

  __device__ void store(const Patch& patch, float* matrix) const {
    CDIB_UNROLL
    for (int i = 0; i < Patch::size; ++i) {
      if (has(i)) matrix[std::ptrdiff_t{row(i)} * width_ + column(i)] = patch[i];
    }
  }

  __device__ void put(const Patch& patch, Gradient to) const {
    if (to.data != nullptr) store(load(to) + patch, to.data);
  }

  __device__ Patch inside(const Patch& patch) const {
    return Patch::of([&](int i) { return has(i) ? patch[i] : 0; });
  }

  __device__ Patch dropped(const Patch& patch, const Dropout& dropout) const {
    if (!dropout.active()) return patch;
    const Dropout::Row keep[] = {dropout.row(rows_[0]), dropout.row(rows_[1])};
    return Patch::of([&](int i) { return patch[i] * keep[i / Patch::share](column(i)); });
  }

 private:
  int height_, width_;
  int rows_[Patch::stretches], columns_[Patch::stretches];
};

}  // namespace cdib::detail::cuda
