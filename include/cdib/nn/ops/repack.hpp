#pragma once

#include <algorithm>

#include "cdib/nn/batch.hpp"

// Packs views whose lengths differ from the batch's into a number of rows that is known beforehand, as a replayed step
// needs.
namespace cdib::detail {

/// For each window of a batch, the `lengths[w]` items before `items[ends[w]]`.
struct LooseHistories {
  const int *items, *ends, *lengths;
};

/// In the rare batch that has too few rows, the longest histories lose their oldest items. Further windows, which
/// nothing reads, share the spare rows.
struct AllotRows {
  nn::RowWeights weights;
  int budget, spare_windows, longest;
  const int* lengths;
  int* offsets;

  CDIB_SHARED int length(int w, int cap) const { return weights[w] == 0 ? 1 : lengths[w] < cap ? lengths[w] : cap; }

  CDIB_SHARED void operator()(int /*r*/, int /*c*/) const {
    int cap = longest + 1, spare = -1;
    while (spare < 0) {
      --cap;
      spare = budget;
      for (int w = 0; w < weights.count; ++w) spare -= length(w, cap);
    }
    offsets[0] = 0;
    for (int w = 0; w < weights.count; ++w) offsets[w + 1] = offsets[w] + length(w, cap);
    for (int i = 0, w = weights.count; i < spare_windows; ++i, ++w)
      offsets[w + 1] = offsets[w] + 1 + (spare + i) / spare_windows;
  }
};

struct CopyHistories {
  LooseHistories from;
  int count;
  const int* offsets;
  int *items, *last, *window_of, *position_of;

  CDIB_SHARED void operator()(int w, int position) const {
    const int row = offsets[w] + position;
    if (row >= offsets[w + 1]) return;
    items[row] = w < count ? from.items[from.ends[w] - (offsets[w + 1] - row)] : 0;
    window_of[row] = w;
    position_of[row] = position;
    if (row + 1 == offsets[w + 1]) last[w] = row;
  }
};

struct Repacked {
  Indices items;
  Windows windows;
};

/// The histories get `budget` rows in all, which must be at least one each.
template <class Device>
Repacked repacked(Device& device, const nn::Batch& batch, LooseHistories histories, int budget) {
  const auto integers = [&](int size) { return device.template take<int>(size); };
  const int count = batch.windows.count, longest = batch.windows.longest;
  budget = std::min(budget, count * longest);
  const int spare_windows = budget / std::max(longest - 1, 1) + 1;
  const int all = count + spare_windows, rows = budget + spare_windows;

  int* offsets = integers(all + 1);
  for_each(device, 1, 1, AllotRows{batch.window_weights, budget, spare_windows, longest, histories.lengths, offsets});
  const CopyHistories copied{histories, count, offsets, integers(rows), integers(all), integers(rows), integers(rows)};
  for_each(device, all, longest, copied);
  return {{copied.items, rows},
          {all, longest, offsets, {copied.last, all}, {copied.window_of, rows}, {copied.position_of, rows}}};
}

}  // namespace cdib::detail

namespace cdib::nn {
using detail::repacked;
}  // namespace cdib::nn
