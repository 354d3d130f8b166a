#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cdib/io/model_file.hpp"

namespace cdib::cli {

/// The options that choose a model and its settings. They must stay in place from `add_to` until parsing is over.
struct ModelOptions {
  std::string model{};
  std::string preset_name{};
  std::string config{};
  std::vector<std::string> assignments{};
  std::vector<std::pair<std::string, std::string>> shorthands{};
  std::string backend = "host";

  void add_to(CLI::App& app);
  void add_settings_to(CLI::App& app);  ///< All but --model.

  /// The preset, or else `inherited`; then --config, --set and the options named after settings.
  Settings settings(const std::optional<Settings>& inherited = {}) const;
};

}  // namespace cdib::cli
