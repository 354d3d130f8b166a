#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "cdib/core/settings.hpp"
#include "cdib/nn/layout.hpp"

namespace cdib::detail {

/// Whether a setting has any effect on a model with this layout, which `learns` by steps or doesn't.
inline bool is_read(const WeightLayout& layout, bool learns, const Settings& settings, const void* field,
                    const SettingInfo& info) {
  return info.read_by == ReadBy::ranking || (learns && info.read_by == ReadBy::training) ||
         layout.settings_read.has(settings, field);
}

/// The names of the common settings that a model ignores.
inline std::vector<std::string> unread_settings(const WeightLayout& layout, bool learns) {
  std::vector<std::string> names;
  const Settings settings;
  for_each_setting(settings, [&](const auto& value, const SettingInfo& info) {
    if (!is_read(layout, learns, settings, &value, info)) names.emplace_back(info.name);
  });
  return names;
}

/// Those of the `names` at which two settings differ.
inline std::vector<std::string> differing(const Settings& a, const Settings& b, std::vector<std::string> names) {
  for_each_setting(a, [&]<class Value>(const Value& value, const SettingInfo& info) {
    for_each_setting(b, [&]<class Other>(const Other& other, const SettingInfo& other_info) {
      if constexpr (std::is_same_v<Value, Other>) {
        if (info.name == other_info.name && value == other) std::erase(names, info.name);
      }
    });
  });
  return names;
}

/// Those of the `unread` settings that someone has set. A value doesn't say where it is from, so they are the ones
/// that differ from the nearest of the presets and of the `others` that the settings may be a copy of.
inline std::vector<std::string> set_in_vain(const Settings& settings, const std::vector<std::string>& unread,
                                            std::vector<Settings> others = {}) {
  for (const char* name : {"auto", "gated", "fast", "released", "paper"}) others.push_back(preset(name));
  std::vector<std::string> fewest = unread;
  for (const Settings& origin : others) {
    if (std::vector<std::string> names = differing(settings, origin, unread); names.size() < fewest.size())
      fewest = names;
  }
  return fewest;
}

}  // namespace cdib::detail
