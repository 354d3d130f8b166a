#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/event_log.hpp"

namespace cdib {

/// A next item to predict. `target` indexes `log->items`; the history is the user's events before it, never empty.
struct Case {
  std::int32_t user = 0, target = 0;

  bool operator==(const Case&) const = default;
};

/// A case that a model of histories can't answer.
struct ColdCase {
  std::int64_t time = 0;
  std::int32_t item = -1;  ///< -1 where the target is new; otherwise a known target with no known history.

  bool operator==(const ColdCase&) const = default;
};

/// What a model is evaluated on. Warm cases are in the order of their targets in the log.
struct Cases {
  std::shared_ptr<const EventLog> log{};
  std::vector<Case> warm{};
  std::vector<ColdCase> cold{};
  std::string protocol{};  ///< In words, such as "test cases of a per-user 8:1:1 split".
};

namespace detail {

/// Makes an event of `cases.log` a case: a cold one if it is its user's first.
inline void add_case(Cases& cases, std::int32_t user, std::int32_t event) {
  const EventLog& log = *cases.log;
  if (event == log.offsets[user]) {
    cases.cold.push_back({log.times[event], log.items[event]});
  } else {
    cases.warm.push_back({user, event});
  }
}

/// The same cases in the item numbers of another catalogue. Events on items that it lacks leave the histories, and
/// cases that lose their target or their whole history turn cold. Users keep their numbers, even with no events left.
inline Cases translate(const Cases& cases, const Vocabulary& catalogue) {
  if (!cases.log || cases.log->item_ids == catalogue) return cases;
  const EventLog& from = *cases.log;
  std::vector<std::int32_t> renumbered(from.item_count());
  for (std::int32_t item = 0; item < from.item_count(); ++item) {
    renumbered[item] = catalogue.find(from.item_ids[item]).value_or(-1);
  }

  EventLog log{.user_ids = from.user_ids, .item_ids = catalogue, .time_unit = from.time_unit};
  std::vector<std::int32_t> moved_to(from.event_count(), -1);
  for (std::int32_t user = 0; user < from.user_count(); ++user) {
    for (std::int32_t e = from.offsets[user]; e < from.offsets[user + 1]; ++e) {
      if (renumbered[from.items[e]] < 0) continue;
      moved_to[e] = log.event_count();
      log.items.push_back(renumbered[from.items[e]]);
      log.times.push_back(from.times[e]);
    }
    log.offsets.push_back(log.event_count());
  }

  Cases result{.log = std::make_shared<const EventLog>(std::move(log)), .protocol = cases.protocol};
  for (const auto [time, item] : cases.cold) result.cold.push_back({time, item < 0 ? -1 : renumbered[item]});
  for (const auto [user, target] : cases.warm) {
    if (moved_to[target] < 0) {
      result.cold.push_back({from.times[target], -1});
    } else {
      add_case(result, user, moved_to[target]);
    }
  }
  return result;
}

}  // namespace detail

/// Every event at `time` or later as a case, with all of its user's earlier events as the history.
inline Cases cases_since(EventLog events, std::int64_t time) {
  Cases cases{.log = std::make_shared<const EventLog>(std::move(events)),
              .protocol = detail::concat("every event since time ", time)};
  const EventLog& log = *cases.log;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      if (log.times[e] >= time) detail::add_case(cases, user, e);
    }
  }
  return cases;
}

/// The cases whose targets are later than `time`.
inline Cases cases_after(Cases cases, std::int64_t time) {
  std::erase_if(cases.warm, [&](const Case& warm) { return cases.log->times[warm.target] <= time; });
  std::erase_if(cases.cold, [&](const ColdCase& cold) { return cold.time <= time; });
  cases.protocol += detail::concat(", after time ", time);
  return cases;
}

}  // namespace cdib
