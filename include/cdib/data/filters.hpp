#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/event_log.hpp"

namespace cdib {

/// Applied in this order: repeats, the largest users, the two minimums. A zero turns a filter off.
struct Filters {
  std::int32_t min_user_events = 0;  ///< With `min_item_events`, repeated until both hold: the k-core.
  std::int32_t min_item_events = 0;
  std::int32_t max_user_events = 0;  ///< Users with more, such as bots, are dropped whole.
  bool drop_repeats = false;         ///< Keep only a user's first event on each item.

  bool operator==(const Filters&) const = default;
};

/// What was left after one step.
struct FilterStep {
  std::string name{};
  std::int64_t users = 0, items = 0, events = 0;

  bool operator==(const FilterStep&) const = default;
};

namespace detail {

inline std::string describe(const FilterStep& step) {
  return concat(step.name, ": ", step.users, " users, ", step.items, " items, ", step.events, " events");
}

inline std::string describe_minimums(const Filters& filters) {
  if (filters.min_item_events <= 1) return concat("at least ", filters.min_user_events, " events a user");
  if (filters.min_user_events <= 1) return concat("at least ", filters.min_item_events, " events an item");
  return concat("at least ", filters.min_user_events, " events a user and ", filters.min_item_events, " an item");
}

[[noreturn]] inline void throw_nothing_left(const std::vector<FilterStep>& steps, const std::string& more = "") {
  std::string message = "no events are left after filtering";
  for (const FilterStep& step : steps) message += "\n  " + describe(step);
  throw InputError(message + more);
}

/// The events of a log that pass the filters. Events from `horizon` on are the future: they count for nothing, and
/// are dropped only as repeats or with a user who is already too large.
class Selection {
 public:
  Selection(const EventLog& log, const Filters& filters, std::optional<std::int64_t> horizon = std::nullopt)
      : log_(log), horizon_(horizon), kept_(log.items.size(), true) {
    if (std::min({filters.min_user_events, filters.min_item_events, filters.max_user_events}) < 0) {
      throw InputError("a filter's number of events can't be negative");
    }
    if (log.event_count() == 0) throw InputError("the log has no events");
    record(horizon ? "training period" : "all events");
    if (filters.drop_repeats) {
      drop_repeats();
      record("without repeats");
    }
    if (filters.max_user_events > 0) {
      drop_large_users(filters.max_user_events);
      record(concat("at most ", filters.max_user_events, " events a user"));
    }
    if (filters.min_user_events > 1 || filters.min_item_events > 1) {
      keep_core(filters.min_user_events, filters.min_item_events);
      record(describe_minimums(filters));
    }
  }

  bool keeps(std::int32_t event) const { return kept_[event]; }
  bool keeps_item(std::int32_t item) const { return item_events_[item] > 0; }
  const std::vector<FilterStep>& steps() const { return steps_; }

 private:
  bool counts(std::int32_t event) const { return kept_[event] && (!horizon_ || log_.times[event] < *horizon_); }

  template <class Visit>
  void for_each_event(Visit visit) const {
    for (std::int32_t user = 0; user < log_.user_count(); ++user) {
      for (std::int32_t e = log_.offsets[user]; e < log_.offsets[user + 1]; ++e) visit(user, log_.items[e], e);
    }
  }

  /// Counts afresh, so the next step may rely on `user_events_` and `item_events_`.
  void record(std::string name) {
    user_events_.assign(log_.user_count(), 0);
    item_events_.assign(log_.item_count(), 0);
    FilterStep step{.name = std::move(name)};
    for_each_event([&](std::int32_t user, std::int32_t item, std::int32_t event) {
      if (!counts(event)) return;
      if (user_events_[user]++ == 0) ++step.users;
      if (item_events_[item]++ == 0) ++step.items;
      ++step.events;
    });
    steps_.push_back(step);
    if (step.events == 0) throw_nothing_left(steps_);
  }

  void drop_repeats() {
    std::vector<std::int32_t> last_user(log_.item_count(), -1);
    for_each_event([&](std::int32_t user, std::int32_t item, std::int32_t event) {
      if (std::exchange(last_user[item], user) == user) kept_[event] = false;
    });
  }

  void drop_large_users(std::int32_t most) {
    for_each_event([&](std::int32_t user, std::int32_t /*item*/, std::int32_t event) {
      if (user_events_[user] > most) kept_[event] = false;
    });
  }

  /// Counts only fall, so dropping an event as soon as it fails reaches the same core as whole rounds would, sooner.
  void keep_core(std::int32_t least_of_user, std::int32_t least_of_item) {
    for (bool dropped = true; std::exchange(dropped, false);) {
      for_each_event([&](std::int32_t user, std::int32_t item, std::int32_t event) {
        if (!counts(event) || (user_events_[user] >= least_of_user && item_events_[item] >= least_of_item)) return;
        kept_[event] = false;
        --user_events_[user];
        --item_events_[item];
        dropped = true;
      });
    }
  }

  const EventLog& log_;
  std::optional<std::int64_t> horizon_;
  std::vector<bool> kept_;
  std::vector<std::int32_t> user_events_, item_events_;
  std::vector<FilterStep> steps_;
};

/// The kept events on kept items, in their order. Users and items that have none lose their numbers.
inline EventLog selected_events(const EventLog& log, const Selection& selection) {
  EventLog result = empty_like(log);
  std::vector<std::int32_t> renumbered(log.item_count(), -1);
  for (std::int32_t item = 0; item < log.item_count(); ++item) {
    if (selection.keeps_item(item)) renumbered[item] = result.item_ids.add(log.item_ids[item]);
  }
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      if (selection.keeps(e) && renumbered[log.items[e]] >= 0) copy_event(log, e, renumbered[log.items[e]], result);
    }
    if (result.event_count() == result.offsets.back()) continue;
    result.user_ids.add(log.user_ids[user]);
    result.offsets.push_back(result.event_count());
  }
  return result;
}

}  // namespace detail

struct Filtered {
  EventLog log{};
  std::vector<FilterStep> steps{};  ///< The counts before any filter, then after each.
};

/// Filters a whole log. To train, hand the filters to `split` instead: it keeps the future out of them.
inline Filtered filter(const EventLog& log, const Filters& filters) {
  const detail::Selection selection(log, filters);
  return {detail::selected_events(log, selection), selection.steps()};
}

}  // namespace cdib
