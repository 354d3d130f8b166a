#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/io/log/text.hpp"

/// The names that people give to columns.
namespace cdib::detail {

using Names = std::vector<std::string>;

enum class Role { user, item, time, rating };

/// Without case, punctuation or RecBole's type: "User ID" and "user_id:token" are both "userid".
inline std::string plain_name(std::string_view name) {
  for (const std::string_view type : {":token", ":float", ":token_seq", ":float_seq"}) {
    if (name.ends_with(type)) name.remove_suffix(type.size());
  }
  std::string plain;
  for (const char c : name) {
    if (is_letter(c) || is_digit(c) || !is_ascii(c)) plain += lower(c);
  }
  return plain;
}

/// The best first. The lists are plain arrays, since nvcc 12.4 can't evaluate std::to_array.
inline std::span<const std::string_view> stems_of(Role role) {
  static constexpr std::string_view user[] = {"user",   "customer", "visitor", "reviewer",   "client",
                                              "member", "uid",      "session", "usersession"};
  static constexpr std::string_view item[] = {"item",      "product", "article", "movie", "asin", "parentasin", "sku",
                                              "stockcode", "track",   "song",    "video", "book", "business",   "iid"};
  static constexpr std::string_view time[] = {
      "timestamp", "unixreviewtime", "unixtime", "eventtime", "datetime", "time", "ts", "createdat", "date", "tdat"};
  static constexpr std::string_view rating[] = {"rating", "overall", "stars", "score"};
  return std::array<std::span<const std::string_view>, 4>{user, item, time, rating}[static_cast<std::size_t>(role)];
}

/// How well a name suits a role, if at all: lower is better.
inline std::optional<std::size_t> rank_of(std::string_view name, Role role) {
  static constexpr std::string_view id_endings[] = {"id", "", "idx", "key", "code", "no", "number"};
  static constexpr std::string_view time_endings[] = {"", "utc", "s", "ms", "us", "ns"};
  const std::string plain = plain_name(name);
  std::size_t rank = 0;
  for (const std::string_view stem : stems_of(role)) {
    for (const std::string_view ending :
         role == Role::time ? std::span<const std::string_view>(time_endings) : id_endings) {
      if (plain.size() == stem.size() + ending.size() && plain.starts_with(stem) && plain.ends_with(ending))
        return rank;
      ++rank;
    }
  }
  if (role == Role::user && plain == "username") return rank;
  if (role == Role::time && plain.ends_with("timestamp")) return rank;
  return std::nullopt;
}

/// The columns whose names suit a role, the best first.
inline std::vector<std::size_t> columns_for(Role role, const Names& names) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (rank_of(names[column], role)) columns.push_back(column);
  }
  std::stable_sort(columns.begin(), columns.end(),
                   [&](std::size_t a, std::size_t b) { return rank_of(names[a], role) < rank_of(names[b], role); });
  return columns;
}

/// An exact match, or else one that differs only in case and punctuation.
inline std::optional<std::size_t> column_called(std::string_view wanted, const Names& names) {
  auto found = std::find(names.begin(), names.end(), wanted);
  if (const std::string plain = plain_name(wanted); found == names.end() && !plain.empty()) {
    found =
        std::find_if(names.begin(), names.end(), [&](const std::string& name) { return plain_name(name) == plain; });
  }
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

}  // namespace cdib::detail
