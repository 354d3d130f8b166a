#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cdib/io/log/text.hpp"

namespace cdib::detail {

/// A number kept exactly, since a double would merge neighbouring times. Both parts carry the sign.
struct Decimal {
  std::int64_t whole = 0;
  std::int64_t billionths = 0;
  bool padded = false;  ///< An exponent supplied its last digits, as where a spreadsheet has rounded it.

  double value() const { return static_cast<double>(whole) + static_cast<double>(billionths) / 1e9; }
};

template <class Integer>
std::optional<Integer> integer_in(std::string_view text) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

inline std::int64_t billionths_in(std::string_view digits) {
  std::int64_t value = 0;
  for (std::size_t i = 0; i < 9; ++i) value = 10 * value + (i < digits.size() ? digits[i] - '0' : 0);
  return value;
}

/// A whole number such as 1,700,000,000. It takes two marks to show that they are no decimal point.
inline std::optional<std::int64_t> grouped_integer_in(std::string_view text) {
  std::string digits(take_digits(text));
  const std::string_view mark = text.substr(0, 1);
  if (digits.empty() || digits.size() > 3 || text.size() < 8 || mark.find_first_of(",. '") != 0) return std::nullopt;
  while (take(text, mark)) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return std::nullopt;
    digits += group;
  }
  return text.empty() ? integer_in<std::int64_t>(digits) : std::nullopt;
}

/// Reads 12, -1.5, 1,5 and 1.2e9, but not 1,500, which means two things.
inline std::optional<Decimal> decimal_in(std::string_view text) {
  if (const auto whole = integer_in<std::int64_t>(text)) return Decimal{*whole};
  if (const auto whole = grouped_integer_in(text)) return Decimal{*whole};
  const std::int64_t sign = take(text, "-") ? -1 : 1;
  if (sign > 0) take(text, "+");
  const std::string_view before = take_digits(text);
  const bool comma = take(text, ",");
  const std::string_view after = comma || take(text, ".") ? take_digits(text) : "";
  if ((before.empty() && after.empty()) || (comma && before.size() <= 3 && after.size() == 3)) return std::nullopt;

  std::optional<std::int8_t> exponent = 0;
  if (take(text, "e") || take(text, "E")) {
    take(text, "+");
    exponent = integer_in<std::int8_t>(text);
  } else if (!text.empty()) {
    return std::nullopt;
  }
  if (!exponent) return std::nullopt;

  // Zeros on the left leave room to move the point that way.
  std::string digits = std::string(1 + std::max(0, -*exponent), '0').append(before).append(after);
  const std::size_t point = 1 + before.size() + std::max<int>(0, *exponent);
  const bool padded = point > digits.size();
  if (padded) digits.resize(point, '0');
  const auto whole = integer_in<std::int64_t>(std::string_view(digits).substr(0, point));
  if (!whole) return std::nullopt;
  return Decimal{sign * *whole, sign * billionths_in(std::string_view(digits).substr(point)), padded};
}

}  // namespace cdib::detail
