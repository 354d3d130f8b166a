#pragma once

#include "cdib/core/random.hpp"
#include "cdib/nn/ops/reductions.hpp"

// Random choices among numbered things.
namespace cdib::detail {

struct ChooseEvenly {
  Draws draws;
  int end;
  int* out;

  CDIB_SHARED void operator()(int r, int /*c*/) const { out[r] = draws.row(r).below(0, end); }
};

/// A number from [0, end) for each row.
template <class Tape>
Indices choose_evenly(Tape& tape, int rows, int end) {
  int* out = tape.device().template take<int>(rows);
  for_each(tape.device(), rows, 1, ChooseEvenly{tape.draws(), end, out});
  return {out, rows};
}

/// Where the running sum of some weights passes a fraction of their total. Rounding never picks a weight of zero.
template <class Weight>
CDIB_SHARED int passing(float share, int count, const Weight& weight) {
  float total = 0;
  for (int i = 0; i < count; ++i) total += weight(i);
  float left = share * total;
  int chosen = 0;
  for (int i = 0; i < count && left >= 0; ++i) {
    const float one = weight(i);
    if (one > 0) chosen = i;
    left -= one;
  }
  return chosen;
}

inline constexpr int stretch_of_columns = 128;

/// The weights, with each whole stretch of a row as a row of its own.
template <class Weight>
struct InStretches {
  Weight weight;
  int stretches;

  CDIB_SHARED float operator()(int i, int c) const {
    return weight(i / stretches, i % stretches * stretch_of_columns + c);
  }
};

template <class Weight, class AnyDraws>
struct ChooseColumn {
  Weight weight;
  int cols;
  ConstMatrix sums;  // of the whole stretches
  AnyDraws draws;
  int* out;

  CDIB_SHARED void operator()(int r, int /*c*/) const {
    const int row = r % sums.rows;
    const int rest_begins = sums.cols * stretch_of_columns;
    float rest = 0;
    for (int c = rest_begins; c < cols; ++c) rest += weight(row, c);
    const RandomRow random = draws.row(r);
    const int first = stretch_of_columns * passing(random.uniform(0), sums.cols + 1,
                                                   [&](int i) { return i < sums.cols ? sums(row, i) : rest; });
    const int count = first < rest_begins ? stretch_of_columns : cols - first;
    out[r] = first + passing(random.uniform(1), count, [&](int i) { return weight(row, first + i); });
  }
};

/// Chooses `count` columns in proportion to `weight(row, column)`, which has that many rows, or one for all. A choice
/// is of a stretch and then of a column in it, so that nearly all the work is one parallel pass.
template <class Device, class Weight, class AnyDraws>
void choose_columns(Device& device, int rows, int cols, const Weight& weight, AnyDraws draws, int count, int* out) {
  const int stretches = cols / stretch_of_columns;
  const Matrix sums = stretches > 0 ? take_matrix(device, rows, stretches) : Matrix{nullptr, rows, 0};
  sum_rows(device, rows * stretches, stretch_of_columns, InStretches<Weight>{weight, stretches}, PutRow{{sums.data}});
  for_each(device, count, 1, ChooseColumn<Weight, AnyDraws>{weight, cols, sums, draws, out});
}

/// Chooses `count` rows of a column, in proportion to its values.
template <class Pass, class AnyDraws>
int* choose_by(const nn::Tensor<Pass>& probabilities, AnyDraws draws, int count) {
  auto& device = probabilities.pass->device();
  int* out = device.template take<int>(count);
  choose_columns(device, 1, probabilities.rows, ElementOf{{probabilities.data, 1, probabilities.rows}}, draws, count,
                 out);
  return out;
}

}  // namespace cdib::detail

namespace cdib::nn {
using detail::choose_by;
using detail::choose_evenly;
}  // namespace cdib::nn
