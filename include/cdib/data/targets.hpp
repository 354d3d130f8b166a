#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/event_log.hpp"

// Which of a log's events are predicted.
namespace cdib::detail {

inline std::string listed_types(const Vocabulary& types) {
  std::string list;
  for (std::int32_t type = 0; type < types.size(); ++type) list += concat(type > 0 ? ", " : "", types[type]);
  return list;
}

/// The types that are only history.
inline Vocabulary other_types_of(const EventLog& log) {
  Vocabulary others;
  for (std::int32_t type = 0; type < log.type_ids.size() && !log.target_types.empty(); ++type) {
    if (std::ranges::count(log.target_types, log.type_ids[type]) == 0) others.add(log.type_ids[type]);
  }
  return others;
}

/// Says whether an event is of a target type. The log must outlive it.
class IsTarget {
 public:
  explicit IsTarget(const EventLog& log) : log_(log) {
    if (log.target_types.empty()) return;
    if (log.types.empty()) throw InputError("target types need a log with types; name their column with --type");
    for (const std::string& name : log.target_types) {
      if (const auto type = log.type_ids.find(name)) wanted_.set(*type);
    }
  }

  bool operator()(std::int32_t event) const { return log_.target_types.empty() || wanted_[log_.types[event]]; }

 private:
  const EventLog& log_;
  std::bitset<most_types> wanted_;
};

/// For each event, whether it may be a case: it is of a target type, and repeats no user, item and time, since its twin
/// in the history would give it away. A basket is no part of its own history, so only a target can be a twin there.
inline std::vector<bool> possible_cases(const EventLog& log) {
  const IsTarget is_target(log);
  std::vector<bool> possible(log.items.size());
  std::vector<std::int32_t> last_event(log.item_count(), -1);
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      std::int32_t& last = last_event[log.items[e]];
      possible[e] = is_target(e) && (last < log.offsets[user] || log.times[last] != log.times[e]);
      if (is_target(e) || !log.has_baskets()) last = e;
    }
  }
  return possible;
}

/// What a protocol says of them, or nothing.
inline std::string describe_targets(const EventLog& log) {
  std::string text = log.has_baskets() ? ", by basket" : "";
  for (const std::string& type : log.target_types)
    text += (&type == &log.target_types.front() ? ", of the type " : " or ") + type;
  return text;
}

}  // namespace cdib::detail
