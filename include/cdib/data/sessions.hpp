#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/dropped_rows.hpp"
#include "cdib/data/event_log.hpp"

namespace cdib {
namespace detail {

/// Unsigned, since the difference of two times may not fit their type.
inline double idle_between(std::int64_t earlier, std::int64_t later) {
  return static_cast<double>(static_cast<std::uint64_t>(later) - static_cast<std::uint64_t>(earlier));
}

/// Gives each dropped row to the session that it lies in, or that starts at most `gap` after it.
inline EventLog dropped_by_session(const EventLog& users, const Vocabulary& ids,
                                   const std::vector<std::int32_t>& offsets, double gap) {
  EventRows rows;
  for (std::int32_t session = 0; session < ids.size(); ++session) {
    const std::int64_t start = users.times[offsets[session]];
    const Rows earlier = dropped_before(users, user_of(users, offsets[session]), users.times[offsets[session + 1] - 1]);
    const EventLog& dropped = *users.dropped;
    for (std::int32_t row = earlier.first + earlier.count; row-- > earlier.first;) {
      const std::int64_t time = dropped.times[row];
      if (time < start && idle_between(time, start) > gap) break;
      rows.add(ids[session], dropped.item_ids[dropped.items[row]], time);
    }
  }
  return group_by_user(std::move(rows), users.time_unit);
}

}  // namespace detail

/// Cuts each history wherever its user was idle for more than `gap_in_seconds`. Each session becomes a user, whose id
/// is USER@START, with the time of its first event in the log's unit. So a session keeps its id in a later export.
inline EventLog sessions_of(EventLog log, double gap_in_seconds) {
  if (log.time_unit == TimeUnit::order) throw InputError("sessions need times, and this log has only an order");
  if (!(gap_in_seconds > 0))
    throw InputError(detail::concat("the session gap is ", gap_in_seconds, " seconds, but must be positive"));
  const double gap = gap_in_seconds * static_cast<double>(detail::ticks_per_second(log.time_unit));

  Vocabulary ids;
  std::vector<std::int32_t> offsets;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      if (e > log.offsets[user] && detail::idle_between(log.times[e - 1], log.times[e]) <= gap) continue;
      ids.add(std::string(log.user_ids[user]) + '@' + std::to_string(log.times[e]));
      offsets.push_back(e);
    }
  }
  offsets.push_back(log.event_count());
  if (log.dropped) log.dropped = std::make_shared<const EventLog>(detail::dropped_by_session(log, ids, offsets, gap));
  log.user_ids = std::move(ids);
  log.offsets = std::move(offsets);
  return log;
}

}  // namespace cdib
