#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "cdib/data/attributes.hpp"
#include "cdib/data/dropped_rows.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/data/item_vectors.hpp"
#include "cdib/data/targets.hpp"

namespace cdib {

/// What a model may learn from. User u's targets are the events [first_target[u], end[u]); the user's earlier events
/// are their history.
struct TrainingEvents {
  std::shared_ptr<const EventLog> log{};
  std::vector<std::int32_t> first_target{};
  std::vector<std::int32_t> end{};
  int invented = 0;   ///< How many of each user's first events are made up. They are never targets, and never seen.
  Vectors vectors{};  ///< Those given for the items, by number and of unit length; or none, of width 0.
  std::shared_ptr<const detail::Attributes> attributes{};
  std::shared_ptr<const detail::TokenizedItems> text{};  ///< Only for a model that fine-tunes a text model.

  std::int64_t targets() const {
    std::int64_t total = 0;
    for (std::int32_t user = 0; user < log->user_count(); ++user) total += std::max(end[user] - first_target[user], 0);
    return total;
  }

  /// How often each item is a target.
  std::vector<std::int64_t> target_counts() const {
    std::vector<std::int64_t> counts(log->item_count());
    for (std::int32_t user = 0; user < log->user_count(); ++user) {
      for (std::int32_t e = first_target[user]; e < end[user]; ++e) ++counts[log->items[e]];
    }
    return counts;
  }
};

namespace detail {

/// Every "seen before" set of a log in linear space: those of one user are prefixes of one list.
struct SeenIndex {
  std::vector<std::int32_t> distinct;  // from each user's offset on, that user's items in order of first sight
  std::vector<std::int32_t> before;    // for each event, how many distinct items its user met before it

  explicit SeenIndex(const EventLog& log, int invented = 0) : distinct(log.items.size()), before(log.items.size()) {
    std::vector<std::int32_t> last_user(log.item_count(), -1);
    for (std::int32_t user = 0; user < log.user_count(); ++user) {
      std::int32_t count = 0;
      for (std::int32_t e = log.offsets[user] + invented; e < log.offsets[user + 1]; ++e) {
        before[e] = count;
        if (last_user[log.items[e]] != user) distinct[log.offsets[user] + count++] = log.items[e];
        last_user[log.items[e]] = user;
      }
    }
  }
};

/// `targets()` without the events of other types, which are only history.
inline std::int64_t typed_targets(const TrainingEvents& events) {
  if (events.log->target_types.empty()) return events.targets();
  const IsTarget is_target(*events.log);
  std::int64_t total = 0;
  for (std::int32_t user = 0; user < events.log->user_count(); ++user) {
    for (std::int32_t e = events.first_target[user]; e < events.end[user]; ++e) total += is_target(e) ? 1 : 0;
  }
  return total;
}

/// The fraction of training events of the target types whose user had met the item at an earlier time, in any event or
/// dropped row.
inline double share_of_repeats(const TrainingEvents& events) {
  const EventLog& log = *events.log;
  const IsTarget is_target(log);
  const DroppedItems dropped(log);
  std::vector<std::int32_t> last_user(log.item_count(), -1);
  double total = 0;
  double repeats = 0;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    std::size_t dropped_so_far = 0;
    for (std::int32_t e = log.offsets[user], met = e; e < events.end[user]; ++e) {
      for (const auto earlier = dropped.before(user, log.times[e]); dropped_so_far < earlier.size(); ++dropped_so_far) {
        if (earlier[dropped_so_far] >= 0) last_user[earlier[dropped_so_far]] = user;
      }
      for (; log.times[met] < log.times[e]; ++met) last_user[log.items[met]] = user;
      total += is_target(e) ? 1 : 0;
      repeats += is_target(e) && last_user[log.items[e]] == user ? 1 : 0;
    }
  }
  return total > 0 ? repeats / total : 0;
}

}  // namespace detail
}  // namespace cdib
