#pragma once

#include <libfccp/csv.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/io/log/line_reader.hpp"
#include "cdib/io/log/text.hpp"

namespace cdib::detail {

struct Separator {
  std::string_view text, name;
  const char* (*end_of_quoted_field)(const char*);  ///< Null where quotes are plain text.
};

template <char First>
using Quoting = ::io::double_quote_escape<First, '"'>;

/// Likeliest to be meant first, where a file would fit two. The last stands for any run of blanks.
inline constexpr std::array<Separator, 6> separators{{{"\t", "tabs", Quoting<'\t'>::find_next_column_end},
                                                      {"::", "'::'", Quoting<':'>::find_next_column_end},
                                                      {";", "semicolons", Quoting<';'>::find_next_column_end},
                                                      {",", "commas", Quoting<','>::find_next_column_end},
                                                      {"|", "'|'", Quoting<'|'>::find_next_column_end},
                                                      {" ", "spaces", Quoting<' '>::find_next_column_end}}};

inline const Separator& separator_written(std::string_view text) {
  for (const Separator& separator : separators) {
    if (separator.text == text) return separator;
  }
  throw InputError(concat("the separator can't be ", shown(text), "; it is one of , ; | :: or a tab or a space"));
}

/// The records of delimited text, as trimmed fields. Records with nothing in them are passed over.
class DelimitedRecords {
 public:
  DelimitedRecords(LineReader& lines, const Separator& separator)
      : lines_(lines), separator_(separator), blanks_(separator.text == " ") {}

  /// The fields last until the next call.
  bool next(Fields& fields) {
    for (std::string_view line; lines_.next(line);) {
      line_number_ = lines_.line_number();
      fields.clear();
      if (blanks_) line = trimmed(line);
      if (separator_.end_of_quoted_field == nullptr || line.find('"') == std::string_view::npos) {
        split_plain(line, fields);
      } else {
        split_quoted(line, fields);
      }
      if (std::any_of(fields.begin(), fields.end(), [](std::string_view field) { return !field.empty(); })) return true;
    }
    return false;
  }

  /// Where the last record began.
  std::int64_t line_number() const { return line_number_; }

  /// Where the first record began whose lines each look like a whole row, as between two stray quotes; or 0.
  std::int64_t first_line_of_joined_rows() const { return joined_rows_; }

 private:
  static constexpr std::int64_t max_lines = 10'000;
  static constexpr const char* way_on = "; in a log whose quotes are plain text, pass --no-quotes";

  std::size_t end_of_plain_field(std::string_view line, std::size_t begin) const {
    if (separator_.text.size() > 1) return std::min(line.find(separator_.text, begin), line.size());
    const char mark = separator_.text.front(), other = blanks_ ? '\t' : mark;
    while (begin < line.size() && line[begin] != mark && line[begin] != other) ++begin;
    return begin;
  }

  std::size_t after_padding(std::string_view line, std::size_t begin) const {
    while (begin < line.size() && (line[begin] == ' ' || (blanks_ && line[begin] == '\t'))) ++begin;
    return begin;
  }

  void split_plain(std::string_view line, Fields& fields) const {
    for (std::size_t begin = 0, end = 0; begin <= line.size(); begin = end + separator_.text.size()) {
      begin = after_padding(line, begin);
      end = end_of_plain_field(line, begin);
      fields.push_back(trimmed(line.substr(begin, end - begin)));
    }
  }

  /// A quote is special only at the start of a field, so that 12" stays a size.
  void split_quoted(std::string_view line, Fields& fields) {
    record_.assign(line);
    spans_.clear();
    for (std::size_t begin = 0, end = 0; begin <= record_.size(); begin = end + separator_.text.size()) {
      begin = after_padding(record_, begin);
      const bool quoted = record_[begin] == '"';
      end = quoted ? end_of_quoted_field(begin) : end_of_plain_field(record_, begin);
      spans_.push_back(quoted ? unquote(begin, end) : std::pair(begin, end - begin));
    }
    for (const auto& [begin, length] : spans_)
      fields.push_back(trimmed(std::string_view(record_).substr(begin, length)));
    if (lines_.line_number() > line_number_ && joined_rows_ == 0 && narrowest_ >= fields.size())
      joined_rows_ = line_number_;
  }

  std::size_t width_without_quoting(std::string_view line) const {
    return 1 + std::count(line.begin(), line.end(), separator_.text.front()) / separator_.text.size();
  }

  std::size_t end_of_quoted_field(std::size_t begin) {
    while (true) {
      try {
        return separator_.end_of_quoted_field(record_.c_str() + begin) - record_.c_str();
      } catch (const ::io::error::escaped_string_not_closed&) {
        append_lines_up_to_a_closing_quote();
      }
    }
  }

  /// Running out is no mere bad row: skipping it would skip every line that the quote swallowed.
  void append_lines_up_to_a_closing_quote() {
    if (lines_.line_number() == line_number_) narrowest_ = width_without_quoting(record_);
    std::string_view line;
    do {
      if (record_.size() > max_line_bytes || lines_.line_number() - line_number_ >= max_lines || !lines_.next(line)) {
        throw InputError(concat(lines_.place(line_number_), ": a quote opens a field and is not closed", way_on));
      }
      record_.append("\n").append(line);
      narrowest_ = std::min(narrowest_, width_without_quoting(line));
    } while (std::count(line.begin(), line.end(), '"') % 2 == 0);
  }

  std::pair<std::size_t, std::size_t> unquote(std::size_t begin, std::size_t end) {
    const std::string_view field = trimmed(std::string_view(record_).substr(begin, end - begin));
    if (!field.ends_with('"')) {
      if (field.find('\n') == std::string_view::npos) return {begin, field.size()};  // As in: "Heroes" by Bowie
      throw InputError(
          concat(lines_.place(line_number_), ": a stray quote joins this line to line ", lines_.line_number(), way_on));
    }
    char* first = &record_[begin];
    char* last = first + field.size();
    Quoting<','>::unescape(first, last);
    return {first - record_.data(), last - first};
  }

  LineReader& lines_;
  Separator separator_;
  bool blanks_;
  std::int64_t line_number_ = 0, joined_rows_ = 0;
  std::size_t narrowest_ = 0;  ///< Of the lines of a record that has several.
  std::string record_;
  std::vector<std::pair<std::size_t, std::size_t>> spans_;
};

}  // namespace cdib::detail
