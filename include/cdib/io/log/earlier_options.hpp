#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <string>
#include <vector>

#include "cdib/io/log/columns.hpp"
#include "cdib/io/read_options.hpp"

// How a model's log was read, and how a later one is then read.
namespace cdib::detail {

/// The options with the columns that were chosen. A guess without a header is not kept, since the next would be the
/// same.
inline ReadOptions as_applied(const ReadOptions& options, const Names& names, const Columns& columns) {
  ReadOptions applied{.time_unit = options.time_unit,
                      .date_order = options.date_order,
                      .where = options.where,
                      .min_rating = options.min_rating,
                      .inequalities = options.inequalities,
                      .keep_stray_dates = options.keep_stray_dates};
  const auto name = [&](Column column, const std::string& given) {
    return column && !names.empty() && !names[*column].empty() ? names[*column] : given;
  };
  applied.user = name(columns.user, options.user);
  applied.item = name(columns.item, options.item);
  applied.time = name(columns.time, options.time);
  applied.rating = name(columns.rating, "");
  if (columns.rating && names.empty()) applied.rating = std::to_string(*columns.rating + 1);
  applied.type = name(columns.type, options.type);
  applied.basket = name(columns.basket, options.basket);
  return applied;
}

/// Fills what is open from `options.earlier`, as far as the layout has those columns, and notes the others.
inline void adopt_earlier(ReadOptions& options, const Layout& layout, std::vector<std::string>& notes) {
  if (!options.earlier) return;
  const ReadOptions& earlier = *options.earlier;
  const auto place_of = [&](const std::string& name) -> Column {
    const auto number = integer_in<std::size_t>(name);
    if (!layout.names.empty()) return column_called(name, layout.names);
    return number && *number >= 1 && *number <= layout.width ? Column(*number - 1) : std::nullopt;
  };
  const ReadOptions given = options;
  options.keep_stray_dates |= earlier.keep_stray_dates;
  const auto is_taken = [&](std::size_t place) {
    return std::ranges::any_of(std::array{given.user, given.item, given.time}, [&](const std::string& name) {
      return !name.empty() && (name == std::to_string(place + 1) || place_of(name) == place);
    });
  };
  const auto adopt = [&](std::string ReadOptions::*role, const char* word, bool is_column = true) {
    const std::string& name = earlier.*role;
    if (name.empty() || !(options.*role).empty()) return false;
    const Column place = place_of(name);
    if (is_column && !place) notes.push_back(concat("the model's ", word, " column ", shown(name), " is absent"));
    if (is_column && (!place || is_taken(*place))) return false;
    options.*role = all_digits(name) ? std::to_string(*place + 1) : name;
    return true;
  };
  adopt(&ReadOptions::user, "user");
  adopt(&ReadOptions::item, "item");
  if (!adopt(&ReadOptions::type, "type") && !earlier.type.empty() && options.type.empty() && place_of("type"))
    options.type = "type";  // as in a server's store
  adopt(&ReadOptions::basket, "basket", has_basket_column(earlier));
  if (adopt(&ReadOptions::time, "time", earlier.time != "none")) {
    if (!options.time_unit) options.time_unit = earlier.time_unit;
    if (options.date_order == DateOrder::automatic) options.date_order = earlier.date_order;
  }

  if (!options.where.empty() || !options.inequalities.empty() || options.min_rating) return;
  const auto applies = [&](const auto& condition) {
    if (place_of(condition.column)) return true;
    add_once(notes, concat("the model's condition on ", shown(condition.column), " can't apply, since that is absent"));
    return false;
  };
  std::ranges::copy_if(earlier.where, std::back_inserter(options.where), applies);
  std::ranges::copy_if(earlier.inequalities, std::back_inserter(options.inequalities), applies);
  if (earlier.min_rating && (!options.rating.empty() || adopt(&ReadOptions::rating, "rating")))
    options.min_rating = earlier.min_rating;
}

}  // namespace cdib::detail
