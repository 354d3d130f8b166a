#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cdib/cli/backends.hpp"
#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/data_options.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/cli/item_options.hpp"
#include "cdib/cli/model_options.hpp"
#include "cdib/cli/outputs.hpp"
#include "cdib/cli/results.hpp"
#include "cdib/cli/split_options.hpp"
#include "cdib/cli/watched_fit.hpp"
#include "cdib/compare.hpp"
#include "cdib/compare/options.hpp"

namespace cdib::detail::cli {

/// A method that a signal stops. The backend must outlive it.
inline Method watched_method(const Backend& backend, const std::string& name, bool shows_progress) {
  Method method = backend.method(name);
  method.fit = [&backend, name, shows_progress, from = &caller()](const Split& split, const Settings& settings,
                                                                  const FitOptions& fit) {
    const CalledBy scope(*from);
    Trained model = watched_fit(backend, name, split, settings, fit, shows_progress);
    if (is_told_to_stop()) exit_as_stopped();  // its ranker may be unfinished
    return model;
  };
  return method;
}

/// For any thread.
inline std::function<void(const std::string&)> lines_to_caller(const std::string& prefix) {
  return [prefix, to = &caller()](const std::string& line) { to->note(prefix + line + '\n'); };
}

inline Backend backend_for_comparing(const std::string& name) {
  Backend backend = backend_named(name);
  for (const Method& own : caller().methods()) {
    if (std::ranges::count(backend.methods, own.name, &Method::name) > 0)
      throw InputError(fmt::format("two models are named '{}'; give yours another name", own.name));
    backend.methods.push_back(own);
  }
  return backend;
}

inline std::string build_on(const std::string& backend_name) {
  if (backend_name == "host") return detail::comparing::build_of({caller().program()});
  const auto program = std::filesystem::canonical(caller().program());
  return "cuda-" + detail::comparing::build_of({program, program.parent_path() / "cdib-cuda.so"});
}

/// Compares the named models on that backend, with progress on standard error.
inline Comparison watched_compare(const std::string& backend_name, const std::vector<std::string>& models,
                                  const std::vector<DataSet>& data, CompareOptions options) {
  const Backend backend = backend_for_comparing(backend_name);
  for (const std::string& model : models) options.methods.push_back(watched_method(backend, model, options.jobs == 1));
  options.build = build_on(backend_name);
  options.on_note = lines_to_caller("");
  options.fit.on_warning = lines_to_caller("warning: ");
  return compare(data, options);
}

/// A file's name and its folder's, since many data sets' files are named alike.
inline std::string short_name(const std::string& path) {
  if (path == "-") return "standard input";
  const std::filesystem::path normal = std::filesystem::path(path).lexically_normal();
  const std::filesystem::path file = normal.has_filename() ? normal : normal.parent_path();
  return (file.parent_path().filename() / file.filename()).string();
}

inline Sweep sweep_in(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) throw InputError(fmt::format("--grid takes KEY=VALUE,VALUE,..., not '{}'", text));
  return {text.substr(0, equals), CLI::detail::split(text.substr(equals + 1), ',')};
}

class CompareCommand {
 public:
  void add_to(CLI::App& command) {
    command.add_option("DATA", paths_, "The data sets: each a file, or a folder that is one log")->required();
    const auto add_list = [&](const char* name, std::vector<std::string>& list, const char* type, const char* help) {
      return command.add_option(name, list, help)->type_name(type)->allow_extra_args(false);
    };
    add_list("--models", models_, "A,B,...", "The variants to compare")->delimiter(',')->required();
    command.add_option("--seeds", options_.seeds, "How many runs of each, from --seed up")
        ->check(CLI::Range(1, 1000).description(""))
        ->capture_default_str();
    command.add_option("--jobs", options_.jobs, "How many runs train at once, each with one thread by default")
        ->check(CLI::Range(1, 256).description(""))
        ->capture_default_str();
    command.add_option("--out", out_, "The folder for the tables and report.html")
        ->type_name("DIR")
        ->check(not_empty())
        ->required();
    add_list("--grid", grid_, "KEY=A,B,...", "Values of a setting, chosen on validation cases; may be repeated");
    command.add_option("--baseline", options_.baseline, "What to test the others against: sasrec, or else the first");
    add_list("--names", names_, "A,B,...", "What the report calls the data sets")->delimiter(',');
    add_list("--item-vectors", vectors_, "NAME.npy", "A vector for each item; once for each data set, in their order");
    items_.add_to_training(command, tables_, "An item table; once for each data set, in their order");
    items_.add_text_model_to_training(command);
    command.add_option("--show", title_, "Its column that names items in the report")
        ->type_name("COLUMN")
        ->needs("--items");
    command.add_option("--runs", runs_, "Where runs are kept, by default DIR/runs; comparisons may share it")
        ->type_name("DIR")
        ->check(not_empty());
    command.add_flag("--reuse-other-builds", options_.reuse_other_builds, "Also take the runs of another build");
    command.add_flag("--no-training", no_training_, "Report on the runs that have finished");
    add_time_limit_option(command, options_.fit.time_limit);
    add_validation_flag(command, options_.fit.train_on_validation);
    model_.add_settings_to(command);
    results_.add_to(command);
    split_.add_to(command);
    data_.add_to(command);
  }

