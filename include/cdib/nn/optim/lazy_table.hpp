#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "cdib/backend/bytes.hpp"
#include "cdib/backend/operations.hpp"
#include "cdib/nn/autograd/tensor.hpp"

// Adam and weight averaging for a table of which a step touches few rows, at the cost of those rows alone.
//
// Under Adam, a gradient goes on moving its row for some ten steps, by step_size g / sqrt(v) in all. Here it makes that
// whole move at once, so an untouched row stands still and needs no first moment. The second moment and the average
// make up for the steps that they missed in closed form, and are exactly those of updating every row at every step.
namespace cdib::detail {

/// Parts of a table's gradient: `rows[r]` is added to the row `indices[r]`.
struct RowGradients {
  Indices indices;
  ConstMatrix rows;
};

/// What remains, after step `to`, of the gap between a row's average and its weights, if those last changed at `from`.
CDIB_SHARED float gap_left(double averaging, std::int64_t from, std::int64_t to) {
  if (from == to) return 1;
  const auto power = [=](std::int64_t steps) { return pow(averaging, static_cast<double>(steps)); };
  return static_cast<float>(power(to - from) * (1 - power(from)) / (1 - power(to)));
}

struct RowDecay {
  float square;
  float gap;
  float weight;
};

/// Points each touched row at the first mention of it, and works out that row's missed steps.
struct CatchUp {
  Indices indices;
  const int* places;
  const std::int64_t* step;
  double averaging, kept;
  std::int64_t* touched_at;
  int* firsts;
  RowDecay* decays;

  CDIB_SHARED void operator()(int r, int /*c*/) const {
    firsts[r] = places[indices[r]];
    if (firsts[r] != r) return;
    std::int64_t& last = touched_at[indices[r]];
    const auto missed = static_cast<double>(*step - last);
    decays[r] = {static_cast<float>(pow(double{AdamOp::beta2}, missed)), gap_left(averaging, last, *step - 1),
                 kept < 1 ? static_cast<float>(pow(kept, missed)) : 1};
    last = *step;
  }
};

/// The first mention of each touched row has its whole gradient.
struct RowUpdate {
  Indices indices;
  const int* firsts;
  const RowDecay* decays;
  ConstMatrix gradients;
};

template <bool Averaged>
struct UpdateRows : RowUpdate {
  const AdamRates* rates;
  Matrix weights;
  float* squares;
  float* averages;

  CDIB_SHARED void operator()(int r, int begin, int end) const {
    if (firsts[r] != r) return;
    const std::ptrdiff_t start = weights.index(indices[r], 0);
    const RowDecay decay = decays[r];
    const AdamRates now = *rates;
    CDIB_SIMD
    for (int c = begin; c < end; ++c) {
      const std::ptrdiff_t i = start + c;
      const float gradient = gradients(r, c);
      const float square = decay.square * squares[i] + (1 - AdamOp::beta2) * gradient * gradient;
      const float old = weights.data[i];
      const float weight =
          decay.weight * old - now.learning_rate * gradient / (math::sqrt(square * now.square_scale) + AdamOp::epsilon);
      squares[i] = square;
      weights.data[i] = weight;
      if constexpr (Averaged) {
        const float average = old + decay.gap * (averages[i] - old);
        averages[i] = average + now.ema_rate * (weight - average);
      }
    }
  }
};

template <class Device>
struct LazyTable {
  int rows, cols;
  BufferOn<float, Device> weights, squares;
  BufferOn<float, Device> averages;  // as of each row's last touch; empty if the table isn't averaged
  BufferOn<std::int64_t, Device> touched_at;

  LazyTable(Device& device, nn::Weight weight, bool averaged)
      : rows(weight.rows),
        cols(weight.cols),
        weights(weight.size()),
        squares(zeros_on<float>(device, weight.size())),
        averages(averaged ? BufferOn<float, Device>(weight.size()) : BufferOn<float, Device>()),
        touched_at(zeros_on<std::int64_t>(device, rows)) {}

  bool averaged() const { return averages.size() > 0; }

  /// `kept` is what weight decay leaves of a row in a step. A row decays when it is touched, for all the steps since.
  /// This changes no weight yet.
  RowUpdate prepare(Device& device, RowGradients touched, const Settings& settings, double kept,
                    const std::int64_t* step) const {
    const int count = touched.indices.count;
    const Matrix sums = take_matrix(device, count, cols);
    device.zero(sums.data, sums.size());
    int* places = device.template take<int>(rows);
    first_places(device, touched.indices, places);
    int* firsts = device.template take<int>(count);
    auto* decays = device.template take<RowDecay>(count);
    for_each(device, count, 1,
             CatchUp{touched.indices, places, step, settings.averaging, kept, touched_at.data(), firsts, decays});

    scatter_add(device, {firsts, count}, touched.rows, sums);
    return {touched.indices, firsts, decays, sums};
  }

  void apply(Device& device, const RowUpdate& update, const AdamRates* rates) const {
    const auto run = [&]<class Update>(Update* /*type*/) {
      for_each_stretch(device, update.indices.count, cols,
                       Update{update, rates, Matrix{weights.data(), rows, cols}, squares.data(), averages.data()});
    };
    if (averaged()) {
      run(static_cast<UpdateRows<true>*>(nullptr));
    } else {
      run(static_cast<UpdateRows<false>*>(nullptr));
    }
  }

  /// Every row's average after step `step`. It changes nothing, so that training doesn't depend on who has looked.
  Bytes averages_after(Device& device, double averaging, std::int64_t step) const {
    Bytes result = snapshot(device, averages.data(), averages.size());
    const Bytes now = glimpse(device, weights.data(), weights.size());
    const Bytes touches = glimpse(device, touched_at.data(), touched_at.size());
    const Matrix average{result.edit<float>().data(), rows, cols};
    const ConstMatrix weight{now.as<float>().data(), rows, cols};
    for (int r = 0; r < rows; ++r) {
      const float gap = gap_left(averaging, std::clamp<std::int64_t>(touches.as<std::int64_t>()[r], 0, step), step);
      for (int c = 0; c < cols; ++c) average(r, c) = weight(r, c) + gap * (average(r, c) - weight(r, c));
    }
    return result;
  }
};

}  // namespace cdib::detail
