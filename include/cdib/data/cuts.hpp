#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <string>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/core/random.hpp"
#include "cdib/data/baskets.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/data/split_rule.hpp"

/// Where each split rule cuts each user's events.
namespace cdib::detail {

/// A user's training events come first. The cases are [valid_begin, test_begin) and [test_begin, the user's end).
/// Events between `train_end` and `valid_begin` are only history.
struct Cut {
  std::int32_t train_end = 0, valid_begin = 0, test_begin = 0;
};

/// Rounds down, but not for the error in a share such as 0.7.
inline std::int32_t share_of(std::size_t count, double share) {
  return static_cast<std::int32_t>(static_cast<double>(count) * share + 1e-6);
}

template <class Rule>
void check_shares(const Rule& rule) {
  if (rule.valid >= 0 && rule.test >= 0 && rule.valid + rule.test < 1) return;
  throw InputError(concat("the validation and test shares must be at least 0 and sum to less than 1, but are ",
                          rule.valid, " and ", rule.test));
}

template <class CutOfUser>
std::vector<Cut> cut_each_user(const EventLog& log, CutOfUser cut_of) {
  std::vector<Cut> cuts(log.user_count());
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    cuts[user] = cut_of(log.offsets[user], log.offsets[user + 1]);
  }
  return cuts;
}

inline Cut held_out_user(std::int32_t begin, std::int32_t end, Part part) {
  return {begin, end - 1, part == Part::test ? end - 1 : end};
}

inline std::vector<Cut> cuts_of(const EventLog& log, const PerUserRatio& rule) {
  check_shares(rule);
  return cut_each_user(log, [&](std::int32_t begin, std::int32_t end) {
    const std::int32_t cases = end - begin - 1;
    std::int32_t valid = share_of(cases, rule.valid), test = share_of(cases, rule.test);
    if (test == 0 && rule.test > 0 && cases - valid > 1) test = 1;
    if (valid == 0 && rule.valid > 0 && cases - test > 1) valid = 1;
    return Cut{end - test - valid, end - test - valid, end - test};
  });
}

inline std::vector<Cut> cuts_of(const EventLog& log, const LeaveOneOut& /*rule*/) {
  return cut_each_user(log, [](std::int32_t begin, std::int32_t end) {
    const std::int32_t held_out = std::clamp(end - begin - 2, 0, 2);
    return Cut{end - held_out, end - held_out, end - std::min(held_out, 1)};
  });
}

inline std::vector<Cut> cuts_of(const EventLog& log, const NoSplit& /*rule*/) {
  return cut_each_user(log, [](std::int32_t /*begin*/, std::int32_t end) { return Cut{end, end, end}; });
}

inline std::vector<Cut> cuts_of(const EventLog& log, const HeldOutUsers& rule) {
  check_shares(rule);
  std::vector<std::int32_t> users(log.user_count());
  std::iota(users.begin(), users.end(), 0);
  const auto place = [&](std::int32_t user) {
    return rule.shuffle ? static_cast<std::int64_t>(subkey(*rule.shuffle, log.user_ids[user]))
                        : log.times[log.offsets[user + 1] - 1];
  };
  std::stable_sort(users.begin(), users.end(), [&](std::int32_t a, std::int32_t b) { return place(a) < place(b); });
  std::vector<Cut> cuts = cuts_of(log, NoSplit{});
  const std::int32_t first_test = share_of(users.size(), 1 - rule.test);
  for (std::int32_t rank = share_of(users.size(), 1 - rule.test - rule.valid); rank < log.user_count(); ++rank) {
    const std::int32_t user = users[rank];
    cuts[user] = held_out_user(log.offsets[user], log.offsets[user + 1], rank < first_test ? Part::valid : Part::test);
  }
  return cuts;
}

/// The rule must have both of its times.
inline std::vector<Cut> cuts_of(const EventLog& log, const AtTime& rule) {
  return cut_each_user(log, [&](std::int32_t begin, std::int32_t end) {
    const auto first_from = [&](std::int64_t time) {
      const auto times = log.times.begin();
      return static_cast<std::int32_t>(std::lower_bound(times + begin, times + end, time) - times);
    };
    const std::int32_t train_end = first_from(rule.valid_from.value());
    return Cut{train_end, train_end, first_from(rule.test_from.value())};
  });
}

inline std::vector<Cut> cuts_of(const EventLog& log, const GivenSplit& rule) {
  const auto parts = rule.parts.begin();
  return cut_each_user(log, [&](std::int32_t begin, std::int32_t end) {
    if (!std::is_sorted(parts + begin, parts + end)) {
      throw InputError(concat("the given split goes back to an earlier part within events ", begin, " to ", end - 1,
                              ", which are one user's"));
    }
    if (parts[begin] != Part::train && parts[begin] == parts[end - 1]) return held_out_user(begin, end, parts[begin]);
    const auto first_of = [&](Part part) {
      return static_cast<std::int32_t>(std::lower_bound(parts + begin, parts + end, part) - parts);
    };
    return Cut{first_of(Part::valid), first_of(Part::valid), first_of(Part::test)};
  });
}

