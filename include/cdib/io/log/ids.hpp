#pragma once

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/data/vocabulary.hpp"
#include "cdib/io/log/text.hpp"

namespace cdib::detail {

/// Ids end up in JSON, in the model file and in results, so the JSON library is the judge.
inline bool is_utf8(std::string_view text) {
  try {
    return !nlohmann::json(text).dump().empty();
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

/// `known` holds ids that have passed before.
inline void check_id(std::string_view id, std::string_view role, const Vocabulary& known,
                     std::string_view advice = "") {
  if (is_missing(id))
    throw BadRow(
        concat("the ", role, " id is ", id.empty() ? "empty" : shown(id) + ", which marks a missing value", advice));
  if (id.size() > max_id_bytes) throw BadRow(concat("the ", role, " id is longer than ", max_id_bytes, " bytes"));
  if (!std::all_of(id.begin(), id.end(), [](char c) { return is_ascii(c); }) && !known.find(id) && !is_utf8(id)) {
    throw BadRow(concat("the ", role, " id is not valid UTF-8; save the file as UTF-8"));
  }
}

/// Ids stay as they are written, but some spellings show that another program has treated them as numbers.
inline void warn_of_damaged_ids(const Vocabulary& ids, std::string_view role, std::vector<std::string>& warnings) {
  bool floats = false, rounded = false;
  for (std::int32_t number = 0; number < ids.size(); ++number) {
    std::string_view rest = ids[number];
    if (take_digits(rest).empty() || !(take(rest, ".") || take(rest, ","))) continue;
    if (rest == "0" && !floats) {
      floats = true;
      warnings.push_back(concat(role, " ids such as ", shown(ids[number]), " end in .0, as when pandas reads integers ",
                                "as floats; they differ from the ids without it"));
    }
    take_digits(rest);
    if ((take(rest, "E+") || take(rest, "e+")) && all_digits(rest) && !rounded) {
      rounded = true;
      warnings.push_back(concat(role, " ids such as ", shown(ids[number]),
                                " seem to have been rounded by a spreadsheet, ", "which merges different ids"));
    }
  }
}

}  // namespace cdib::detail
