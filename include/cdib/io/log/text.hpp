#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/core/error.hpp"

/// Small pieces of text handling that don't depend on the locale.
namespace cdib::detail {

/// A fault in one row, which the caller may choose to skip. The place is added where it is caught.
class BadRow : public InputError {
 public:
  using InputError::InputError;
};

using Fields = std::vector<std::string_view>;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }

inline bool all_digits(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), is_digit);
}

inline std::string lowered(std::string_view text) {
  std::string result(text);
  std::transform(result.begin(), result.end(), result.begin(), lower);
  return result;
}

/// Removes `prefix` if `text` starts with it.
constexpr bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

constexpr std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

constexpr std::string_view trimmed(std::string_view text) {
  const auto is_visible = [](char c) { return c > ' ' && is_ascii(c); };
  if (text.empty() || (is_visible(text.front()) && is_visible(text.back()))) return text;
  constexpr std::string_view no_break_space = "\xC2\xA0";
  while (!text.empty() && (is_blank(text.front()) || text.starts_with(no_break_space))) {
    text.remove_prefix(is_blank(text.front()) ? 1 : 2);
  }
  while (!text.empty() && (is_blank(text.back()) || text.ends_with(no_break_space))) {
    text.remove_suffix(is_blank(text.back()) ? 1 : 2);
  }
  return text;
}

/// What R, pandas, databases, spreadsheets and web trackers write for a missing value.
inline bool is_missing(std::string_view text) {
  static constexpr std::string_view marks[] = {"",     "NA",     "N/A",    "n/a",       "<NA>",     "NaN",
                                               "nan",  "NaT",    "null",   "NULL",      "None",     "\\N",
                                               "#N/A", "#REF!",  "#NUM!",  "#NAME?",    "#VALUE!",  "#DIV/0!",
                                               "Null", "(null)", "[NULL]", "(not set)", "undefined"};
  // This runs for every id, and most end in a digit, which no mark does.
  if (text.size() > 9 || (!text.empty() && is_digit(text.back()))) return false;
  return std::find(std::begin(marks), std::end(marks), text) != std::end(marks);
}

/// A piece of a file, made short and harmless enough for a message.
inline std::string shown(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  while (length > 0 && length < text.size() && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) --length;
  std::string result = "'";
  for (const char c : text.substr(0, length)) result += is_ascii(c) && (c < ' ' || c == '\x7F') ? ' ' : c;
  return result + (length < text.size() ? "...'" : "'");
}

inline void add_once(std::vector<std::string>& notes, const std::string& note) {
  if (std::find(notes.begin(), notes.end(), note) == notes.end()) notes.push_back(note);
}

}  // namespace cdib::detail
