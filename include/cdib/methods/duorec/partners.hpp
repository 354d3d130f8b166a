#pragma once

#include <cstdint>
#include <vector>

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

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

}  // namespace cdib::detail
