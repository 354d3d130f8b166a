#pragma once

// Once it has inlined this library's parser, GCC 12 warns of a branch that our formats never take.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif
#include <date/date.h>
#pragma GCC diagnostic pop

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/data/vocabulary.hpp"
#include "cdib/io/log/decimal.hpp"
#include "cdib/io/log/text.hpp"

namespace cdib::detail {

/// A date as seconds since 1970 in UTC, under each order of day and month. The two are equal where the spelling
/// leaves no doubt, and one is absent where only the other gives a real date.
struct Moment {
  std::optional<std::int64_t> day_first{}, month_first{};
  std::int64_t billionths = 0;
  bool may_start_with_year = false;  ///< Of two digits, as in 24/03/01.

  bool valid() const { return day_first || month_first; }
};

/// Takes two digits, or one before a colon, that are less than `bound`.
inline std::optional<int> take_clock_field(std::string_view& text, int bound) {
  const std::string_view digits = text.substr(0, text.size() > 1 && text[1] == ':' ? 1 : 2);
  if (!all_digits(digits) || integer_in<int>(digits) >= bound) return std::nullopt;
  text.remove_prefix(digits.size());
  return integer_in<int>(digits);
}

/// Seconds east of UTC. No zone is taken as UTC.
inline std::optional<int> zone_in(std::string_view text) {
  if (take(text, "Z") || take(text, "z") || take(text, "UTC") || take(text, "GMT")) text = trimmed(text);
  if (text.empty()) return 0;
  const int sign = text.front() == '-' ? -1 : 1;
  if (!take(text, "+") && !take(text, "-")) return std::nullopt;
  const auto hours = take_clock_field(text, 24);
  take(text, ":");
  const auto minutes = text.empty() ? 0 : take_clock_field(text, 60);
  if (!hours || !minutes || !text.empty()) return std::nullopt;
  return sign * (*hours * 3600 + *minutes * 60);
}

/// Seconds since midnight in UTC, from 10:51, 10:51:09.277Z, 105109+0200 or 9:05 PM.
inline std::optional<Decimal> clock_in(std::string_view text) {
  auto hours = take_clock_field(text, 24);
  take(text, ":");
  const auto minutes = take_clock_field(text, 60);
  const auto seconds = take(text, ":") || (!text.empty() && is_digit(text.front())) ? take_clock_field(text, 61) : 0;
  if (!hours || !minutes || !seconds) return std::nullopt;
  const std::int64_t billionths = take(text, ".") || take(text, ",") ? billionths_in(take_digits(text)) : 0;
  take(text, "\xE2\x80\xAF");  // The narrow space that recent systems put before AM and PM.
  text = trimmed(text);
  if (const std::string half = lowered(text.substr(0, 2)); half == "am" || half == "pm") {
    if (*hours > 12) return std::nullopt;
    hours = *hours % 12 + (half == "pm" ? 12 : 0);
    text = trimmed(text.substr(2));
  }
  const auto zone = zone_in(text);
  if (!zone) return std::nullopt;
  return Decimal{*hours * 3600 + *minutes * 60 + *seconds - *zone, billionths};
}

/// Reads dates with an optional time of day. Parsing a day is slow and a log has few, so each is parsed once.
class Calendar {
 public:
  Moment read(std::string_view text) {
    const std::size_t clock_begin = start_of_clock(text);
    if (text.size() == 13 && !is_digit(text[4]) && all_digits(text.substr(0, 4)) &&
        (text[10] == ' ' || text[10] == 'T') && all_digits(text.substr(11)))
      return read(std::string(text) + ":00");
    // As in Fri Mar 01 17:00:16 +0000 2024.
    if (const std::size_t year = text.size() - 4; text.size() > 16 && clock_begin < year && is_letter(text[0]) &&
                                                  text[year - 1] == ' ' && all_digits(text.substr(year)) &&
                                                  std::ranges::count_if(text.substr(0, clock_begin), is_digit) <= 2)
      return read(std::string(text.substr(0, clock_begin))
                      .append(text.substr(year))
                      .append(" ")
                      .append(text.substr(clock_begin, year - 1 - clock_begin)));
    const auto clock = clock_begin < text.size() ? clock_in(text.substr(clock_begin)) : Decimal{};
    std::string_view day = text.substr(0, clock_begin);
    if (day.ends_with('T') || day.ends_with('t')) day.remove_suffix(1);
    if (!clock || day.size() > 40) return {};

    const std::int32_t number = spellings_.add(day);
    if (number == static_cast<std::int32_t>(days_.size())) days_.push_back(day_in(std::string(day)));
    Moment moment = days_[number];
    if (moment.day_first) *moment.day_first += clock->whole;
    if (moment.month_first) *moment.month_first += clock->whole;
    moment.billionths = clock->billionths;
    return moment;
  }

