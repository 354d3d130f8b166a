#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cdib/io/settings_json.hpp"
#include "cdib/model/network.hpp"

namespace cdib::detail {

/// The settings that a model's policies read. Constructing them takes no memory for weights, so any sizes will do.
template <class Model>
std::vector<OwnSetting> own_settings_of(const Settings& settings) {
  WeightLayout layout;
  if constexpr (requires { typename Model::Encoder; }) {
    check(settings);
    const Network<Model> network(nn::Builder(layout, settings, 1000, 1000));
  }
  return layout.own_settings;
}

/// Adds the defaults of the `declared` settings, and refuses any other name.
inline Settings completed(Settings settings, const std::vector<OwnSetting>& declared) {
  for (const auto& given : settings.own) {
    if (std::any_of(declared.begin(), declared.end(), [&](const OwnSetting& own) { return own.name == given.first; }))
      continue;
    std::string more;
    for (const OwnSetting& own : declared) more += concat(more.empty() ? "; this model adds " : ", ", own.name);
    throw InputError(unknown_setting(given.first) + more);
  }
  for (const OwnSetting& own : declared) settings.own.emplace(own.name, own.fallback);
  return settings;
}

}  // namespace cdib::detail
