#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <vector>

#include "cdib/live/candidates.hpp"
#include "cdib/live/count_rule.hpp"

namespace cdib::detail::live {

/// The eligible items that a rule puts first, in its order.
inline Candidates candidates_by(const CountRule& rule, const EventCounts& counts, const Query& query) {
  constexpr std::size_t most_popular = 200;
  const History& history = query.history;
  const Rules& rules = query.rules;
  Candidates found;
  std::vector<bool> passed(counts.ids.size());
  const auto pass = [&](std::int32_t slot) {
    if (slot >= 0) passed[slot] = true;
  };
  const auto take = [&](std::string_view id, std::int32_t slot) {
    const std::int32_t item = query.network.items().find(id).value_or(-1);
    if (item >= 0 || slot >= 0) found.list.push_back({id, item, slot, {}});
    pass(slot);
  };

  for (const std::string_view id : history.items) found.slots.push_back(counts.slot_of(id));
  if (rules.exclude_seen) {
    std::ranges::for_each(found.slots, pass);
    for (const std::string_view id : history.also_seen) pass(counts.slot_of(id));
  } else {
    std::vector<std::tuple<double, double, std::string_view, std::int32_t>> own;
    for (const auto& [id, level] : rule.own_levels(history.items, history.times, counts.unit)) {
      const std::int32_t slot = counts.counted_slot_of(id);
      if (rules.admit(-1, id)) own.emplace_back(-level, -counts.count(slot), id, slot);
    }
    std::ranges::sort(own);
    for (const auto& [level, count, id, slot] : own) take(id, slot);
  }

  const int scale = counts.other_types.size() > 0 ? ItemCounts::slowest_scale : ItemCounts::main_scale;
  const auto eligible = [&](std::int32_t slot) { return !passed[slot] && rules.admit(-1, counts.ids[slot]); };
  for (const auto leader : counts.items.top(scale, most_popular, eligible)) take(counts.ids[leader.item], leader.item);
  return found;
}

}  // namespace cdib::detail::live
