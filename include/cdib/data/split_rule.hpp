#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "cdib/core/error.hpp"

namespace cdib {

/// A user's n events give n - 1 cases. The last are test cases and those before them validation cases, their
/// shares rounded down. Where that gives none, test and then validation take one each, while training keeps one.
struct PerUserRatio {
  double valid = 0.1, test = 0.1;

  bool operator==(const PerUserRatio&) const = default;
};

/// A user's last event is a test case and the one before it a validation case, while training keeps one case.
struct LeaveOneOut {
  bool operator==(const LeaveOneOut&) const = default;
};

/// Holds out whole users, those whose last event is latest, and scores that event.
struct HeldOutUsers {
  double valid = 0.1, test = 0.1;
  std::optional<std::int64_t> shuffle{};  ///< A seed with which to draw the users at random instead.

  bool operator==(const HeldOutUsers&) const = default;
};

/// Cuts the whole log at two times, never inside a tie. A time that isn't given follows from the shares of events.
struct AtTime {
  double valid = 0.05, test = 0.25;
  std::optional<std::int64_t> valid_from{}, test_from{};  ///< In the log's unit.

  bool operator==(const AtTime&) const = default;
};

/// Trains on everything.
struct NoSplit {
  bool operator==(const NoSplit&) const = default;
};

enum class Part : std::uint8_t { train, valid, test };

/// A split made elsewhere: the part of each event of the log, never going back within a user. Each held-out event is
/// a case, except that a user who lies wholly in one held-out part is scored on the last event alone.
struct GivenSplit {
  std::vector<Part> parts{};

  bool operator==(const GivenSplit&) const = default;
};

using SplitRule = std::variant<PerUserRatio, LeaveOneOut, HeldOutUsers, AtTime, NoSplit, GivenSplit>;

inline std::string_view name_of(const SplitRule& rule) {
  constexpr std::array<std::string_view, std::variant_size_v<SplitRule>> names{"ratio", "leave-one-out", "users",
                                                                               "time",  "none",          "given"};
  return names[rule.index()];
}

/// The rule of that name, with its defaults.
inline SplitRule split_rule_named(std::string_view name) {
  for (const SplitRule& rule :
       std::array<SplitRule, 6>{PerUserRatio{}, LeaveOneOut{}, HeldOutUsers{}, AtTime{}, NoSplit{}, GivenSplit{}}) {
    if (name_of(rule) == name) return rule;
  }
  throw InputError(
      detail::concat("unknown split '", name, "'; the splits are ratio, leave-one-out, users, time, none and given"));
}

}  // namespace cdib