/// The cuts of a rule that counts each user's cases, where those are baskets, or only the events that are `possible`.
template <class Rule>
std::vector<Cut> cuts_between_targets(const EventLog& log, const Rule& rule, const std::vector<bool>& possible) {
  EventLog units{.user_ids = log.user_ids};  // an event for each user's first, and for each target or basket after it
  std::vector<std::int32_t> starts;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      const std::int32_t start = history_end(log, user, e);
      if (e > log.offsets[user] && (!possible[e] || start == starts.back())) continue;
      starts.push_back(start);
      units.items.push_back(0);
      units.times.push_back(log.times[e]);
    }
    units.offsets.push_back(units.event_count());
  }
  std::vector<Cut> cuts = cuts_of(units, rule);
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t* place : {&cuts[user].train_end, &cuts[user].valid_begin, &cuts[user].test_begin})
      *place = *place == units.offsets[user + 1] ? log.offsets[user + 1] : starts[*place];
  }
  return cuts;
}

/// The latest cut that leaves at most `share` of `times` before it. A tie falls wholly after the cut.
inline std::int64_t time_at_share(std::vector<std::int64_t> times, double share) {
  const auto rank = static_cast<std::size_t>(share_of(times.size(), share));
  const auto nth = times.begin() + static_cast<std::ptrdiff_t>(std::min(rank, times.size() - 1));
  std::nth_element(times.begin(), nth, times.end());
  return rank < times.size() || *nth == INT64_MAX ? *nth : *nth + 1;
}

/// Fills in the times that the rule leaves to its shares.
inline AtTime with_times(AtTime rule, const EventLog& log) {
  check_shares(rule);
  if (log.time_unit == TimeUnit::order) throw InputError("a split by time needs times, and this log has only an order");
  const auto times_where = [&](auto wanted) {
    std::vector<std::int64_t> times;
    std::copy_if(log.times.begin(), log.times.end(), std::back_inserter(times), wanted);
    if (times.empty()) throw InputError("the time of the split lies outside the log's span of time");
    return times;
  };
  const auto text = [&](std::int64_t time) { return format_time(time, log.time_unit); };
  const double train = 1 - rule.valid - rule.test;
  if (log.times.empty()) throw InputError("the log has no events");
  const std::int64_t last = *std::max_element(log.times.begin(), log.times.end());
  if (rule.test > 0 && rule.test_from && *rule.test_from > last) {
    throw InputError(concat("the test starts at time ", text(*rule.test_from), ", after the last event at ", text(last),
                            ", so there is nothing to test on"));
  }
  if (!rule.valid_from && !rule.test_from) {
    rule.valid_from = time_at_share(log.times, train);
    rule.test_from = time_at_share(log.times, 1 - rule.test);
  } else if (!rule.valid_from) {
    rule.valid_from =
        time_at_share(times_where([&](std::int64_t time) { return time < *rule.test_from; }), train / (1 - rule.test));
  } else if (!rule.test_from) {
    rule.test_from = time_at_share(times_where([&](std::int64_t time) { return time >= *rule.valid_from; }),
                                   rule.valid > 0 ? rule.valid / (rule.valid + rule.test) : 0);
  }
  if (*rule.valid_from > *rule.test_from) {
    throw InputError(
        concat("validation starts at time ", text(*rule.valid_from), ", after the test at ", text(*rule.test_from)));
  }
  if (*rule.valid_from <= *std::min_element(log.times.begin(), log.times.end())) {
    throw InputError(
        concat("no event comes before time ", text(*rule.valid_from), ", so there is nothing to train on"));
  }
  return rule;
}

template <class Rule>
std::string proportions(const Rule& rule) {
  return concat(10 * (1 - rule.valid - rule.test), ':', 10 * rule.valid, ':', 10 * rule.test);
}

inline std::string describe(const PerUserRatio& rule, TimeUnit /*unit*/) {
  return "a per-user " + proportions(rule) + " split";
}
inline std::string describe(const LeaveOneOut& /*rule*/, TimeUnit /*unit*/) { return "a leave-one-out split"; }
inline std::string describe(const HeldOutUsers& rule, TimeUnit /*unit*/) {
  return concat(rule.shuffle ? "a random" : "a", " split of users ", proportions(rule));
}
inline std::string describe(const NoSplit& /*rule*/, TimeUnit /*unit*/) { return "no split"; }
inline std::string describe(const GivenSplit& /*rule*/, TimeUnit /*unit*/) { return "the given split"; }
inline std::string describe(const AtTime& rule, TimeUnit unit) {
  return concat("a split at times ", format_time(rule.valid_from.value(), unit), " and ",
                format_time(rule.test_from.value(), unit));
}

}  // namespace cdib::detail
