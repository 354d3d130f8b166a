#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/io/log/calendar.hpp"
#include "cdib/io/log/column_names.hpp"
#include "cdib/io/log/decimal.hpp"
#include "cdib/io/log/layout.hpp"
#include "cdib/io/log/text.hpp"
#include "cdib/io/read_options.hpp"

namespace cdib::detail {

using Column = std::optional<std::size_t>;

/// Which field of a record holds what.
struct Columns {
  std::size_t user = 0, item = 1;
  Column time{}, rating{}, type{}, basket{};
  Column day{};                      ///< Where `time` holds only the time of day.
  Column month{}, year{};            ///< Where `time` holds only the day of the month.
  std::vector<std::size_t> where{};  ///< For each condition.
  std::string description{};
  std::string advice_on_user{};  ///< For a user column that turns out to have gaps.
};

/// Gives each role a column: by the options, then by name, or without a header in MovieLens's order.
class ColumnChooser {
 public:
  ColumnChooser(const Layout& layout, const ReadOptions& options, std::string file)
      : layout_(layout), options_(options), file_(std::move(file)) {}

  Columns choose(std::vector<std::string>& warnings) {
    user_ = given(options_.user);
    item_ = given(options_.item);
    time_ = wants_time() ? given(options_.time) : std::nullopt;
    rating_ = given(options_.rating);
    type_ = given(options_.type);
    if (has_basket_column(options_)) basket_ = given(options_.basket);
    if (layout_.names.empty()) {
      fill_by_place();
    } else {
      fill_by_name();
    }
    Columns columns{.user = required(user_, "user"),
                    .item = required(item_, "item"),
                    .time = time_,
                    .type = type_,
                    .basket = basket_};
    if (user_ == item_ || user_ == time_ || item_ == time_) {
      throw InputError(concat(file_, ": the user, the item and the time must be different columns; ", found()));
    }
    if ((type_ && (type_ == user_ || type_ == item_ || type_ == time_)) || (basket_ && basket_ == item_))
      throw InputError(concat(file_, ": the type and the basket need columns of their own; ", found()));
    if (options_.min_rating) columns.rating = required(rating_, "rating");
    for (const Condition& condition : options_.where)
      columns.where.push_back(required(given(condition.column), "where"));
    for (const Inequality& inequality : options_.inequalities)
      columns.where.push_back(required(given(inequality.column), "where"));
    if (time_) join_day_and_clock(*time_, columns);
    join_parts_of_date(columns);

    columns.description = concat("user = ", label(columns.user), ", item = ", label(columns.item), ", ");
    if (columns.rating) columns.description += concat("rating = ", label(*columns.rating), ", ");
    if (type_) columns.description += concat("type = ", label(*type_), ", ");
    if (basket_) columns.description += concat("basket = ", label(*basket_), ", ");
    columns.description +=
        columns.time ? concat("time = ", columns.day ? label(*columns.day) + " and " : "", label(*columns.time))
                     : "no time column, so file order is time order";
    if (columns.year) columns.description += concat(", ", label(*columns.month), " and ", label(*columns.year));
    const auto names_device = [&](std::size_t column) {
      return std::ranges::any_of(std::array{"pseudoid", "anonymousid", "deviceid", "cookieid"},
                                 [&](const char* end) { return name_of(column).ends_with(end); });
    };
    if (const Column device = first_free(names_device), other = device ? device : free_column_for(Role::user); other) {
      columns.advice_on_user = concat("; to group by ", label(*other), " instead, pass --user ", *other + 1);
    }
    const auto may_hold_times = [&](std::size_t column) { return name_hints_at_time(column) || holds_times(column); };
    if (const Column missed = columns.time || !wants_time() ? std::nullopt : first_free(may_hold_times)) {
      add_once(warnings, concat(label(*missed), " may hold times; to order by it, pass --time ", *missed + 1));
    } else if (const Column order =
                   columns.time || !wants_time()
                       ? std::nullopt
                       : free_column_named({"ordernumber", "orderno", "position", "sequence", "step"})) {
      add_once(warnings,
               concat(label(*order), " may order the events; if so, pass --time ", *order + 1, " --time-unit order"));
    }
    if (layout_.names.empty() && options_.user.empty()) doubt_guess(columns.user, "user", warnings);
    if (layout_.names.empty() && options_.item.empty()) doubt_guess(columns.item, "item", warnings);
    return columns;
  }

