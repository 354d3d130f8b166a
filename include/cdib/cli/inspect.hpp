#pragma once

#include <CLI/CLI.hpp>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "cdib/cli/data_options.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/cli/inspect_model.hpp"
#include "cdib/data/statistics.hpp"
#include "cdib/io/log/text.hpp"
#include "cdib/io/time_text.hpp"

namespace cdib::detail::cli {

inline void print_facts_json(const EventLog& log, const LogStatistics& facts) {
  const bool timed = log.time_unit != TimeUnit::order;
  nlohmann::json data = counts_json(log);
  data.update(
      {{"time_unit", name_of(log.time_unit)},
       {"first_time", timed ? nlohmann::json(facts.first_time) : nullptr},
       {"last_time", timed ? nlohmann::json(facts.last_time) : nullptr},
       {"repeat_share", facts.repeat_share},
       {"tie_share", facts.tie_share},
       {"one_event_users", facts.one_event_users},
       {"median_user_events", facts.median_user_events},
       {"largest_user",
        {{"id", facts.largest_user}, {"events", facts.largest_user_events}, {"share", facts.largest_user_share}}},
       {"fingerprint", fingerprint(log)}});
  fmt::print("{}\n", nlohmann::json{{"data", data}}.dump());
}

inline void print_facts(const EventLog& log, const LogStatistics& facts) {
  const auto row = [](const char* name, const auto& value) { fmt::print("{:<17}{}\n", name, value); };
  row("users", facts.users);
  row("items", facts.items);
  row("events", facts.events);
  row("time span", log.time_unit == TimeUnit::order
                       ? "none: the log has only an order"
                       : fmt::format("{} to {}", format_time(facts.first_time, log.time_unit),
                                     format_time(facts.last_time, log.time_unit)));
  row("repeats", fmt::format("{:.1f}% of events", 100 * facts.repeat_share));
  row("tied times", fmt::format("{:.1f}% of cases", 100 * facts.tie_share));
  row("median user", fmt::format("{} events", facts.median_user_events));
  row("one-event users", facts.one_event_users);
  row("largest user", fmt::format("{}, with {} events and {:.1f}% of cases", detail::shown(facts.largest_user),
                                  facts.largest_user_events, 100 * facts.largest_user_share));
  row("fingerprint", fingerprint(log));
}

/// `cdib inspect DATA`: what a log holds, or a model.
inline void add_inspect(CLI::App& app) {
  struct Options {
    std::string path;
    DataOptions data;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *app.add_subcommand("inspect", "Show how a log is read and what it holds, or describe a model");
  command.add_option("DATA", options->path, "A file, a folder that is one log, - for standard input, or a saved model")
      ->required();
  command.add_flag("--json", options->json, "Print one JSON object");
  options->data.add_to(command);
  command.callback([options] {
    if (is_tensor_file(options->path)) return describe_model(options->path, options->json);
    const EventLog log = filter_and_report(options->data.load(options->path));
    (options->json ? print_facts_json : print_facts)(log, statistics(log));
  });
}

}  // namespace cdib::detail::cli
