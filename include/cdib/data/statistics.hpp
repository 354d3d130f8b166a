#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "cdib/data/baskets.hpp"
#include "cdib/data/event_log.hpp"

namespace cdib {

/// What to know about a log before training on it.
struct LogStatistics {
  std::int32_t users = 0, items = 0, events = 0;
  std::int64_t first_time = 0, last_time = 0;
  double repeat_share = 0;  ///< Of events: on an item that their user had before.
  double tie_share = 0;     ///< Of cases: at the time of the event before, so that only the rows' order ranks them.
  std::int32_t one_event_users = 0;
  std::int32_t median_user_events = 0;
  std::string largest_user{};
  std::int32_t largest_user_events = 0;
  double largest_user_share = 0;  ///< Of cases, which are all events but each user's first. A bot shows here.
};

inline LogStatistics statistics(const EventLog& log) {
  LogStatistics result{.users = log.user_count(), .items = log.item_count(), .events = log.event_count()};
  if (log.event_count() == 0) return result;
  const auto [first, last] = std::minmax_element(log.times.begin(), log.times.end());
  result.first_time = *first;
  result.last_time = *last;

  std::vector<std::int32_t> lengths(log.user_count()), last_user(log.item_count(), -1);
  double repeats = 0, cases = 0;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    lengths[user] = log.offsets[user + 1] - log.offsets[user];
    cases += std::max(lengths[user] - 1, 0);
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      if (std::exchange(last_user[log.items[e]], user) == user) ++repeats;
    }
  }
  const auto largest = std::max_element(lengths.begin(), lengths.end());
  result.largest_user = log.user_ids[static_cast<std::int32_t>(largest - lengths.begin())];
  result.largest_user_events = *largest;
  result.largest_user_share = (*largest - 1) / std::max(cases, 1.0);
  result.repeat_share = repeats / log.event_count();
  result.tie_share = detail::tie_share(log);
  result.one_event_users = static_cast<std::int32_t>(std::count(lengths.begin(), lengths.end(), 1));
  const auto middle = lengths.begin() + log.user_count() / 2;
  std::nth_element(lengths.begin(), middle, lengths.end());
  result.median_user_events = *middle;
  return result;
}

}  // namespace cdib