 private:
  static bool is_clock(std::string_view text) { return text.find(':') <= 2 && clock_in(text); }

  /// A date without a time of day.
  static bool is_day(std::string_view text) {
    return text.find(':') == std::string_view::npos && text.find('T') != 8 && Calendar().read(text).valid();
  }

  std::string name_of(std::size_t column) const {
    return layout_.names.empty() ? "" : plain_name(layout_.names[column]);
  }

  bool wants_time() const { return options_.time != "none"; }

  bool holds_times(std::size_t column) const { return layout_.sample.mostly(column, looks_like_time); }

  bool name_hints_at_time(std::size_t column) const {
    const std::string name = name_of(column);
    return name.ends_with("date") || name.ends_with("time") || name.ends_with("edat");
  }

  bool is_free(std::size_t column) const {
    return column < layout_.width && column != user_ && column != item_ && column != time_ && column != rating_ &&
           column != type_;
  }

  template <class Test>
  Column first_free(Test test, std::size_t from = 0) const {
    for (std::size_t column = std::max(from, layout_.index_columns); column < layout_.width; ++column) {
      if (is_free(column) && test(column)) return column;
    }
    return std::nullopt;
  }

  /// Of two that are equally good, the first is as likely to be a birthday as the time of the event.
  template <class Test>
  Column only_time(Test test) const {
    const Column first = first_free(test);
    const Column second = first ? first_free(test, *first + 1) : std::nullopt;
    if (!first || !second) return first;
    throw InputError(concat(file_, ": both ", label(*first), " and ", label(*second),
                            " could be the time; pass --time ", *first + 1, " or --time ", *second + 1));
  }

  /// Whichever of the two `time` is, finds the other.
  void join_day_and_clock(std::size_t time, Columns& columns) const {
    const auto holds_days = [&](std::size_t column) { return layout_.sample.mostly(column, is_day); };
    const auto holds_clocks = [&](std::size_t column) {
      const std::string name = name_of(column);
      return !name.ends_with("duration") && !name.ends_with("length") && layout_.sample.mostly(column, is_clock);
    };
    if (layout_.sample.mostly(time, is_clock)) {
      columns.day =
          first_free([&](std::size_t column) { return rank_of(name_of(column), Role::time) && holds_days(column); });
      if (!columns.day) columns.day = only_time(holds_days);
    } else if (const Column clock = first_free(holds_clocks);
               clock && !first_free(holds_clocks, *clock + 1) && holds_days(time)) {
      columns.day = time;
      columns.time = clock;
    }
  }

  Column free_column_named(std::initializer_list<std::string_view> names) const {
    return first_free([&](std::size_t column) { return std::ranges::count(names, name_of(column)) > 0; });
  }

  void join_parts_of_date(Columns& columns) const {
    const Column day = time_ ? time_ : free_column_named({"day"}), month = free_column_named({"month"}),
                 year = free_column_named({"year"});
    if (!wants_time() || !day || !month || !year || name_of(*day) != "day" || !layout_.sample.mostly(*day, all_digits))
      return;
    if (options_.time_unit == TimeUnit::order) return;
    columns.time = day;
    columns.month = month;
    columns.year = year;
  }

