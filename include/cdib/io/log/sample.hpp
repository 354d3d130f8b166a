#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/io/log/column_names.hpp"
#include "cdib/io/log/line_reader.hpp"
#include "cdib/io/log/text.hpp"

namespace cdib::detail {

inline constexpr std::size_t max_columns = 4096;

/// A file's first records, from which its layout is judged.
struct Sample {
  struct Record {
    std::int64_t line = 0;
    Names fields{};
  };

  std::vector<Record> records{};
  std::size_t width = 0;     ///< The commonest number of fields.
  std::size_t agreeing = 0;  ///< How many records have that many.
  std::string fault{};       ///< Why the sample ended early, if it did.

  /// Whether most of the values in a column pass a test, leaving out missing ones.
  template <class Test>
  bool mostly(std::size_t column, Test test) const {
    int balance = 0;
    for (const Record& record : records) {
      if (column >= record.fields.size() || is_missing(record.fields[column])) continue;
      balance += test(record.fields[column]) ? 1 : -1;
    }
    return balance > 0;
  }

  void drop_first(std::size_t count) {
    records.erase(records.begin(), records.begin() + static_cast<std::ptrdiff_t>(count));
  }
};

/// Faults are left for the real reading to report: here they may only mean that the guess at the format is wrong.
template <class Records>
Sample take_sample(LineReader& lines, Records&& records) {
  Sample sample;
  std::map<std::size_t, std::size_t> widths;
  lines.rewind();
  for (Fields fields; sample.records.size() < 100 && !lines.past_sample();) {
    try {
      if (!records.next(fields)) break;
    } catch (const BadRow&) {
      continue;
    } catch (const InputError& fault) {
      sample.fault = fault.what();
      break;
    }
    ++widths[fields.size()];
    fields.resize(std::min(fields.size(), max_columns));
    sample.records.push_back({records.line_number(), Names(fields.begin(), fields.end())});
  }
  for (const auto& [width, count] : widths) {
    if (count < sample.agreeing) continue;
    sample.width = width;
    sample.agreeing = count;
  }
  return sample;
}

}  // namespace cdib::detail
