#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/data/event_log.hpp"
#include "cdib/io/log/text.hpp"
#include "cdib/io/time_text.hpp"

namespace cdib::detail::service {

using Json = nlohmann::json;

inline std::string dumped(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// It may be nested to any depth, and so must not be copied or printed, which recurse.
inline Json parsed(std::string_view text) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError(concat("the body is not JSON: ", cause.substr(cause.find(' ') + 1, 200)));
  }
}

/// A value of a request, with the place that its errors name.
class Field {
 public:
  Field(const Json& value, std::string place) : value_(value), place_(std::move(place)) {}

  /// Refuses all but an object with some of these keys.
  void allow_keys(std::initializer_list<std::span<const std::string_view>> lists) const {
    for (const auto& member : object()) {
      if (std::ranges::any_of(lists, [&](auto keys) { return std::ranges::count(keys, member.first) > 0; })) continue;
      std::string all;
      for (const auto keys : lists) {
        for (const std::string_view key : keys) all += concat(all.empty() ? "" : ", ", key);
      }
      refuse(concat("has the unknown key ", shown(member.first), "; its keys are ", all));
    }
  }

  /// Null counts as absent.
  std::optional<Field> find(const std::string& key) const {
    const auto found = object().find(key);
    if (found == object().end() || found->second.is_null()) return std::nullopt;
    return Field(found->second, place_.empty() ? key : place_ + '.' + key.substr(0, 80));
  }

  Field at(const std::string& key) const {
    if (const std::optional<Field> found = find(key)) return *found;
    refuse(concat("lacks \"", key, '"'));
  }

  const Json::object_t& object() const {
    if (!value_.is_object()) refuse("must be an object");
    return value_.get_ref<const Json::object_t&>();
  }

  /// Each spelling that a table may have for it, as a|b.
  std::string cell() const {
    if (value_.is_boolean()) return value_.get<bool>() ? "true|True|TRUE" : "false|False|FALSE";
    return id();
  }

  bool is_list() const { return value_.is_array(); }

  std::vector<Field> list(std::size_t most) const {
    std::vector<Field> fields;
    for (const Json& one : array(most)) fields.emplace_back(one, place_ + '[' + std::to_string(fields.size()) + ']');
    return fields;
  }

  std::string id() const {
    std::string text = text_of(value_);
    if (text.empty()) refuse(concat("must be an integer, or a string of 1 to ", max_id_bytes, " bytes"));
    return text;
  }

  std::vector<std::string> ids(std::size_t most) const {
    std::vector<std::string> ids;
    ids.reserve(array(most).size());
    for (const Json& one : value_) {
      if (ids.emplace_back(text_of(one)).empty()) list(most)[ids.size() - 1].id();
    }
    return ids;
  }

  std::int64_t integer(std::int64_t least, std::int64_t most) const {
    if (!is_int64() || value_.get<std::int64_t>() < least || value_.get<std::int64_t>() > most)
      refuse(concat("must be a whole number from ", least, " to ", most));
    return value_.get<std::int64_t>();
  }

  /// The place of its text among the names.
  std::size_t choice(std::initializer_list<std::string_view> names) const {
    const auto found = std::ranges::find(names, text_of(value_));
    if (found != names.end()) return found - names.begin();
    std::string all;
    for (const std::string_view name : names) all += concat(all.empty() ? "" : ", ", name);
    refuse("must be one of " + all);
  }

  /// A fraction of the unit is dropped.
  std::int64_t time(TimeUnit unit) const {
    if (is_int64()) return value_.get<std::int64_t>();
    if (value_.is_number_float() && std::abs(value_.get<double>()) < 9e18)
      return static_cast<std::int64_t>(value_.get<double>());
    if (!value_.is_string()) refuse(concat("must be a date in ISO 8601, or a number in ", name_of(unit)));
    try {
      return parse_time(value_.get_ref<const std::string&>(), unit);
    } catch (const InputError& error) {
      refuse(concat("is wrong: ", error.what()));
    }
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    throw InputError(concat(place_.empty() ? "the request" : place_, ' ', fault));
  }

 private:
  const Json::array_t& array(std::size_t most) const {
    if (!is_list()) refuse("must be a list");
    if (value_.size() > most) refuse(concat("has ", value_.size(), " entries, but the limit is ", most));
    return value_.get_ref<const Json::array_t&>();
  }

  bool is_int64() const {
    return value_.is_number_unsigned() ? value_.get<std::uint64_t>() <= std::numeric_limits<std::int64_t>::max()
                                       : value_.is_number_integer();
  }

  /// Empty for what is no id.
  static std::string text_of(const Json& value) {
    if (value.is_number_unsigned()) return std::to_string(value.get<std::uint64_t>());
    if (value.is_number_integer()) return std::to_string(value.get<std::int64_t>());
    if (!value.is_string() || value.get_ref<const std::string&>().size() > max_id_bytes) return {};
    return std::string(trimmed(value.get_ref<const std::string&>()));  // as in a log
  }

  const Json& value_;
  std::string place_;
};

}  // namespace cdib::detail::service
