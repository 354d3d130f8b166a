#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "cdib/core/error.hpp"
#include "cdib/core/settings.hpp"

namespace cdib::detail {

/// Parses text from a file or a person. Copying and printing JSON are recursive, hence the limit on nesting.
inline nlohmann::json parse_json(std::string_view text) {
  const auto shallow = [](int depth, auto /*event*/, const auto& /*value*/) {
    if (depth > 16) throw InputError("its JSON is nested too deeply");
    return true;
  };
  try {
    return nlohmann::json::parse(text, shallow);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    const std::size_t begin = message.find("] ") + 2;
    throw InputError(concat("not JSON in UTF-8: ", message.substr(begin, message.find("; last read") - begin)));
  }
}

template <class Value>
nlohmann::json setting_json(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return names_of(value).at(static_cast<std::size_t>(value));
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return value;
  } else if constexpr (is_auto<Value>) {
    return value.is_open() ? nlohmann::json() : nlohmann::json(+value);
  } else {
    return value ? nlohmann::json(*value) : nlohmann::json();
  }
}

template <class Value>
void assign_setting(Value& value, const nlohmann::json& given, const SettingInfo& info) {
  const auto refuse = [&](const auto&... wanted) {
    const std::string shown = given.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    return InputError(concat("the setting ", info.name, " must be ", wanted..., ", not ", shown.substr(0, 80)));
  };
  if constexpr (std::is_enum_v<Value>) {
    const auto names = names_of(value);
    const auto found = std::find(names.begin(), names.end(), given.is_string() ? given.get<std::string>() : "");
    std::string choices;
    for (const std::string_view name : names) choices += concat(choices.empty() ? "" : " or ", name);
    if (found == names.end()) throw refuse(choices);
    value = static_cast<Value>(found - names.begin());
  } else if constexpr (std::is_same_v<Value, bool>) {
    if (!given.is_boolean()) throw refuse("true or false");
    value = given.get<bool>();
  } else if constexpr (std::is_arithmetic_v<Value>) {
    if (!given.is_number()) throw refuse("a number");
    const auto number = given.get<double>();
    if (std::is_integral_v<Value> && number != std::floor(number)) throw refuse("a whole number");
    check_range(number, info);
    value = given.get<Value>();
  } else if constexpr (is_auto<Value>) {
    auto number = +value;
    if (!given.is_null()) assign_setting(number, given, info);
    value = given.is_null() ? Value::open(number) : Value(number);
  } else if (given.is_null()) {
    value.reset();
  } else {
    assign_setting(value.emplace(), given, info);
  }
}

/// Any other name is taken for a policy's own, which only the model can confirm.
inline void assign_setting(Settings& settings, std::string_view name, const nlohmann::json& given) {
  bool found = false;
  for_each_setting(settings, [&](auto& value, const SettingInfo& info) {
    if (info.name != name) return;
    assign_setting(value, given, info);
    found = true;
  });
  if (found) return;
  if (!given.is_number()) throw InputError(unknown_setting(name) + "; a model's own settings are numbers");
  settings.own[std::string(name)] = given.get<double>();
}

inline nlohmann::json to_json(const Settings& settings) {
  nlohmann::json json;
  for_each_setting(settings, [&](const auto& value, const SettingInfo& info) {
    json[std::string(info.name)] = setting_json(value);
  });
  for (const auto& [name, value] : settings.own) {
    const bool whole = value == std::floor(value) && std::abs(value) < 1e15;
    json[name] = whole ? nlohmann::json(static_cast<std::int64_t>(value)) : nlohmann::json(value);
  }
  return json;
}

inline void assign_settings(Settings& settings, const nlohmann::json& given) {
  if (!given.is_object()) throw InputError("settings must be a JSON object");
  for (const auto& entry : given.items()) assign_setting(settings, entry.key(), entry.value());
}

}  // namespace cdib::detail
