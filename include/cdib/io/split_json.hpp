#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <variant>

#include "cdib/core/error.hpp"
#include "cdib/data/filters.hpp"
#include "cdib/data/split_rule.hpp"

/// A split's rule and filters as a model file records them.
namespace cdib::detail {

/// A given split is recorded by its name alone: its parts come with the data.
inline nlohmann::json to_json(const SplitRule& rule) {
  nlohmann::json json{{"name", name_of(rule)}};
  std::visit(
      [&](const auto& chosen) {
        if constexpr (requires { chosen.test; }) {
          json["valid"] = chosen.valid;
          json["test"] = chosen.test;
        }
        if constexpr (requires { chosen.test_from; }) {
          if (chosen.valid_from) json["valid_from"] = *chosen.valid_from;
          if (chosen.test_from) json["test_from"] = *chosen.test_from;
        }
        if constexpr (requires { chosen.shuffle; }) {
          if (chosen.shuffle) json["shuffle"] = *chosen.shuffle;
        }
      },
      rule);
  return json;
}

inline nlohmann::json to_json(const Filters& filters) {
  return {{"min_user_events", filters.min_user_events},
          {"min_item_events", filters.min_item_events},
          {"max_user_events", filters.max_user_events},
          {"drop_repeats", filters.drop_repeats}};
}

/// The JSON library would quietly cut 1e30 or 2^40 down to fit.
template <class Integer>
Integer integer_at(const nlohmann::json& json, const char* key) {
  const nlohmann::json& value = json.at(key);
  if (value.is_number_integer() && std::to_string(value.get<Integer>()) == value.dump()) return value.get<Integer>();
  throw InputError(concat("'", key, "' must be a whole number of at most ", 8 * sizeof(Integer), " bits"));
}

inline SplitRule split_rule_from_json(const nlohmann::json& json) {
  try {
    SplitRule rule = split_rule_named(json.at("name").get<std::string>());
    std::visit(
        [&](auto& chosen) {
          if constexpr (requires { chosen.test; }) {
            chosen.valid = json.at("valid").get<double>();
            chosen.test = json.at("test").get<double>();
          }
          if constexpr (requires { chosen.test_from; }) {
            if (json.contains("valid_from")) chosen.valid_from = integer_at<std::int64_t>(json, "valid_from");
            if (json.contains("test_from")) chosen.test_from = integer_at<std::int64_t>(json, "test_from");
          }
          if constexpr (requires { chosen.shuffle; }) {
            if (json.contains("shuffle")) chosen.shuffle = integer_at<std::int64_t>(json, "shuffle");
          }
        },
        rule);
    return rule;
  } catch (const nlohmann::json::exception& error) {
    throw InputError(concat("the recorded split is malformed: ", error.what()));
  }
}

inline Filters filters_from_json(const nlohmann::json& json) {
  try {
    return {.min_user_events = integer_at<std::int32_t>(json, "min_user_events"),
            .min_item_events = integer_at<std::int32_t>(json, "min_item_events"),
            .max_user_events = integer_at<std::int32_t>(json, "max_user_events"),
            .drop_repeats = json.at("drop_repeats").get<bool>()};
  } catch (const nlohmann::json::exception& error) {
    throw InputError(concat("the recorded filters are malformed: ", error.what()));
  }
}

}  // namespace cdib::detail
