#pragma once

#include <string>
#include <string_view>

#include "cdib/core/compiled.hpp"
#include "cdib/core/settings.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/io/settings_json.hpp"
#endif

namespace cdib {

/// Changes one setting by its name, as `--set` does. A name that no policy of the model declares is refused by `fit`.
CDIB_ENGINE void set(Settings& settings, std::string_view name, std::string_view value);

/// Changes the settings that a JSON object names, as `--config` does.
CDIB_ENGINE void set_from_json(Settings& settings, std::string_view json);

/// Every setting, as a JSON object.
CDIB_ENGINE std::string to_json(const Settings& settings);

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE void set(Settings& settings, std::string_view name, std::string_view value) {
  const std::string text = value.starts_with('.') ? detail::concat('0', value) : std::string(value);
  const auto literal = nlohmann::json::parse(std::string_view(text), nullptr, /*allow_exceptions=*/false);
  detail::assign_setting(settings, name, literal.is_primitive() ? literal : nlohmann::json(text));
}

CDIB_ENGINE void set_from_json(Settings& settings, std::string_view json) {
  detail::assign_settings(settings, detail::parse_json(json));
}

CDIB_ENGINE std::string to_json(const Settings& settings) { return detail::to_json(settings).dump(); }

#endif

}  // namespace cdib
