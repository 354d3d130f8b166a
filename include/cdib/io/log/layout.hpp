#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "cdib/core/error.hpp"
#include "cdib/io/log/calendar.hpp"
#include "cdib/io/log/column_names.hpp"
#include "cdib/io/log/decimal.hpp"
#include "cdib/io/log/delimited.hpp"
#include "cdib/io/log/line_reader.hpp"
#include "cdib/io/log/sample.hpp"
#include "cdib/io/read_options.hpp"

/// Finding a file's format, separator and header from its first lines.
namespace cdib::detail {

struct Layout {
  Separator separator = separators.back();
  bool sequences = false;
  Names names{};  ///< Empty without a header.
  std::size_t width = 0;
  std::size_t index_columns = 0;  ///< Leading columns that only number the rows.
  std::int64_t first_line = 1;    ///< Of the events.
  std::size_t title_lines = 0;
  Sample sample{};  ///< Without title and header.
};

/// The start of an object, but not of a GUID in braces, or of an array of objects.
inline bool opens_json(std::string_view line) {
  const bool array = take(line, "[");
  line = trimmed(line);
  if (!take(line, "{")) return array && line.empty();
  return trimmed(line).empty() || trimmed(line).find_first_of("\"'}") == 0;
}

/// By the first line, or by most of the first ten where something stands above the JSON.
inline bool is_json(LineReader& lines) {
  int seen = 0, opening = 0;
  lines.rewind();
  for (std::string_view line; seen < 10 && !lines.past_sample() && lines.next(line);) {
    if (trimmed(line).empty()) continue;
    if (opens_json(trimmed(line))) ++opening;
    if (++seen == 1 && opening == 1) return true;
  }
  return 2 * opening > seen;
}

/// The separator that cuts the most records into the same number of fields; blanks if none cuts half of them.
inline Layout separated(LineReader& lines, const ReadOptions& options) {
  const auto cut_by = [&](Separator separator) {
    if (!options.quotes) separator.end_of_quoted_field = nullptr;
    return Layout{.separator = separator, .sample = take_sample(lines, DelimitedRecords(lines, separator))};
  };
  if (!options.separator.empty()) return cut_by(separator_written(options.separator));
  if (options.format == LogFormat::csv) return cut_by(separator_written(","));
  if (options.format == LogFormat::tsv) return cut_by(separator_written("\t"));

  std::optional<Layout> best;
  for (const Separator& separator : separators) {
    if (separator.text == " ") continue;
    Layout layout = cut_by(separator);
    Sample& sample = layout.sample;
    const auto cut = static_cast<std::size_t>(std::count_if(
        sample.records.begin(), sample.records.end(), [](const auto& record) { return record.fields.size() > 1; }));
    if (cut == 0 || 2 * cut < sample.records.size()) continue;
    const auto merit = [](const Sample& s) { return std::tuple(s.width > 1, s.agreeing, s.width); };
    if (!best || merit(sample) > merit(best->sample)) best = std::move(layout);
  }
  return best ? std::move(*best) : cut_by(separators.back());
}

inline bool is_value(std::string_view field) { return decimal_in(field) || is_date(field); }

/// How many of the user and item columns these fields would name.
inline int roles_named(const Names& fields, const ReadOptions& options) {
  const auto named = [&](Role role, const std::string& given) {
    return !columns_for(role, fields).empty() || (!given.empty() && !all_digits(given) && column_called(given, fields));
  };
  return static_cast<int>(named(Role::user, options.user)) + static_cast<int>(named(Role::item, options.item));
}

/// What pandas writes above columns that have no names: 0, 1, 2 and so on, after an empty name for its index.
inline bool only_numbers_columns(const Names& fields) {
  const std::size_t first = fields.front().empty() ? 1 : 0;
  for (std::size_t column = first; column < fields.size(); ++column) {
    if (fields[column] != std::to_string(column - first)) return false;
  }
  return fields.size() >= 3;
}

/// Words above values, or a name that we know.
inline bool starts_with_header(const Sample& sample, const ReadOptions& options) {
  const Names& first = sample.records.front().fields;
  if (roles_named(first, options) == 2) return true;
  if (std::any_of(first.begin(), first.end(), is_value)) return false;
  if (roles_named(first, options) == 1) return true;
  Sample rest = sample;
  rest.drop_first(1);
  for (std::size_t column = 0; column < first.size(); ++column) {
    if (!is_missing(first[column]) && rest.mostly(column, is_value)) return true;
  }
  return false;
}

/// Titles are what comes above a header that names both ids, or else the first records that are too thin for data.
inline std::size_t count_titles(const Sample& sample, const ReadOptions& options) {
  const auto& records = sample.records;
  const std::size_t reach = std::min<std::size_t>(records.size(), 20);
  for (std::size_t i = 0; i < reach && options.header != false; ++i) {
    const Names& fields = records[i].fields;
    if (2 * fields.size() <= sample.width || roles_named(fields, options) < 2) continue;
    if (i == 0 || std::none_of(fields.begin(), fields.end(), is_value)) return i;
  }
  const auto is_title = [&](const Names& fields) {
    const auto filled = std::count_if(fields.begin(), fields.end(), [](const auto& field) { return !field.empty(); });
    const bool thin = fields.size() < sample.width || (filled == 1 && sample.width > 2);
    return fields.front().starts_with("# ") || (thin && !is_value(fields.front()));
  };
  std::size_t titles = 0;
  while (titles + 1 < reach && is_title(records[titles].fields)) ++titles;
  return titles;
}

/// Between blanks, a line is a user's sequence unless the lines have columns: equally many, and times or a user twice.
inline bool holds_sequences(const Sample& sample, const ReadOptions& options) {
  if (!options.user.empty() || !options.item.empty() || !options.time.empty() || options.header == true) return false;
  if (10 * sample.agreeing < 9 * (sample.records.size() - 1)) return true;
  std::set<std::string_view> users;
  for (const auto& record : sample.records) {
    if (roles_named(record.fields, options) == 2 || !users.insert(record.fields.front()).second) return false;
  }
  return !sample.mostly(sample.width - 1, looks_like_time);
}

/// Above sequences, a title or a header shows as words where the last lines have only numbers.
inline std::size_t count_titles_of_sequences(const Sample& sample) {
  const auto numeric = [](const Sample::Record& r) {
    return std::all_of(r.fields.begin(), r.fields.end(), all_digits);
  };
  const auto& records = sample.records;
  const auto first = std::find_if(records.begin(), records.end(),
                                  [](const Sample::Record& r) { return all_digits(r.fields.front()); });
  if (2 * (first - records.begin()) <= std::ssize(records) && std::all_of(first, records.end(), numeric)) {
    return first - records.begin();
  }
  return rank_of(records.front().fields.front(), Role::user) ? 1 : 0;
}

/// Nothing for a file without a record.
inline std::optional<Layout> find_layout(LineReader& lines, const ReadOptions& options) {
  Layout layout = separated(lines, options);
  Sample& sample = layout.sample;
  if (!sample.fault.empty() && sample.records.size() < 2) throw InputError(sample.fault);
  if (sample.records.empty()) return std::nullopt;

  const bool guess = options.format == LogFormat::automatic && layout.separator.text == " ";
  layout.sequences = options.format == LogFormat::sequences || (guess && holds_sequences(sample, options));
  layout.title_lines = layout.sequences ? count_titles_of_sequences(sample) : count_titles(sample, options);
  if (layout.title_lines == sample.records.size()) return std::nullopt;
  sample.drop_first(layout.title_lines);
  layout.first_line = sample.records.front().line;
  layout.width = sample.width;
  if (layout.sequences) return layout;
  if (layout.width > max_columns) throw InputError(concat(lines.name(), " has more than ", max_columns, " columns"));

  const Names& first = sample.records.front().fields;
  const bool numbered = options.header != false && only_numbers_columns(first);
  if (!numbered && !(options.header ? *options.header : starts_with_header(sample, options))) return layout;
  layout.width = first.size();
  layout.index_columns = first.front().empty() ? 1 : 0;
  for (const std::string& name : first) layout.first_line += std::count(name.begin(), name.end(), '\n');
  ++layout.first_line;
  if (!numbered) layout.names = first;
  sample.drop_first(1);
  return layout;
}

}  // namespace cdib::detail
