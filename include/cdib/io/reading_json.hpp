#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "cdib/io/read_options.hpp"

// What a model's file keeps of how its log was read.
namespace cdib::detail {

inline constexpr std::array<std::pair<const char*, std::string ReadOptions::*>, 6> column_roles{
    {{"user", &ReadOptions::user},
     {"item", &ReadOptions::item},
     {"time", &ReadOptions::time},
     {"rating", &ReadOptions::rating},
     {"type", &ReadOptions::type},
     {"basket", &ReadOptions::basket}}};
inline constexpr std::array<std::string_view, 3> date_orders{"auto", "day-first", "month-first"};

inline nlohmann::json reading_json(const ReadOptions& read) {
  nlohmann::json json{{"conditions", nlohmann::json::array()},
                      {"date_order", date_orders.at(static_cast<std::size_t>(read.date_order))}};
  for (const auto& [name, column] : column_roles) json[name] = read.*column;
  if (read.time_unit) json["time_unit"] = name_of(*read.time_unit);
  if (read.min_rating) json["min_rating"] = *read.min_rating;
  if (read.keep_stray_dates) json["keep_stray_dates"] = true;
  for (const Condition& one : read.where) json["conditions"].push_back({one.column, "=", one.value});
  for (const Inequality& one : read.inequalities)
    json["conditions"].push_back({one.column, relation_symbols.at(static_cast<std::size_t>(one.relation)), one.value});
  return json;
}

inline ReadOptions reading_from_json(const nlohmann::json& json) {
  const auto place_among = [](const auto& names, const std::string& name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw InputError(concat("its log was read with the unknown '", name.substr(0, 40), "'"));
    return found - names.begin();
  };
  ReadOptions read{.date_order =
                       static_cast<DateOrder>(place_among(date_orders, json.at("date_order").get<std::string>()))};
  for (const auto& [name, column] : column_roles) read.*column = json.at(name).get<std::string>();
  if (json.contains("time_unit")) read.time_unit = time_unit_named(json["time_unit"].get<std::string>());
  if (json.contains("min_rating")) read.min_rating = json["min_rating"].get<double>();
  read.keep_stray_dates = json.value("keep_stray_dates", false);
  for (const nlohmann::json& condition : json.at("conditions")) {
    const auto [column, sign, value] = condition.get<std::array<std::string, 3>>();
    if (sign == "=") {
      read.where.push_back({column, value});
    } else {
      read.inequalities.push_back({column, static_cast<Relation>(place_among(relation_symbols, sign)), value});
    }
  }
  return read;
}

}  // namespace cdib::detail
