#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/baskets.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/data/targets.hpp"

namespace cdib {

/// A next item to predict. `target` indexes `log->items`; the history is the user's events before it or its basket, and
/// is never empty.
struct Case {
  std::int32_t user = 0, target = 0;

  bool operator==(const Case&) const = default;
};

/// A case that a model of histories can't answer.
struct ColdCase {
  std::int64_t time = 0;
  std::int32_t item = -1;   ///< -1 where the target is new; otherwise a known target with no known history.
  std::int32_t event = -1;  ///< Its number in the whole log, if it came from one. A live ranker reads it there.

  bool operator==(const ColdCase& other) const { return time == other.time && item == other.item; }
};

namespace detail {

/// A log as it was before the events on items outside a catalogue left it.
struct WholeLog {
  std::shared_ptr<const EventLog> log;
  std::shared_ptr<const EventLog> part;  // what was left
  std::vector<std::int32_t> events;      // the number in `log` of each event of `part`
};

}  // namespace detail

/// What a model is evaluated on. Warm cases are in the order of their targets in the log.
struct Cases {
  std::shared_ptr<const EventLog> log{};
  std::vector<Case> warm{};
  std::vector<ColdCase> cold{};
  std::string protocol{};                           ///< In words, such as "test cases of a per-user 8:1:1 split".
  std::shared_ptr<const detail::WholeLog> whole{};  ///< Null where `log` lacks no event.
};

namespace detail {

/// Not if the cases have been given another log since.
inline bool has_whole_log(const Cases& cases) { return cases.whole && cases.whole->part == cases.log; }

inline const EventLog& whole_log_of(const Cases& cases) {
  return has_whole_log(cases) ? *cases.whole->log : *cases.log;
}

/// A cold case's number in the whole log, or -1 if it has none there.
inline std::int32_t event_of(const Cases& cases, const ColdCase& cold) {
  const EventLog& log = whole_log_of(cases);
  const bool is_there = cold.event >= 0 && cold.event < log.event_count() && log.times[cold.event] == cold.time;
  return is_there && (!cases.whole || has_whole_log(cases)) ? cold.event : -1;
}

/// Of an event of `cases.log`.
inline ColdCase cold_case(const Cases& cases, std::int32_t event, std::int32_t item) {
  return {cases.log->times[event], item, has_whole_log(cases) ? cases.whole->events[event] : event};
}

/// Each case's number in the whole log, or -1: the warm ones, and then the cold ones.
inline std::vector<std::int32_t> events_of(const Cases& cases) {
  std::vector<std::int32_t> events;
  for (const Case warm : cases.warm) events.push_back(cold_case(cases, warm.target, -1).event);
  for (const ColdCase cold : cases.cold) events.push_back(event_of(cases, cold));
  return events;
}

/// Makes an event of `cases.log` a case: a cold one if it has no history.
inline void add_case(Cases& cases, std::int32_t user, std::int32_t event) {
  const EventLog& log = *cases.log;
  if (history_end(log, user, event) == log.offsets[user]) {
    cases.cold.push_back(cold_case(cases, event, log.items[event]));
  } else {
    cases.warm.push_back({user, event});
  }
}

/// The same cases on their whole log, if the catalogue has an item that only that has. Otherwise none.
inline std::optional<Cases> widened_for(const Cases& cases, const Vocabulary& catalogue) {
  if (!has_whole_log(cases)) return std::nullopt;
  const EventLog& whole = *cases.whole->log;
  bool gains = false;
  for (std::int32_t item = 0; item < whole.item_count() && !gains; ++item)
    gains = catalogue.find(whole.item_ids[item]) && !cases.log->item_ids.find(whole.item_ids[item]);
  std::vector<std::int32_t> events = gains ? events_of(cases) : std::vector<std::int32_t>();
  std::ranges::sort(events);
  if (events.empty() || events.front() < 0) return std::nullopt;
  Cases widened{.log = cases.whole->log, .protocol = cases.protocol};
  for (const std::int32_t event : events) add_case(widened, user_of(whole, event), event);
  return widened;
}

/// The same cases in the item numbers of another catalogue. Events on items that it lacks leave the histories, and
/// cases that lose their target or their whole history turn cold. Those that it gives a target and a history turn warm.
inline Cases translate(const Cases& cases, const Vocabulary& catalogue) {
  if (!cases.log || cases.log->item_ids == catalogue) return cases;
  if (const std::optional<Cases> widened = widened_for(cases, catalogue)) return translate(*widened, catalogue);
  const EventLog& from = *cases.log;
  std::vector<std::int32_t> renumbered(from.item_count());
  for (std::int32_t item = 0; item < from.item_count(); ++item) {
    renumbered[item] = catalogue.find(from.item_ids[item]).value_or(-1);
  }

  EventLog log = empty_like(from);
  log.user_ids = from.user_ids;
  log.item_ids = catalogue;
  WholeLog whole{has_whole_log(cases) ? cases.whole->log : cases.log, nullptr, {}};
  std::vector<std::int32_t> moved_to(from.event_count(), -1);
  for (std::int32_t user = 0; user < from.user_count(); ++user) {
    for (std::int32_t e = from.offsets[user]; e < from.offsets[user + 1]; ++e) {
      if (renumbered[from.items[e]] < 0) continue;
      moved_to[e] = log.event_count();
      copy_event(from, e, renumbered[from.items[e]], log);
      whole.events.push_back(cold_case(cases, e, -1).event);
    }
    log.offsets.push_back(log.event_count());
  }

  whole.part = std::make_shared<const EventLog>(std::move(log));
  Cases result{.log = whole.part, .protocol = cases.protocol};
  result.whole = std::make_shared<const WholeLog>(std::move(whole));
  for (const ColdCase& cold : cases.cold)
    result.cold.push_back({cold.time, cold.item < 0 ? -1 : renumbered[cold.item], event_of(cases, cold)});
  for (const auto [user, target] : cases.warm) {
    if (moved_to[target] < 0) {
      result.cold.push_back(cold_case(cases, target, -1));
    } else {
      add_case(result, user, moved_to[target]);
    }
  }
  return result;
}

}  // namespace detail

/// Every event at `time` or later as a case, with all of its user's earlier events as the history.
inline Cases cases_since(EventLog events, std::int64_t time) {
  if (!events.baskets) events.baskets = detail::looks_like_baskets(events);
  if (events.has_baskets()) detail::order_baskets(events);
  Cases cases{.log = std::make_shared<const EventLog>(std::move(events))};
  const EventLog& log = *cases.log;
  cases.protocol =
      detail::concat("every event since time ", format_time(time, log.time_unit), detail::describe_targets(log));
  const std::vector<bool> possible = detail::possible_cases(log);
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      if (log.times[e] >= time && possible[e]) detail::add_case(cases, user, e);
    }
  }
  return cases;
}

/// The cases whose targets are later than `time`.
inline Cases cases_after(Cases cases, std::int64_t time) {
  std::erase_if(cases.warm, [&](const Case& warm) { return cases.log->times[warm.target] <= time; });
  std::erase_if(cases.cold, [&](const ColdCase& cold) { return cold.time <= time; });
  cases.protocol +=
      detail::concat(", after time ", format_time(time, cases.log ? cases.log->time_unit : TimeUnit::order));
  return cases;
}

}  // namespace cdib
