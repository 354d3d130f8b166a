#pragma once

#include <CLI/CLI.hpp>
#include <cstddef>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/cli/backends.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/io/model_file.hpp"
#include "cdib/io/settings_text.hpp"

namespace cdib::detail::cli {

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

inline std::string settings_help() {
  std::string help =
      "Settings for --set and --config, with their defaults; null, or none, leaves one to be chosen by the data:\n";
  const Settings defaults;
  const nlohmann::json values = detail::to_json(defaults);
  for_each_setting_name([&](std::string_view name, std::string_view meaning) {
    const nlohmann::json& value = values.at(std::string(name));
    help +=
        fmt::format("  {:<26}  {}\n",
                    fmt::format("{}={}", name, value.is_string() ? value.get<std::string>() : value.dump()), meaning);
  });
  for (const Method& method : backend_named("host").methods) {
    for (const detail::OwnSetting& own : method.anatomy.own_settings(defaults))
      help += fmt::format("  {:<26}  {}: {}\n", own.is_tuned ? own.name : fmt::format("{}={}", own.name, own.fallback),
                          method.name, own.meaning);
  }
  return help;
}

inline void apply_config(Settings& settings, const std::string& path) {
  constexpr std::size_t most_bytes = 1U << 20;
  std::ifstream file(path, std::ios::binary);
  std::string text(most_bytes, '\0');
  text.resize(file.read(text.data(), most_bytes).gcount());
  try {
    if (!file.eof()) throw InputError(file ? "it is larger than 1 MiB" : "it can't be read");
    set_from_json(settings, text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--config {}: {}", path, error.what()));
  }
}

inline void ModelOptions::add_to(CLI::App& app) {
  const std::vector<std::string> names = backend_named("host").names();
  app.add_option("--model", model, "A variant, as `models` lists them; " + names.front() + " by default")
      ->check(CLI::IsMember(names).description(""));
  add_settings_to(app);
}

inline void ModelOptions::add_settings_to(CLI::App& app) {
  app.add_option("--preset", preset_name, "The recipe; auto by default")
      ->check(CLI::IsMember({"auto", "gated", "fast", "released", "paper"}));
  app.add_option("--config", config, "Settings as a JSON object")->type_name("FILE")->check(not_empty());
  app.add_option("--set", assignments, "One setting; may be repeated")->type_name("KEY=VALUE")->allow_extra_args(false);

  const auto shorthand = [&](const std::string& name, const char* type, const char* help) {
    const auto keep = [this, name](const std::string& value) { shorthands.emplace_back(name, value); };
    app.add_option_function<std::string>("--" + name, keep, help)->type_name(type);
  };
  shorthand("epochs", "N", "The most epochs to train");
  shorthand("patience", "N", "Stop after this many epochs without a better validation NDCG@10");
  shorthand("seed", "N", "Random seed of the initial weights, the batches and dropout");
  shorthand("threads", "N", "Number of threads on the host; all by default");
  shorthand("seen", "auto|keep|exclude", "Whether a user's earlier items may be recommended");
  shorthand("positions", "all|last", "Which positions of a window are targets");
  app.add_flag_callback(
      "--no-repeat-bias", [this] { shorthands.emplace_back("repeat_bias", "false"); }, "Learn no bias for seen items");
  app.add_flag_callback(
      "--no-trends",
      [this] {
        shorthands.insert(shorthands.end(), {{"trend_weight", "0"}, {"pair_weight", "0"}});
      },
      "Give the model no live terms: no ranker, and no recent popularity or pairs");
  add_backend_option(app, backend);
  app.footer(settings_help);
}

inline Settings ModelOptions::settings(const std::optional<Settings>& inherited) const {
  Settings settings = preset_name.empty() ? inherited.value_or(preset("auto")) : preset(preset_name);
  if (!config.empty()) apply_config(settings, config);
  for (const std::string_view assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string_view::npos) throw InputError(fmt::format("--set takes KEY=VALUE, not '{}'", assignment));
    set(settings, assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  for (const auto& [name, value] : shorthands) set(settings, name, value);
  check(settings);
  return settings;
}

}  // namespace cdib::detail::cli