  /// Without a header, only a column's place speaks for it.
  void doubt_guess(std::size_t column, std::string_view role, std::vector<std::string>& warnings) const {
    const auto is_fraction = [](std::string_view text) { return decimal_in(text).value_or(Decimal{}).billionths != 0; };
    const auto is_event_type = [](std::string_view text) {
      constexpr std::array types{"view", "click",    "pv",          "cart", "addtocart",
                                 "buy",  "purchase", "transaction", "like", "play"};
      return std::ranges::count(types, plain_name(text)) > 0;
    };
    const bool fractions = layout_.sample.mostly(column, is_fraction);
    if (!fractions && !layout_.sample.mostly(column, is_event_type)) return;
    add_once(warnings, concat(label(column), " is taken for the ", role, ", but holds ",
                              fractions ? "fractions" : "event types", "; name the right one with --", role));
  }

  Column free_column_of(bool (*kind)(std::string_view)) const {
    return first_free([&](std::size_t column) { return layout_.sample.mostly(column, kind); });
  }

  Column free_column_for(Role role) const {
    for (const std::size_t column : columns_for(role, layout_.names)) {
      if (is_free(column)) return column;
    }
    return std::nullopt;
  }

  Column given(const std::string& wanted) const {
    if (wanted.empty()) return std::nullopt;
    const auto number = integer_in<std::size_t>(wanted);
    if (number && *number >= 1 && *number <= layout_.width) return *number - 1;
    if (const Column column = column_called(wanted, layout_.names)) return column;
    throw InputError(concat(file_, " has no column ", shown(wanted), "; ", found()));
  }

  void fill_by_name() {
    if (!user_) user_ = free_column_for(Role::user);
    if (!item_) item_ = free_column_for(Role::item);
    if (!rating_) rating_ = free_column_for(Role::rating);
    if (time_ || !wants_time()) return;
    if (const Column best = free_column_for(Role::time)) {
      const auto rank = [&](std::size_t column) { return rank_of(layout_.names[column], Role::time); };
      time_ = only_time([&](std::size_t column) { return rank(column) == rank(*best); });
      return;
    }
    // A name such as "order_date" counts only with values to match: "watch_time" is a duration.
    time_ = only_time([&](std::size_t column) { return name_hints_at_time(column) && holds_times(column); });
  }

  /// User, item, rating, time. Dates are the time wherever they stand, and so are Unix times in the third of three.
  void fill_by_place() {
    const auto any = [](std::size_t /*column*/) { return true; };
    if (!time_) time_ = free_column_of(is_date);
    if (!user_) user_ = first_free(any);
    if (!item_) item_ = first_free(any);
    const std::size_t fourth = layout_.index_columns + 3;
    if (!time_ && is_free(fourth) && holds_times(fourth)) time_ = fourth;  // A barcode before it is as large.
    if (!time_) time_ = free_column_of(looks_like_time);
    if (!rating_) rating_ = first_free(any);
    const auto is_word = [](std::string_view text) { return is_letter(text.front()); };
    if (!time_ && is_free(fourth) && !layout_.sample.mostly(fourth, is_word)) time_ = fourth;
    if (!wants_time()) time_.reset();
  }

  std::size_t required(Column column, std::string_view role) const {
    if (column) return *column;
    throw InputError(
        concat(file_, ": can't tell which column is the ", role, "; name it with --", role, ". Here ", found()));
  }

  std::string label(std::size_t column) const {
    return layout_.names.empty() ? concat("column ", column + 1) : shown(layout_.names[column]);
  }

  std::string found() const {
    if (layout_.names.empty()) return concat("there is no header, and the columns are numbered 1 to ", layout_.width);
    std::string list = "the columns are " + label(0);
    for (std::size_t column = 1; column < std::min<std::size_t>(layout_.width, 40); ++column)
      list += ", " + label(column);
    return layout_.width > 40 ? list + " and more" : list;
  }

  const Layout& layout_;
  const ReadOptions& options_;
  std::string file_;
  Column user_, item_, time_, rating_, type_, basket_;
};

}  // namespace cdib::detail
