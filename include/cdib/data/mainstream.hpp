#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "cdib/data/training_events.hpp"

namespace cdib::detail {

/// Flags the fifth of the items with the highest counts.
inline std::vector<bool> popular_items(const std::vector<std::int64_t>& counts) {
  std::vector<int> order(counts.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return counts[a] > counts[b]; });
  std::vector<bool> popular(counts.size());
  for (std::size_t i = 0; 5 * i < order.size(); ++i) popular[order[i]] = true;
  return popular;
}

/// The users who have a target, by the fraction of popular items among their training events.
inline std::vector<std::int32_t> from_niche_to_mainstream(const TrainingEvents& events) {
  const EventLog& log = *events.log;
  const std::vector<bool> popular = popular_items(events.target_counts());
  std::vector<double> shares(log.user_count());
  std::vector<std::int32_t> users;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    if (events.end[user] <= events.first_target[user]) continue;
    const auto first = log.items.begin() + log.offsets[user], end = log.items.begin() + events.end[user];
    shares[user] = static_cast<double>(std::count_if(first, end, [&](int item) { return popular[item]; })) /
                   static_cast<double>(end - first);
    users.push_back(user);
  }
  std::stable_sort(users.begin(), users.end(), [&](int a, int b) { return shares[a] < shares[b]; });
  return users;
}

}  // namespace cdib::detail
