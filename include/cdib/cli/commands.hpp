#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <memory>
#include <string>

#include "cdib/cli/caller.hpp"
#include "cdib/core/settings.hpp"

namespace cdib::detail::cli {

/// `Command` has `add_to(CLI::App&)`, which binds options to its members, and `run()`.
template <class Command>
void add_command(CLI::App& app, const std::string& name, const std::string& summary) {
  const auto command = std::make_shared<Command>();
  CLI::App& subcommand = *app.add_subcommand(name, summary);
  command->add_to(subcommand);
  subcommand.callback([command] { command->run(); });
}

/// An unset shell variable must not pass for a path.
inline CLI::Validator not_empty() {
  return {[](const std::string& text) { return text.empty() ? "it is empty" : ""; }, ""};
}

inline void add_backend_option(CLI::App& app, std::string& backend) {
  app.add_option("--backend", backend, "Where to run")->check(CLI::IsMember({"host", "cuda"}))->capture_default_str();
}

inline void add_threads_option(CLI::App& app, int& threads) {
  app.add_option("--threads", threads, "Number of threads on the host; all by default")->check(CLI::Range(0, 1024));
}

/// A positive number of seconds, or one with the unit s, m, h or d.
inline CLI::Option* add_duration_option(CLI::App& app, const std::string& name, double& seconds,
                                        const std::string& help) {
  const std::map<std::string, double> units{{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86'400}};
  return app.add_option(name, seconds, help)
      ->type_name("TIME")
      ->transform(CLI::AsNumberWithUnit(units).description(""))
      ->check(CLI::PositiveNumber.description(""));
}

inline CLI::Option* add_time_limit_option(CLI::App& app, double& seconds) {
  return add_duration_option(app, "--time-limit", seconds,
                             "End within this time, as 90, 15m or 2h, and keep the best so far");
}

inline CLI::Option* add_validation_flag(CLI::App& app, bool& trains_on_it) {
  return app.add_flag("--train-on-validation", trains_on_it,
                      "Choose the epochs on validation, train again with its events too, and then test");
}

inline void add_seen_option(CLI::App& app, Seen& seen) {
  const auto choose = [&seen](const std::string& name) {
    seen = name == "auto" ? Seen::automatic : name == "keep" ? Seen::keep : Seen::exclude;
  };
  app.add_option_function<std::string>("--seen", choose,
                                       "Whether a user's earlier items count; by default as in training")
      ->check(CLI::IsMember({"auto", "keep", "exclude"}));
}

}  // namespace cdib::detail::cli
