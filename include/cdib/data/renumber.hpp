#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "cdib/data/split.hpp"

namespace cdib::detail {

/// The same training events and validation cases, numbered as a model that knows `users` and `items` has them, with new
/// ids after those. Users that only the model knows have no events.
inline Split renumbered_after(const Split& split, Vocabulary users, Vocabulary items) {
  const EventLog& from = *split.log;
  std::vector<std::int32_t> item_numbers, user_numbers;
  for (std::int32_t item = 0; item < from.item_count(); ++item) item_numbers.push_back(items.add(from.item_ids[item]));
  for (std::int32_t user = 0; user < from.user_count(); ++user) user_numbers.push_back(users.add(from.user_ids[user]));
  std::vector<std::int32_t> sources(users.size(), -1);
  for (std::int32_t user = 0; user < from.user_count(); ++user) sources[user_numbers[user]] = user;

  Split result{.valid = {.protocol = split.valid.protocol},
               .rule = split.rule,
               .filters = split.filters,
               .fingerprint = split.fingerprint,
               .item_vectors = split.item_vectors};
  EventLog log{.user_ids = std::move(users), .item_ids = std::move(items), .time_unit = from.time_unit};
  for (const std::int32_t source : sources) {
    result.train_end.push_back(log.event_count() + (source >= 0 ? split.train_end[source] - from.offsets[source] : 0));
    for (std::int32_t e = source >= 0 ? from.offsets[source] : 0; source >= 0 && e < from.offsets[source + 1]; ++e) {
      log.items.push_back(item_numbers[from.items[e]]);
      log.times.push_back(from.times[e]);
    }
    log.offsets.push_back(log.event_count());
  }
  for (const auto [user, target] : split.valid.warm) {
    result.valid.warm.push_back({user_numbers[user], log.offsets[user_numbers[user]] + target - from.offsets[user]});
  }
  result.log = result.valid.log = std::make_shared<const EventLog>(std::move(log));
  return result;
}

}  // namespace cdib::detail
