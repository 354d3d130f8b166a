#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "cdib/data/dropped_rows.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/serve/query.hpp"

namespace cdib::detail {

/// A user's items before event `end`, as raw ids, with their times in a model's unit. If neither has times, their order
/// stands in, which still tells baskets apart.
inline Ids history_of(const EventLog& log, std::int32_t user, std::int32_t end, TimeUnit unit) {
  Ids history, types, seen;
  for (std::int32_t e = log.offsets[user]; e < end; ++e) {
    history.push_back(log.item_ids[log.items[e]]);
    if (!log.types.empty()) types.push_back(log.type_ids[log.types[e]]);
  }
  const Rows dropped = dropped_before(log, user, end < log.offsets[user + 1] ? log.times[end] : INT64_MAX);
  for (std::int32_t row = dropped.first; row < dropped.first + dropped.count; ++row)
    seen.push_back(log.dropped->item_ids[log.dropped->items[row]]);
  history.of_user(log.user_ids[user]).of_types(types).having_seen(seen);
  if ((log.time_unit == TimeUnit::order) == (unit == TimeUnit::order)) {
    std::vector<std::int64_t> times;
    for (std::int32_t e = log.offsets[user]; e < end; ++e)
      times.push_back(convert_time(log.times[e], log.time_unit, unit));
    history.at_times(std::move(times));
  }
  return history;
}

/// Those of some users from `first` on: few enough for k hits each to take little memory.
inline std::vector<Ids> group_of_histories(const EventLog& log, std::int32_t first, TimeUnit unit, int k) {
  const std::int32_t most = std::clamp((1 << 20) / std::max(k, 1), 1, 4096);
  std::vector<Ids> histories;
  for (std::int32_t user = first; user < std::min(first + most, log.user_count()); ++user)
    histories.push_back(history_of(log, user, log.offsets[user + 1], unit));
  return histories;
}

/// Calls `use(first user, histories)` for each such group.
template <class Use>
void for_each_group_of_users(const EventLog& log, TimeUnit unit, int k, const Use& use) {
  for (std::int32_t first = 0; first < log.user_count();) {
    std::vector<Ids> histories = group_of_histories(log, first, unit, k);
    use(first, std::span(histories));
    first += static_cast<std::int32_t>(histories.size());
  }
}

}  // namespace cdib::detail
