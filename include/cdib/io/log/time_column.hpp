#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/time_unit.hpp"
#include "cdib/io/log/calendar.hpp"
#include "cdib/io/log/decimal.hpp"
#include "cdib/io/log/stray_dates.hpp"
#include "cdib/io/log/text.hpp"
#include "cdib/io/read_options.hpp"
#include "cdib/io/table.hpp"

namespace cdib::detail {

/// The unit in which a Unix time falls between the years 1973 and 5138.
inline TimeUnit unit_by_size(std::int64_t time) {
  if (time < 100'000'000'000) return TimeUnit::seconds;
  if (time < 100'000'000'000'000) return TimeUnit::milliseconds;
  return time < 100'000'000'000'000'000 ? TimeUnit::microseconds : TimeUnit::nanoseconds;
}

/// Turns a column's text into integers, in one pass. What a late row reveals, a finer fraction or the order of day
/// and month, is applied to the times before it.
class TimeColumn {
 public:
  /// The caller appends each result of `read` to `times`.
  TimeColumn(std::vector<std::int64_t>& times, std::optional<TimeUnit> unit, DateOrder order)
      : times_(times), unit_(unit), order_(order), year_may_be_first_(order == DateOrder::automatic) {}

  std::int64_t read(std::string_view text) {
    const std::optional<Decimal> number = decimal_in(text);
    const Moment moment = number ? Moment{} : calendar_.read(text);
    if (!number && !moment.valid()) {
      throw BadRow(is_missing(text) ? "the time is missing"
                                    : concat("the time ", shown(text), " is neither a plain 64-bit number nor a date ",
                                             "such as 2024-03-01 or 2024-03-01T09:30:00Z"));
    }
    if (times_.empty()) dates_ = !number;
    if (dates_ == number.has_value()) {
      throw BadRow(
          concat("the time ", shown(text), " is unlike those before it, which are ", dates_ ? "dates" : "numbers"));
    }
    return number ? read_number(*number, text) : read_date(moment, text);
  }

  std::int64_t read(const Table::Time& time) {
    constexpr std::string_view place = "of this row";
    dates_ = time.is_date;
    return dates_ ? read_date({time.whole, time.whole, time.billionths}, place) : read_number({time.whole}, place);
  }

  /// Before the first row.
  void assume(std::optional<TimeUnit> unit, DateOrder order) {
    unit_ = unit;
    order_ = order;
    year_may_be_first_ = order == DateOrder::automatic;
  }

  /// Whether the row just read was the first whose date could be either way round.
  bool first_doubt() const { return doubts_.size() == 1 && doubts_.front().row + 1 == times_.size(); }

  /// Takes the order of day and month from a column of the same log that has been finished.
  void agree_with(const TimeColumn& other) {
    year_may_be_first_ = false;
    if (order_ == DateOrder::automatic && other.order_ != DateOrder::automatic) settle(other.order_);
  }

  /// Checks and converts the times once all are read, and gives their unit.
  TimeUnit finish(const std::string& place_of_doubt, std::vector<std::string>& warnings) {
    if (dates_ && year_may_be_first_) {
      throw InputError(
          "the dates have years of two digits, which could come first or last; if last, pass --date-order day-first or "
          "month-first, and if first, write the years in full");
    }
    if (!doubts_.empty()) {
      throw InputError(concat(place_of_doubt, ": the date ", doubtful_text_, " could have the day or the month first, ",
                              "and no other row settles it; pass --date-order day-first or month-first"));
    }
    if (!rounded_text_.empty()) {
      warnings.push_back(concat("times such as ", rounded_text_, " may have been rounded by a spreadsheet"));
    }
    if (unit_ == TimeUnit::order) return TimeUnit::order;
    if (!dates_ && !unit_) convert_day_numbers(warnings);
    if (!dates_ && !unit_ && scale_ == 1) convert_spelled_dates(warnings);
    const TimeUnit whole = dates_ ? TimeUnit::seconds : unit_.value_or(usual_unit());
    const std::size_t finest = static_cast<std::size_t>(whole) + refinements_;
    if (finest >= time_units.size()) throw InputError("the times mix units; convert them to one");
    const auto unit = static_cast<TimeUnit>(finest);
    if (dates_ && unit_) {
      for (std::int64_t& time : times_) time = convert_time(time, unit, *unit_);
      return *unit_;
    }
    if (!dates_ && !unit_) warn_of_doubtful_unit(warnings);
    return unit;
  }

 private:
  struct Doubt {
    std::size_t row;
    std::int64_t seconds_to_month_first;
  };

  std::int64_t read_number(const Decimal& number, std::string_view text) {
    const bool known = unit_ && *unit_ != TimeUnit::order;
    const std::int64_t time = scaled(number, known ? *unit_ : unit_by_size(number.whole), text);
    if (number.padded && rounded_text_.empty()) rounded_text_ = shown(text);
    smallest_ = std::min(smallest_, number.whole);
    largest_ = std::max(largest_, number.whole);
    return time;
  }

  std::int64_t read_date(const Moment& moment, std::string_view text) {
    year_may_be_first_ = year_may_be_first_ && moment.may_start_with_year;
    if (order_ == DateOrder::automatic && !(moment.day_first && moment.month_first)) {
      settle(moment.day_first ? DateOrder::day_first : DateOrder::month_first);
    }
    const bool month_first = order_ == DateOrder::month_first;
    const std::optional<std::int64_t> seconds = month_first ? moment.month_first : moment.day_first;
    if (!seconds) {
      throw BadRow(concat("the date ", shown(text), " doesn't have the ", month_first ? "month" : "day",
                          " first, as the log's dates do"));
    }
    const std::int64_t time = scaled({*seconds, moment.billionths}, TimeUnit::seconds, text);
    if (order_ == DateOrder::automatic && moment.month_first != seconds) {
      if (doubts_.empty()) doubtful_text_ = shown(text);
      doubts_.push_back({times_.size(), moment.month_first.value() - *seconds});
    }
    return time;
  }

  void settle(DateOrder order) {
    order_ = order;
    for (const Doubt& doubt : std::exchange(doubts_, {})) {
      if (order == DateOrder::month_first) times_[doubt.row] += doubt.seconds_to_month_first * scale_;
    }
  }

  /// `number`, which counts `unit`, in ticks of 1 / scale_. The scale grows to hold its fraction, down to nanoseconds.
  std::int64_t scaled(const Decimal& number, TimeUnit unit, std::string_view text) {
    if (scale_ == 1 && number.billionths == 0) return number.whole;
    constexpr std::int64_t billion = 1'000'000'000;
    // Room is left for the fraction, and for a year's worth of doubt.
    const auto check_room = [&](std::int64_t time, std::int64_t factor) {
      const std::int64_t largest = std::numeric_limits<std::int64_t>::max() / 100 * 99 / factor;
      if (time > largest || time < -largest) {
        throw BadRow(concat("the time ", shown(text), " and the others don't fit in 64 bits in one unit"));
      }
    };
    while (number.billionths % (billion / scale_) != 0 && scale_ * ticks_per_second(unit) < billion) {
      for (const std::int64_t time : times_) check_room(time, 1000);
      for (std::int64_t& time : times_) time *= 1000;
      scale_ *= 1000;
      ++refinements_;
    }
    if (scale_ > 1) check_room(number.whole, scale_);
    return number.whole * scale_ + number.billionths / (billion / scale_);
  }

  /// A spreadsheet's dates count days from the end of 1899. These are those of 1982 to 2064.
  void convert_day_numbers(std::vector<std::string>& warnings) {
    if (times_.empty() || smallest_ < 30'000 || largest_ > 60'000) return;
    constexpr std::int64_t days_before_1970 = 25'569;
    for (std::int64_t& time : times_) time = ((time - days_before_1970 * scale_) * 86'400 + scale_ / 2) / scale_;
    dates_ = true;
    refinements_ = 0;
    warnings.push_back(concat("times such as ", largest_,
                              " are read as a spreadsheet's day numbers; if they are not, pass --time-unit"));
  }

  /// No log has Unix times such as 20240310 or 20240310093000, but 2024031009 could be one.
  void convert_spelled_dates(std::vector<std::string>& warnings) {
    const std::size_t digits = std::to_string(largest_).size();
    if (!date_spelled_by(smallest_) || !date_spelled_by(largest_) || std::to_string(smallest_).size() != digits) return;
    dates_ = (digits == 8 || digits == 14) && std::all_of(times_.begin(), times_.end(), [](std::int64_t time) {
               return date_spelled_by(time).has_value();
             });
    if (dates_) {
      for (std::int64_t& time : times_) time = date_spelled_by(time).value();
    } else {
      warnings.push_back(
          concat("times such as ", largest_, " look like ", std::string_view("YYYYMMDDhhmmss").substr(0, digits),
                 " but are read as Unix times; write them as 2024-03-01T09:30, or pass --time-unit order"));
    }
  }

  /// That of the largest number, unless so few are that large that they are stray dates.
  TimeUnit usual_unit() const {
    const TimeUnit coarsest = unit_by_size(smallest_), finest = unit_by_size(largest_);
    if (coarsest == finest || smallest_ < 100'000'000) return finest;
    const auto larger =
        std::ranges::count_if(times_, [&](auto time) { return unit_by_size(time / scale_) != coarsest; });
    return std::cmp_less_equal(larger, most_stray_dates(times_.size())) ? coarsest : finest;
  }

  void warn_of_doubtful_unit(std::vector<std::string>& warnings) const {
    if (largest_ < 100'000'000) {
      warnings.push_back(concat("the times reach only ", largest_, ", too little for Unix times; they are read as ",
                                "seconds, and --time-unit order takes them as an order only"));
    } else if (unit_by_size(smallest_) != unit_by_size(largest_)) {
      warnings.push_back(concat("the times run from ", smallest_, " to ", largest_, ", so they may mix units"));
    } else if (smallest_ < 100'000'000) {
      warnings.push_back(concat("the times run from ", smallest_, " to ", largest_,
                                ", so the smallest may be cut short or stand for a missing time"));
    }
  }

  std::vector<std::int64_t>& times_;
  std::optional<TimeUnit> unit_;
  DateOrder order_;
  bool year_may_be_first_;  ///< Until a date or the option rules it out.
  Calendar calendar_;
  bool dates_ = false;
  std::int64_t scale_ = 1;  ///< 1000 to the power of `refinements_`.
  int refinements_ = 0;
  std::int64_t smallest_ = std::numeric_limits<std::int64_t>::max(), largest_ = 0;
  std::vector<Doubt> doubts_;  ///< Rows read with the day first for now.
  std::string doubtful_text_, rounded_text_;
};

}  // namespace cdib::detail
