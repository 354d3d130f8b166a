#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cdib/data/cases.hpp"
#include "cdib/eval/metrics.hpp"

namespace cdib::detail {

/// Groups the ranks of these cases by basket, by type, and by whether they are tied.
inline void add_breakdowns(Metrics& metrics, const Cases& cases) {
  if (!cases.log) return;
  const EventLog& log = whole_log_of(cases);
  const std::vector<std::int32_t> events = events_of(cases);
  const std::vector<int> ranks = metrics.all().ranks;
  std::map<std::int32_t, Ranks> baskets;  // by their first event
  Ranks untied;
  const IsTarget is_target(log);
  for (std::size_t i = 0; i < events.size(); ++i) {
    const std::int32_t event = events[i];
    const std::int32_t user = event < 0 ? 0 : user_of(log, event);
    if (event <= log.offsets[user] || log.times[event] != log.times[event - 1]) untied.ranks.push_back(ranks[i]);
    if (event < 0) continue;
    if (log.has_baskets()) baskets[history_end(log, user, event)].ranks.push_back(ranks[i]);
    if (log.types.empty()) continue;
    // An item is one case of its basket, and counts for each target type that it has there.
    const std::int32_t end = log.has_baskets() ? basket_end(log, event, log.offsets[user + 1]) : event + 1;
    std::bitset<most_types> credited;
    for (std::int32_t e = event; e < end; ++e) {
      if (log.items[e] != log.items[event] || !is_target(e) || credited[log.types[e]]) continue;
      credited.set(log.types[e]);
      metrics.by_type[std::string(log.type_ids[log.types[e]])].ranks.push_back(ranks[i]);
    }
  }

  for (auto& [first, basket] : baskets) {
    if (first > log.offsets[user_of(log, first)]) metrics.returning_baskets.baskets.push_back(basket);
    metrics.baskets.baskets.push_back(std::move(basket));
  }
  const bool often_tied = !ranks.empty() && 10 * untied.ranks.size() <= 9 * ranks.size();
  if (often_tied && !log.has_baskets()) metrics.untied = std::move(untied);
}

}  // namespace cdib::detail