 private:
  static std::size_t start_of_clock(std::string_view text) {
    if (text.size() > 9 && text[8] == 'T') return 9;
    std::size_t begin = text.find(':');
    while (begin != std::string_view::npos && begin > 0 && is_digit(text[begin - 1])) --begin;
    return begin;
  }

  static std::optional<std::int64_t> midnight_in(const std::string& text, std::initializer_list<const char*> formats) {
    for (const char* format : formats) {
      std::istringstream stream(text);
      stream.imbue(std::locale::classic());
      date::year_month_day day{};
      char rest = 0;
      if (date::from_stream(stream, format, day).fail() || stream >> rest || day.year() < date::year(1000)) continue;
      return date::sys_seconds(date::sys_days(day)).time_since_epoch().count();
    }
    return std::nullopt;
  }

  static Moment day_in(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c == '-' || c == '/' || c == '.' || c == ','; }, ' ');
    const std::string_view digits = trimmed(text);
    if (all_digits(digits)) {
      const auto day = digits.size() == 8 ? midnight_in(text, {"%Y%m%d"}) : std::nullopt;
      return {day, day};
    }
    // A space in a format also matches nothing, so a missing part must be ruled out here.
    std::istringstream words(text);
    if (std::string word; !(words >> word >> word >> word)) return {};
    if (const auto day =
            midnight_in(text, {"%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%a %d %b %Y", "%a %b %d %Y"})) {
      return {day, day};
    }
    return {midnight_in(text, {"%d %m %Y", "%d %m %y"}), midnight_in(text, {"%m %d %Y", "%m %d %y"}), 0,
            midnight_in(text, {"%y %m %d"}).has_value()};
  }

  Vocabulary spellings_;
  std::vector<Moment> days_;
};

inline bool is_date(std::string_view text) { return !decimal_in(text) && Calendar().read(text).valid(); }

/// Seconds since 1970, if a number spells YYYYMMDD and perhaps HH, MM and SS, in the years 1900 to 2099.
inline std::optional<std::int64_t> date_spelled_by(std::int64_t number) {
  if (number < 19'000'000) return std::nullopt;
  while (number < 1'000'000'000'000) number *= 100;
  const auto take_pair = [&] { return static_cast<int>(std::exchange(number, number / 100) % 100); };
  const int second = take_pair(), minute = take_pair(), hour = take_pair(), day = take_pair(), month = take_pair();
  if (number < 1900 || number > 2099 || hour > 23 || minute > 59 || second > 60) return std::nullopt;
  const date::year_month_day ymd = date::year(static_cast<int>(number)) / month / day;
  if (!ymd.ok()) return std::nullopt;
  return date::sys_seconds(date::sys_days(ymd)).time_since_epoch().count() + (hour * 3600 + minute * 60 + second);
}

/// A date, or a number as large as a Unix time after 1973.
inline bool looks_like_time(std::string_view text) {
  const auto number = decimal_in(text);
  return number ? number->whole >= 100'000'000 : is_date(text);
}

}  // namespace cdib::detail
