#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "cdib/generator/second_pass.hpp"
#include "cdib/nn/batch.hpp"

namespace cdib {
namespace detail {

/// Where each item's entries begin, and then for each training target its event and how many events precede that.
inline std::vector<int> targets_by_item(const TrainingEvents& events) {
  const EventLog& log = *events.log;
  std::vector<int> list{log.item_count() + 1};
  for (const std::int64_t count : events.target_counts()) list.push_back(list.back() + 2 * static_cast<int>(count));
  std::vector<int> next = list;
  list.resize(list.back());
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = events.first_target[user]; e < events.end[user]; ++e) {
      list[next[log.items[e]]++] = e;
      list[next[log.items[e]]++] = e - log.offsets[user];
    }
  }
  return list;
}

/// Draws, for each window, another training target of the same item; or its own, if there is no other.
struct DrawPartners {
  Draws draws;
  Indices by_item;
  Windows windows;
  Indices own_events, targets;
  int *events, *lengths;

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    const int first = by_item[targets[w]];
    const int others = (by_item[targets[w] + 1] - first) / 2 - 1;
    events[w] = own_events[w];
    lengths[w] = windows.length(w);
    if (others < 1) return;
    int entry = first + 2 * draws.row(w).below(0, others);
    if (by_item[entry] == own_events[w]) entry = first + 2 * others;
    events[w] = by_item[entry];
    lengths[w] = by_item[entry + 1] < windows.longest ? by_item[entry + 1] : windows.longest;
  }
};

/// Fits the partners into a number of rows that is known beforehand, as a replayed step needs. In the rare batch that
/// has too few, the longest lose their oldest items. Further windows, which nothing reads, share the spare rows.
struct PackPartners {
  nn::RowWeights weights;
  int budget, spare_windows, longest;
  int *lengths, *offsets;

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

struct CopyPartners {
  int partners;
  const int *log_items, *events, *offsets;
  int *items, *last, *window_of, *position_of;

  CDIB_SHARED void operator()(int w, int position) const {
    const int row = offsets[w] + position;
    if (row >= offsets[w + 1]) return;
    items[row] = w < partners ? log_items[events[w] - (offsets[w + 1] - row)] : 0;
    window_of[row] = w;
    position_of[row] = position;
    if (row + 1 == offsets[w + 1]) last[w] = row;
  }
};

}  // namespace detail

/// DuoRec's views: the history under other dropout, and another training history that led to the same item.
class SameTarget {
 public:
  static constexpr bool masked = false;
  static constexpr bool aligned = false;

  explicit SameTarget(const nn::Builder& builder)
      : again_(builder), by_item_(builder.lookup("targets_by_item", detail::targets_by_item)) {}

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 2> operator()(Step& step, const Mask& mask) const {
    const nn::Batch& batch = step.batch();
    auto& pass = *step.item_vectors().pass;
    const auto integers = [&](int size) { return pass.device().template take<int>(size); };
    const int count = batch.windows.count;
    const int longest = batch.windows.longest;
    const int budget = std::min(count * longest, 3 * batch.windows.rows() / 2 + 4 * longest);
    const int spare_windows = budget / std::max(longest - 1, 1) + 1;
    const int all = count + spare_windows, rows = budget + spare_windows;

    const detail::DrawPartners drawn{pass.draws(),     pass[by_item_],  batch.windows,  batch.last_events,
                                     batch.last.items, integers(count), integers(count)};
    for_each(pass.device(), count, 1, drawn);
    int* offsets = integers(all + 1);
    for_each(pass.device(), 1, 1,
             detail::PackPartners{batch.window_weights, budget, spare_windows, longest, drawn.lengths, offsets});
    const detail::CopyPartners copied{count,          batch.log_items, drawn.events,   offsets,
                                      integers(rows), integers(all),   integers(rows), integers(rows)};
    for_each(pass.device(), all, longest, copied);

    const nn::Windows windows{
        all, longest, offsets, {copied.last, all}, {copied.window_of, rows}, {copied.position_of, rows}};
    return {again_(step, mask)[0],
            {.inputs = step.item_vectors({copied.items, rows}), .windows = windows, .refined = false}};
  }

 private:
  SecondPass again_;
  nn::Lookup by_item_;
};

}  // namespace cdib
