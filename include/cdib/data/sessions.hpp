#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/event_log.hpp"

namespace cdib {

/// Cuts each history wherever its user was idle for more than `gap_in_seconds`. Each session becomes a user, whose id
/// is USER@START, with the time of its first event in the log's unit. So a session keeps its id in a later export.
inline EventLog sessions_of(EventLog log, double gap_in_seconds) {
  if (log.time_unit == TimeUnit::order) throw InputError("sessions need times, and this log has only an order");
  if (!(gap_in_seconds > 0))
    throw InputError(detail::concat("the session gap is ", gap_in_seconds, " seconds, but must be positive"));
  const double gap = gap_in_seconds * static_cast<double>(detail::ticks_per_second(log.time_unit));
  // Unsigned, since the difference of two times may not fit their type.
  const auto idle_before = [&](std::int32_t e) {
    return static_cast<double>(static_cast<std::uint64_t>(log.times[e]) - static_cast<std::uint64_t>(log.times[e - 1]));
  };

  Vocabulary ids;
  std::vector<std::int32_t> offsets;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      if (e > log.offsets[user] && idle_before(e) <= gap) continue;
      ids.add(std::string(log.user_ids[user]) + '@' + std::to_string(log.times[e]));
      offsets.push_back(e);
    }
  }
  offsets.push_back(log.event_count());
  log.user_ids = std::move(ids);
  log.offsets = std::move(offsets);
  return log;
}

}  // namespace cdib
