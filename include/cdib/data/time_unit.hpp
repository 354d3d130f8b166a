#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <limits>
#include <string>
#include <string_view>

#include "cdib/core/error.hpp"

namespace cdib {

/// What a log's times count, from 1970 in UTC. With `order` they only say which event came first.
enum class TimeUnit { order, seconds, milliseconds, microseconds, nanoseconds };

namespace detail {

struct TimeUnitInfo {
  std::string_view name, symbol;
  std::int64_t per_second;
};

inline constexpr std::array<TimeUnitInfo, 5> time_units{{{"order", "order", 1},
                                                         {"seconds", "s", 1},
                                                         {"milliseconds", "ms", 1'000},
                                                         {"microseconds", "us", 1'000'000},
                                                         {"nanoseconds", "ns", 1'000'000'000}}};

constexpr std::int64_t ticks_per_second(TimeUnit unit) { return time_units[static_cast<std::size_t>(unit)].per_second; }

}  // namespace detail

constexpr std::string_view name_of(TimeUnit unit) { return detail::time_units[static_cast<std::size_t>(unit)].name; }

/// Takes a unit's name or its symbol (s, ms, us, ns).
inline TimeUnit time_unit_named(std::string_view name) {
  for (std::size_t i = 0; i < detail::time_units.size(); ++i) {
    if (name == detail::time_units[i].name || name == detail::time_units[i].symbol) return static_cast<TimeUnit>(i);
  }
  throw InputError(detail::concat("unknown time unit '", name,
                                  "'; the units are seconds, milliseconds, microseconds, nanoseconds and order"));
}

namespace detail {

inline double ticks_per_day(TimeUnit unit) { return 86'400 * static_cast<double>(ticks_per_second(unit)); }

/// The same moment in another unit, rounded down.
inline std::int64_t convert_time(std::int64_t time, TimeUnit from, TimeUnit to) {
  if (from == to) return time;
  if (from == TimeUnit::order || to == TimeUnit::order) {
    throw InputError(concat("times in ", name_of(from == TimeUnit::order ? to : from),
                            " can't be compared with a log that has only an order"));
  }
  if (ticks_per_second(from) > ticks_per_second(to)) {
    const std::int64_t factor = ticks_per_second(from) / ticks_per_second(to);
    return time / factor - (time % factor < 0 ? 1 : 0);
  }
  const std::int64_t factor = ticks_per_second(to) / ticks_per_second(from);
  const std::int64_t largest = std::numeric_limits<std::int64_t>::max() / factor;
  if (time > largest || time < -largest) {
    throw InputError(concat("the time ", time, " in ", name_of(from), " doesn't fit in 64 bits as ", name_of(to)));
  }
  return time * factor;
}

}  // namespace detail

/// ISO 8601 in UTC, to the second. An order, or a time outside the years 1000 to 9999, stays a number.
inline std::string format_time(std::int64_t time, TimeUnit unit) {
  constexpr std::time_t year_1000 = -30'610'224'000, year_10000 = 253'402'300'800;
  const std::time_t seconds =
      unit == TimeUnit::order ? year_10000 : detail::convert_time(time, unit, TimeUnit::seconds);
  if (seconds < year_1000 || seconds >= year_10000) return std::to_string(time);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts))};
}

}  // namespace cdib
