#pragma once

#include <date/date.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <locale>
#include <optional>
#include <string>
#include <string_view>

#include "cdib/io/arrow/abi.hpp"
#include "cdib/io/log/decimal.hpp"
#include "cdib/io/log/text.hpp"
#include "cdib/io/table.hpp"

namespace cdib::detail::arrow {

/// The cells of an Arrow array, by its format string.
class Cells {
 public:
  Cells(const ArrowSchema& schema, const ArrowArray& array)
      : schema_(&schema), array_(&array), format_(schema.format), kind_(format_[0]) {}

  /// Text, numbers, dates and times; and dictionaries and lists of those.
  static bool has_text(const ArrowSchema& schema) {
    const std::string_view format = schema.format;
    if (schema.dictionary != nullptr) return has_text(*schema.dictionary);
    if (format == "+l" || format == "+L") return has_text(*schema.children[0]);
    if (format.starts_with("d:")) return std::ranges::count(format, ',') == 1 || format.ends_with(",128");
    return (format.size() == 1 && format != "e") || format == "vu" || format == "vz" || format == "w:16" ||
           format.starts_with("td") || format.starts_with("ts") || format.starts_with("tt");
  }

  bool is_null(std::int64_t row) const {
    return kind_ == 'n' || (array_->null_count != 0 && array_->buffers[0] != nullptr && !bit(0, row));
  }

  /// Or a dictionary's index.
  [[gnu::always_inline]] std::int64_t integer_or(std::int64_t row, std::int64_t otherwise) const {
    if (is_null(row)) return otherwise;
    if (kind_ == 'l') return at<std::int64_t>(row);
    switch (kind_) {
      case 'c': return at<std::int8_t>(row);
      case 'C': return at<std::uint8_t>(row);
      case 's': return at<std::int16_t>(row);
      case 'S': return at<std::uint16_t>(row);
      case 'i': return at<std::int32_t>(row);
      case 'I': return at<std::uint32_t>(row);
      case 'L': return at<std::int64_t>(row) >= 0 ? at<std::int64_t>(row) : otherwise;
      default: return otherwise;
    }
  }

  bool is_dictionary() const { return schema_->dictionary != nullptr; }

  /// A timestamp counts from 1970 in UTC, whatever its zone.
  std::optional<Table::Time> time(std::int64_t row) const {
    if (is_null(row)) return std::nullopt;
    if (is_dictionary()) return dictionary().time(integer_or(row, 0));
    if (const std::int64_t number = integer_or(row, -1); number >= 0) return Table::Time{number};
    if (format_ == "tdD") return Table::Time{std::int64_t{at<std::int32_t>(row)} * 86'400, 0, true};
    if (format_ == "tdm" || format_.starts_with("ts")) return split(at<std::int64_t>(row));
    return std::nullopt;
  }

  /// It may lie in `scratch`. A list's values are joined as a|b.
  std::string_view text(std::int64_t row, std::string& scratch) const {
    if (is_null(row)) return {};
    if (is_dictionary()) return dictionary().text(integer_or(row, 0), scratch);
    switch (kind_) {
      case 'u':
      case 'z': return bytes(2, at<std::int32_t>(row), at<std::int32_t>(row + 1) - at<std::int32_t>(row));
      case 'U':
      case 'Z': return bytes(2, at<std::int64_t>(row), at<std::int64_t>(row + 1) - at<std::int64_t>(row));
      case 'v': return viewed(row);
      case 'b': return bit(1, row) ? "true" : "false";
      case 'L': return scratch = std::to_string(at<std::uint64_t>(row));
      case 'f': return scratch = spelled(at<float>(row));
      case 'g': return scratch = spelled(at<double>(row));
      case 'd': return scratch = decimal(row);
      case 'w': return scratch = uuid(row);
      case 't': return scratch = date_or_clock(row);
      case '+': return scratch = format_ == "+l" ? joined<std::int32_t>(row) : joined<std::int64_t>(row);
      default: return scratch = std::to_string(integer_or(row, 0));
    }
  }

 private:
  template <class T>
  T at(std::int64_t row) const {
    T value;
    std::memcpy(&value, static_cast<const char*>(array_->buffers[1]) + (array_->offset + row) * sizeof(T), sizeof(T));
    return value;
  }

  bool bit(int buffer, std::int64_t row) const {
    row += array_->offset;
    return (static_cast<const std::uint8_t*>(array_->buffers[buffer])[row / 8] >> (row % 8) & 1) != 0;
  }

  Cells dictionary() const { return {*schema_->dictionary, *array_->dictionary}; }

  std::string_view bytes(std::int64_t buffer, std::int64_t first, std::int64_t count) const {
    return trimmed({static_cast<const char*>(array_->buffers[buffer]) + first, static_cast<std::size_t>(count)});
  }

  /// A view of 16 bytes has its length, and then up to 12 bytes of text, or else a prefix, a buffer and an offset.
  std::string_view viewed(std::int64_t row) const {
    const auto view = at<std::array<std::int32_t, 4>>(row);
    return view[0] <= 12 ? bytes(1, 16 * (array_->offset + row) + 4, view[0]) : bytes(2 + view[2], view[3], view[0]);
  }

  /// Integers that pandas has turned into floats keep their spelling.
  template <class Real>
  static std::string spelled(Real value) {
    std::array<char, 400> text{};
    if (std::isnan(value)) return {};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::fixed).ptr};
  }

