#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cdib/core/compiled.hpp"
#include "cdib/core/error.hpp"
#include "cdib/data/time_unit.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/io/log/calendar.hpp"
#include "cdib/io/log/decimal.hpp"
#include "cdib/io/log/text.hpp"
#endif

namespace cdib {

/// A time that a person typed, in a log's unit: a whole number, which is already in that unit, or a date.
CDIB_ENGINE std::int64_t parse_time(std::string_view text, TimeUnit unit);

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE std::int64_t parse_time(std::string_view text, TimeUnit unit) {
  text = detail::trimmed(text);
  if (const auto number = detail::decimal_in(text); number && number->billionths == 0) return number->whole;
  const detail::Moment moment = detail::Calendar().read(text);
  if (!moment.day_first || moment.day_first != moment.month_first) {
    throw InputError(detail::concat("the time ", detail::shown(text), " is neither a whole number nor a date such as ",
                                    "2024-03-01 or 2024-03-01T09:30:00Z"));
  }
  if (unit == TimeUnit::order) {
    throw InputError(
        detail::concat("the log has only an order, so the date ", detail::shown(text), " has no place in it"));
  }
  const std::int64_t whole = detail::convert_time(*moment.day_first, TimeUnit::seconds, unit);
  const std::int64_t fraction = detail::convert_time(moment.billionths, TimeUnit::nanoseconds, unit);
  if (whole > INT64_MAX - fraction) throw InputError(detail::concat("the time ", detail::shown(text), " is too late"));
  return whole + fraction;
}

#endif

}  // namespace cdib
