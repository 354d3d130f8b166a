#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "cdib/data/split.hpp"

namespace cdib::detail {

/// The same training events and validation cases, numbered as a model that knows `users`, `items` and `types` has them,
/// with new ids after those. Users that only the model knows have no events.
inline Split renumbered_after(const Split& split, Vocabulary users, Vocabulary items, Vocabulary types) {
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
  EventLog log = empty_like(from);
  log.user_ids = std::move(users);
  log.item_ids = std::move(items);
  for (const std::int32_t source : sources) {
    result.train_end.push_back(log.event_count() + (source >= 0 ? split.train_end[source] - from.offsets[source] : 0));
    for (std::int32_t e = source >= 0 ? from.offsets[source] : 0; source >= 0 && e < from.offsets[source + 1]; ++e) {
      copy_event(from, e, item_numbers[from.items[e]], log);
    }
    log.offsets.push_back(log.event_count());
  }
  for (std::uint8_t& type : log.types) type = static_cast<std::uint8_t>(types.add(from.type_ids[type]));
  if (types.size() > most_types)
    throw InputError(concat("the model and the log have more than ", most_types, " event types between them"));
  log.type_ids = std::move(types);
  for (const auto [user, target] : split.valid.warm) {
    result.valid.warm.push_back({user_numbers[user], log.offsets[user_numbers[user]] + target - from.offsets[user]});
  }
  result.log = result.valid.log = std::make_shared<const EventLog>(std::move(log));
  return result;
}

}  // namespace cdib::detail