  std::string decimal(std::int64_t row) const {
    __extension__ using Wide = __int128;
    const std::string_view rest = format_.substr(format_.find(',') + 1);
    const int scale = integer_in<int>(rest.substr(0, rest.find(','))).value_or(0);
    const Wide value = at<Wide>(row);
    std::string text(std::max(-scale, 0), '0');  // backwards
    int digits = 0;
    for (Wide left = value; left != 0 || digits <= std::max(scale, 0); left /= 10) {
      text += static_cast<char>('0' + std::abs(static_cast<int>(left % 10)));
      if (++digits == scale) text += '.';
    }
    if (value < 0) text += '-';
    return {text.rbegin(), text.rend()};
  }

  std::string uuid(std::int64_t row) const {
    std::string text;
    for (const std::uint8_t byte : at<std::array<std::uint8_t, 16>>(row)) {
      if (text.size() >= 8 && text.size() <= 23 && text.size() % 5 == 3) text += '-';
      text += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    }
    return text;
  }

  template <std::int64_t PerSecond>
  static Table::Time split_by(std::int64_t ticks) {
    const std::int64_t rest = (ticks % PerSecond + PerSecond) % PerSecond;
    return {ticks / PerSecond - (ticks % PerSecond < 0 ? 1 : 0), rest * (1'000'000'000 / PerSecond), true};
  }

  Table::Time split(std::int64_t ticks) const {
    switch (format_[2]) {
      case 's': return split_by<1>(ticks);
      case 'm': return split_by<1000>(ticks);
      case 'u': return split_by<1'000'000>(ticks);
      default: return split_by<1'000'000'000>(ticks);
    }
  }

  std::string date_or_clock(std::int64_t row) const {
    const bool is_clock = format_[1] == 't', is_narrow = format_ == "tts" || format_ == "ttm";
    const Table::Time moment =
        !is_clock ? *time(row) : split(is_narrow ? at<std::int32_t>(row) : at<std::int64_t>(row));
    const bool is_day = !is_clock && moment.whole % 86'400 == 0 && moment.billionths == 0;
    const std::string text = date::format(std::locale::classic(),
                                          is_clock ? "%T"
                                          : is_day ? "%F"
                                                   : "%F %T",
                                          date::sys_seconds(std::chrono::seconds(moment.whole)));
    return moment.billionths == 0 ? text : text + '.' + std::to_string(1'000'000'000 + moment.billionths).substr(1);
  }

  template <class Offset>
  std::string joined(std::int64_t row) const {
    const Cells values(*schema_->children[0], *array_->children[0]);
    std::string text, scratch;
    for (auto i = at<Offset>(row); i < at<Offset>(row + 1); ++i)
      text.append(text.empty() ? "" : "|").append(values.text(i, scratch));
    return text;
  }

  const ArrowSchema* schema_;
  const ArrowArray* array_;
  std::string_view format_;
  char kind_;
};

}  // namespace cdib::detail::arrow
