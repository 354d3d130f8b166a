#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "cdib/core/random.hpp"
#include "cdib/data/baskets.hpp"
#include "cdib/data/targets.hpp"
#include "cdib/data/training_events.hpp"

// What each position predicts in training, where that isn't simply the next event.
namespace cdib::detail {

inline bool predicts_every_next_event(const EventLog& log) { return !log.has_baskets() && log.target_types.empty(); }

/// For each position, the event that it predicts, or -1. Without baskets that is the next event, if it is of a target
/// type. The positions of a basket take turns through the targets of the next basket, so none sees its target's basket.
inline std::vector<std::int32_t> predicted_events(const TrainingEvents& events) {
  const EventLog& log = *events.log;
  const IsTarget is_target(log);
  std::vector<std::int32_t> predicted(log.items.size(), -1), targets;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    const std::int32_t limit = events.end[user];
    for (std::int32_t previous = log.offsets[user], begin = previous; begin < limit;) {
      const std::int32_t end = log.has_baskets() ? basket_end(log, begin, limit) : begin + 1;
      targets.clear();
      for (std::int32_t e = std::max(begin, events.first_target[user]); e < end; ++e) {
        if (is_target(e)) targets.push_back(e);
      }
      for (std::int32_t e = previous; e < begin && !targets.empty(); ++e)
        predicted[e] = targets[(begin - 1 - e) % targets.size()];
      previous = std::exchange(begin, end);
    }
  }
  return predicted;
}

/// The same events, with each basket in a random order.
inline TrainingEvents with_shuffled_baskets(const TrainingEvents& events, std::uint64_t key) {
  EventLog log = *events.log;
  const auto random_key = [&](std::int32_t e) { return static_cast<std::int64_t>(subkey(key, e)); };
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t begin = log.offsets[user] + events.invented, end = 0; begin < events.end[user]; begin = end) {
      end = basket_end(log, begin, events.end[user]);
      sort_events(log, begin, end, random_key);
    }
  }
  return {std::make_shared<const EventLog>(std::move(log)), events.first_target, events.end, events.invented};
}

}  // namespace cdib::detail
