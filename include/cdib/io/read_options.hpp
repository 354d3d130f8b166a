#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/data/filters.hpp"
#include "cdib/data/time_unit.hpp"

namespace cdib {

/// `table` is delimited text whose separator is found from the file; `csv` and `tsv` name the separator.
enum class LogFormat { automatic, table, csv, tsv, json_lines, sequences };

/// How to read a date such as 01/02/2024.
enum class DateOrder { automatic, day_first, month_first };

/// Keeps the rows whose `column` holds `value`. Conditions on one column are alternatives.
struct Condition {
  std::string column{}, value{};
};

enum class Relation { not_equal, less, at_most, greater, at_least };

/// Keeps the rows whose `column` stands in that relation to `value`. `not_equal` compares text, and the others numbers;
/// a row that lacks its number is dropped.
struct Inequality {
  std::string column{};
  Relation relation = Relation::not_equal;
  std::string value{};
};

namespace detail {

inline constexpr std::array<std::string_view, 5> relation_symbols{"!=", "<", "<=", ">", ">="};

inline std::string describe(const Inequality& one) {
  return concat(one.column, relation_symbols.at(static_cast<std::size_t>(one.relation)), one.value);
}

}  // namespace detail

/// A column is a name or a number from 1. What is left empty is found from the file.
struct ReadOptions {
  std::string user{}, item{};
  std::string time{};  ///< "none" takes the order of the rows, whatever the columns.
  std::string rating{};
  LogFormat format = LogFormat::automatic;
  std::string separator{};  ///< One of , ; | :: or a tab or a space.
  std::optional<bool> header{};
  std::optional<TimeUnit> time_unit{};
  DateOrder date_order = DateOrder::automatic;
  std::vector<Condition> where{};
  std::optional<double> min_rating{};
  bool skip_bad_rows = false;
  std::vector<Inequality> inequalities{};  ///< A row must meet all of them, after `where`.
  std::string type{};                      ///< The column of event types, which is never guessed.
  std::vector<std::string> target_types{};
  std::string basket{};           ///< A column of basket ids; "time", for a user's events of one time; or "none".
  bool quotes = true;             ///< If not, a quote is plain text, as in some files with tabs.
  bool keep_stray_dates = false;  ///< If not, a few events in the future, far after all others, are left out.
  /// A model's `info().reading`. Its columns, and its conditions unless some are given here, apply where the log has
  /// them.
  std::shared_ptr<const ReadOptions> earlier{};
};

namespace detail {

inline bool has_basket_column(const ReadOptions& options) {
  return !options.basket.empty() && options.basket != "time" && options.basket != "none";
}

}  // namespace detail

/// How a log was read, for the caller to show. The library prints nothing.
struct ReadReport {
  std::vector<std::string> layouts{};  ///< Format and columns in words, once for all the files that share them.
  std::vector<std::string> warnings{};
  std::vector<FilterStep> steps{};  ///< The counts as read, then after each condition and the minimum rating.
  std::int64_t files = 0;
  std::int64_t skipped_rows = 0;
  std::vector<std::string> first_skipped{};  ///< Place and cause of the first few.
  ReadOptions applied{};  ///< The columns that were chosen, by name where they have one, and the conditions: for
                          ///< `FitOptions::reading`.
};

}  // namespace cdib
