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

/// A window's rows under a cap on their number.
struct CappedLength {
  nn::RowWeights weights;
  const int* lengths;

  CDIB_SHARED float operator()(int cap, int w) const {
    return static_cast<float>(weights[w] == 0 ? 1 : lengths[w] < cap ? lengths[w] : cap);
  }
};

/// In the rare batch that has too few rows, the longest histories lose their oldest items.
struct ChooseCap {
  const float* totals;  // of the rows, under each cap
  int budget, longest;
  int* chosen;

  CDIB_SHARED bool fits(int cap) const { return cap <= longest && static_cast<int>(totals[cap]) <= budget; }

  CDIB_SHARED void operator()(int cap, int /*c*/) const {
    if (fits(cap) && !fits(cap + 1)) *chosen = cap;
  }
};

/// The rows of window number i of a group. Further windows, which nothing reads, share the spare rows.
struct RowsInGroup {
  static constexpr int size = 64;

  CappedLength length;
  ChooseCap cap;
  int spare_windows;

  CDIB_SHARED float operator()(int group, int i) const {
    const int w = group * size + i;
    if (w < length.weights.count) return length(*cap.chosen, w);
    const int spare = cap.budget - static_cast<int>(cap.totals[*cap.chosen]);
    const int rows = 1 + (spare + w - length.weights.count) / spare_windows;
    return static_cast<float>(rows);
  }
};

/// Window w's offset is the sum of the earlier windows in its group, and of the earlier groups.
struct RowsBefore {
  RowsInGroup rows;
  const float* of_groups;

  CDIB_SHARED float operator()(int w, int c) const {
    constexpr int size = RowsInGroup::size;
    if (c < size) return c < w % size ? rows(w / size, c) : 0;
    return c - size < w / size ? of_groups[c - size] : 0;
  }
};

struct PutOffset {
  int* offsets;

  CDIB_SHARED void operator()(int w, float rows) const { offsets[w] = static_cast<int>(rows); }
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

  if (rows > 1 << 24) throw InputError("a batch's views have too many rows: lower batch or max_length");  // for floats

  const CappedLength length{batch.window_weights, histories.lengths};
  auto* totals = device.template take<float>(longest + 1);
  sum_rows(device, longest + 1, count, length, PutRow{{totals}});
  const ChooseCap cap{totals, budget, longest, integers(1)};
  for_each(device, longest + 1, 1, cap);
  int* offsets = integers(all + 1);
  const RowsInGroup in_group{length, cap, spare_windows};
  const int groups = all / RowsInGroup::size;
  auto* of_groups = device.template take<float>(groups);
  sum_rows(device, groups, RowsInGroup::size, in_group, PutRow{{of_groups}});
  sum_rows(device, all + 1, RowsInGroup::size + groups, RowsBefore{in_group, of_groups}, PutOffset{offsets});
  const CopyHistories copied{histories, count, offsets, integers(rows), integers(all), integers(rows), integers(rows)};
  for_each(device, all, longest, copied);
  return {{copied.items, rows},
          {all, longest, offsets, {copied.last, all}, {copied.window_of, rows}, {copied.position_of, rows}}};
}

}  // namespace cdib::detail

namespace cdib::nn {
using detail::repacked;
}  // namespace cdib::nn
