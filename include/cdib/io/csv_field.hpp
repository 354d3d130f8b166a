#pragma once

#include <string>
#include <string_view>

namespace cdib::detail {

/// A spreadsheet would run text that starts like a formula, so that gets an apostrophe. Numbers stay as they are.
inline std::string csv_field(std::string_view text) {
  const bool signed_number = text.size() > 1 && (text[0] == '-' || text[0] == '+') &&
                             text.find_first_not_of("0123456789.", 1) == std::string_view::npos;
  const bool formula = !signed_number && text.find_first_of("=+-@\t\r") == 0;
  std::string field = formula ? "'" : "";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return text.find_first_of(",;\"\t\r\n") == std::string_view::npos ? field : '"' + field + '"';
}

}  // namespace cdib::detail
