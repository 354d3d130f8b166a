#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cdib/core/random.hpp"
#include "cdib/data/event_log.hpp"

// A basket is one user's events of one time.
namespace cdib::detail {

/// Where the history of a user's event ends: at the event, or at the start of its basket. The event may be the user's
/// end.
inline std::int32_t history_end(const EventLog& log, std::int32_t user, std::int32_t event) {
  if (!log.has_baskets() || event == log.offsets[user + 1]) return event;
  const auto times = log.times.begin();
  return static_cast<std::int32_t>(std::lower_bound(times + log.offsets[user], times + event, times[event]) - times);
}

/// The end of the basket that starts at `begin`, or `limit` if that comes first.
inline std::int32_t basket_end(const EventLog& log, std::int32_t begin, std::int32_t limit) {
  std::int32_t end = begin + 1;
  while (end < limit && log.times[end] == log.times[begin]) ++end;
  return end;
}

/// The fraction of cases, which are all events but each user's first, that have the time of the event before.
inline double tie_share(const EventLog& log) {
  std::int64_t tied = 0, cases = 0;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user] + 1; e < log.offsets[user + 1]; ++e, ++cases)
      tied += log.times[e] == log.times[e - 1] ? 1 : 0;
  }
  return cases > 0 ? static_cast<double>(tied) / static_cast<double>(cases) : 0;
}

/// Where every case is tied, no basket follows another, and only the rows' order is left to learn from.
inline bool looks_like_baskets(const EventLog& log) {
  const double share = tie_share(log);
  return share >= 0.7 && share < 1;
}

/// An encoder reads a basket in the order of these keys, so that the order of its rows changes nothing.
inline std::int64_t key_in_basket(std::string_view item, std::int64_t time, TimeUnit unit) {
  return static_cast<std::int64_t>(subkey(time / ticks_per_second(unit), item));
}

/// No event moves past one for which `is_boundary(event)` holds.
template <class IsBoundary>
void order_baskets(EventLog& log, const IsBoundary& is_boundary) {
  const auto key = [&](std::int32_t e) {
    return key_in_basket(log.item_ids[log.items[e]], log.times[e], log.time_unit);
  };
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t begin = log.offsets[user], end = begin; begin < log.offsets[user + 1]; begin = end) {
      for (++end; end < log.offsets[user + 1] && log.times[end] == log.times[begin] && !is_boundary(end);) ++end;
      if (end - begin > 1) sort_events(log, begin, end, key);
    }
  }
}

inline void order_baskets(EventLog& log) {
  order_baskets(log, [](std::int32_t /*event*/) { return false; });
}

/// Gives each row the last time of its user's rows with the same basket id, which is when that basket was complete.
inline void give_baskets_one_time(EventRows& rows, const std::vector<std::int32_t>& basket_ids) {
  const auto key = [&](std::size_t row) { return std::int64_t{rows.users.numbers[row]} << 32 | basket_ids[row]; };
  std::unordered_map<std::int64_t, std::int64_t> last_times;
  for (std::size_t row = 0; row < basket_ids.size(); ++row) {
    std::int64_t& last = last_times.try_emplace(key(row), rows.times[row]).first->second;
    last = std::max(last, rows.times[row]);
  }
  for (std::size_t row = 0; row < basket_ids.size(); ++row) rows.times[row] = last_times[key(row)];
}

}  // namespace cdib::detail
