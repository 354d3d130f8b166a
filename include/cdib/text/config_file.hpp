#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>

#include "cdib/io/log/text.hpp"
#include "cdib/io/safetensors.hpp"
#include "cdib/io/settings_json.hpp"

namespace cdib::detail {

/// A link that leads nowhere, as in a copy of the hub's cache, is a damaged file and not an absent one.
inline bool is_listed(const std::filesystem::path& path) {
  std::error_code unreadable;
  return std::filesystem::exists(std::filesystem::symlink_status(path, unreadable));
}

/// A JSON file of a model's folder, or a part of one. Its errors name the file and the key.
class ConfigFile {
 public:
  static ConfigFile read(const std::filesystem::path& path) {
    std::ostringstream text;
    text << opened(path).rdbuf();
    try {
      return {path.string(), parse_json(text.str())};
    } catch (const InputError& error) {
      throw InputError(concat(path.string(), " is damaged: ", error.what()));
    }
  }

  /// An absent file has no keys.
  static ConfigFile read_if_there(const std::filesystem::path& path) {
    return is_listed(path) ? read(path) : ConfigFile(path.string(), nlohmann::json::object());
  }

  ConfigFile(std::string source, nlohmann::json json) : source_(std::move(source)), json_(std::move(json)) {
    if (!json_.is_structured()) refuse("expected a JSON object, but found ", shown(json_.dump()));
  }

  const nlohmann::json& json() const { return json_; }
  bool has(const char* key) const { return json_.contains(key) && !json_[key].is_null(); }
  ConfigFile part(const char* key) const {
    return {concat(source_, ", in ", key), has(key) ? json_[key] : nlohmann::json::object()};
  }
  ConfigFile part(const nlohmann::json& json) const { return {source_, json}; }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... reason) const {
    throw InputError(concat(source_, ": ", reason...));
  }

  bool flag(const char* key, bool fallback) const {
    if (has(key) && !json_[key].is_boolean()) refuse_value(key, "but must be true or false");
    return has(key) ? json_[key].get<bool>() : fallback;
  }

  std::string text(const char* key, const std::string& fallback = "") const {
    if (has(key) && !json_[key].is_string()) refuse_value(key, "but must be a string");
    return has(key) ? json_[key].get<std::string>() : fallback;
  }

  int count(const char* key, int least, int most) const {
    if (!has(key)) refuse(key, " is missing");
    if (!json_[key].is_number_integer() || json_[key] < least || json_[key] > most)
      refuse_value(key, concat("but must be a whole number from ", least, " to ", most));
    return json_[key].get<int>();
  }

  /// For a key of which one value is implemented, which is also its default.
  void require(const char* key, const nlohmann::json& value) const {
    if (has(key) && json_[key] != value) refuse_value(key, "but cdib supports only " + value.dump());
  }

 private:
  [[noreturn]] void refuse_value(const char* key, const std::string& why) const {
    refuse(key, " is ", json_[key].dump(-1, ' ', true).substr(0, 60), ", ", why);
  }

  std::string source_;
  nlohmann::json json_;
};

}  // namespace cdib::detail