  void run() {
    survive_failed_writes();
    options_.out = out_;
    options_.runs = runs_;
    options_.settings = model_.settings();
    options_.at = results_.at;
    options_.train = !no_training_;
    for (const std::string& text : grid_) options_.grid.push_back(sweep_in(text));
    refuse_before_reading();

    const std::vector<std::string> names = data_names();
    std::vector<DataSet> data;
    std::optional<ItemEncoder> encoder = items_.load_encoder(backend_named(model_.backend));
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      if (!tables_.empty()) items_.path = tables_[i];
      ItemAttributes items = items_.load();
      Data one = data_.load(paths_[i]);
      one.describe_in(options_.fit);
      if (paths_.size() > 1) options_.fit.reading = nullptr;  // each has columns of its own
      if (!vectors_.empty()) one.item_vectors = load_item_vectors(vectors_[i]);
      items.adds_items = false;
      if (encoder)
        one.item_vectors = encoder->vectors_to_learn({.items = items}, one.log, items_.text, items_.text_prefix,
                                                     options_.settings.threads);
      const std::vector<std::string> warnings = one.warnings;
      data.push_back({names[i], split_.apply(std::move(one)), std::move(items), title_, warnings});
    }
    encoder.reset();
    const Comparison comparison = watched_compare(model_.backend, models_, data, options_);
    results_.json ? caller().result(comparison.json) : fmt::print("{}", comparison.summary);
    caller().take_summary(comparison.summary);
    note("The report: {}\n", (options_.out / "report.html").string());
    if (comparison.failures > 0)
      throw Error(fmt::format("{} of the runs failed; the same command tries them again", comparison.failures));
  }

 private:
  void refuse_before_reading() const {
    for (const auto& [option, count] : {std::pair("--item-vectors", vectors_.size()), {"--items", tables_.size()}}) {
      if (count > 0 && count != paths_.size())
        throw InputError(fmt::format("{} is given {} times for {} data sets", option, count, paths_.size()));
    }
    const Backend backend = backend_for_comparing(model_.backend);
    CompareOptions trial = options_;
    for (const std::string& model : models_) trial.methods.push_back(backend.method(model));
    detail::comparing::planned_runs(trial);
    detail::comparing::make_folder(options_.out);
    std::vector<std::string> inputs = paths_;
    inputs.insert(inputs.end(), tables_.begin(), tables_.end());
    inputs.push_back(model_.config);
    for (const char* file : {"results.json", "results.csv", "runs.csv"})
      require_output("the result", (options_.out / file).string(), inputs);
  }

  std::vector<std::string> data_names() const {
    if (names_.size() == paths_.size()) return names_;
    if (!names_.empty())
      throw InputError(fmt::format("--names has {} names for {} data sets", names_.size(), paths_.size()));
    std::vector<std::string> names(paths_.size());
    std::transform(paths_.begin(), paths_.end(), names.begin(), short_name);
    return std::set(names.begin(), names.end()).size() == names.size() ? names : paths_;
  }

  std::vector<std::string> paths_, models_, grid_, names_, vectors_, tables_;
  std::string out_, runs_, title_;
  bool no_training_ = false;
  CompareOptions options_;
  ItemOptions items_;
  ModelOptions model_;
  ResultOptions results_;
  SplitOptions split_;
  DataOptions data_;
};

CDIB_COMMAND void add_compare(CLI::App& app) {
  add_command<CompareCommand>(app, "compare", "Train several models with several seeds, and write a report");
}

}  // namespace cdib::detail::cli
