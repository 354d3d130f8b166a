#pragma once

#include <string>

#include "cdib/cli/caller.hpp"
#include "cdib/cli/compare.hpp"
#include "cdib/cli/item_options.hpp"
#include "cdib/compare.hpp"

namespace cdib::detail::cli {

class BacktestCommand {
 public:
  void add_to(CLI::App& command) {
    command.add_option("DATA", path_, "A file, a folder that is one log, or - for standard input")->required();
    add_duration_option(command, "--every", options_.every, "The length of a period, as 1d or 7d")->required();
    command
        .add_option("--periods", options_.periods,
                    "How many; by default those of the last quarter of the events, up to 14")
        ->check(CLI::Range(1, 1000).description(""));
    command.add_option("--since", since_, "When the first starts; by default the last one ends the log")
        ->type_name("TIME");
    command.add_flag_callback(
        "--no-retrain", [this] { options_.retrain = false; }, "Leave out that policy, which takes most of the time");
    command.add_option("--out", out_, "The folder for backtest.html, and for the runs from which it resumes")
        ->type_name("DIR")
        ->check(not_empty());
    command.add_flag("--reuse-other-builds", options_.reuse_other_builds, "Also take the runs of another build");
    add_time_limit_option(command, options_.fit.time_limit);
    command.add_flag("--json", json_, "Print one JSON object");
    model_.add_to(command);
    items_.add_to_training(command, items_.path);
    data_.add_to(command);
  }

  void run() {
    survive_failed_writes();
    const Backend backend = backend_named(model_.backend);
    const std::string name = model_.model.empty() ? backend.methods.front().name : model_.model;
    options_.method = watched_method(backend, name, false);
    options_.settings = model_.settings();
    options_.out = out_;
    options_.build = build_on(model_.backend);
    options_.on_note = lines_to_caller("");
    options_.fit.items = items_.load_to_learn();
    if (!out_.empty()) {
      comparing::make_folder(out_);
      require_output("the result", (options_.out / "backtest.json").string(), {path_, model_.config, items_.path});
    }

    Data data = data_.load(path_);
    data.describe_in(options_.fit);
    options_.warnings = data.warnings;
    const EventLog log = filter_and_report(std::move(data));
    if (!since_.empty()) options_.since = parse_time(since_, log.time_unit);
    const Backtest result = backtest(log, options_);
    json_ ? caller().result(result.json) : fmt::print("{}\n", result.summary);
    caller().take_summary(result.summary);
    if (!out_.empty()) note("The report: {}\n", (options_.out / "backtest.html").string());
  }

 private:
  std::string path_, since_, out_;
  bool json_ = false;
  BacktestOptions options_;
  ItemOptions items_;
  ModelOptions model_;
  DataOptions data_;
};

CDIB_COMMAND void add_backtest(CLI::App& app) {
  add_command<BacktestCommand>(app, "backtest", "Walk forward through a log, to see what updating and retraining buy");
}

}  // namespace cdib::detail::cli
