#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string_view>
#include <system_error>
#include <utility>
#include <variant>

#include "cdib/eval/evaluate.hpp"
#include "cdib/train/run_fit.hpp"

// `FitOptions::train_on_validation`.
namespace cdib::detail {

inline Split with_validation_as_training(Split data) {
  data.train_end = ends_before_test(data);
  data.valid.warm.clear();
  data.valid.cold.clear();
  return data;
}

inline Trained marked_as_trained_on_validation(const Trained& model, const Servable& type, TrainingReport report) {
  const ServedModel& plain = served(model);
  ModelInfo info = plain.info;
  info.trained_on_validation = true;
  const auto marked =
      std::make_shared<const ServedModel>(info, plain.catalogue, plain.scorers, plain.trends, plain.live);
  TensorFile file = file_of(model);
  describe(file, *marked, type);
  return {marked, std::move(file), std::move(report)};
}

/// The report has the first model's epochs, and the time of both. A stop or the time limit during the first gives that.
inline Trained fit_with_validation(const Introspection& model, std::string_view name, const Split& data,
                                   const Settings& settings, const FitOptions& options) {
  if (options.from) throw InputError("an update has a validation of its own, and can't train on the split's");
  if (data.valid.warm.empty()) throw InputError("there are no validation events to train on");
  if (std::holds_alternative<AtTime>(data.rule))
    throw InputError("under a split by time the validation events would change the catalogue; run a backtest instead");
  const Deadline deadline(options);
  FitOptions first_options = options, again = options;
  if (!again.checkpoint.empty()) again.checkpoint += ".refit";
  const auto remove_second_checkpoint = [&] {
    std::error_code absent;
    if (rank_in(options.cluster) == 0) std::filesystem::remove(again.checkpoint, absent);
  };
  if (!options.resume || !std::filesystem::exists(options.checkpoint)) remove_second_checkpoint();

  first_options.checkpoint_only_on_stop = false;  // a stop during the second must not lose it
  first_options.for_serving = false;
  first_options.time_limit = deadline.part(0.45).as_time_limit();
  Trained first = run_fit(model, name, data, settings, first_options);
  TrainingReport report = first.report();
  if (report.stopped || report.out_of_time) return first;
  report.validation = evaluate(first, affordable(data.valid, data, settings),
                               {.threads = settings.threads, .cluster = options.cluster});

  again.ranker_from = first;
  again.time_limit = deadline.as_time_limit();
  again.on_warning = [&](const std::string& warning) {
    if (std::ranges::count(report.warnings, warning) > 0) return;
    report.warnings.push_back(warning);
    if (options.on_warning) options.on_warning(warning);
  };
  const Trained second = run_fit(model, name, with_validation_as_training(data), settings_to_refit(first), again);
  report.seconds += second.report().seconds;
  report.stopped = second.report().stopped;
  report.out_of_time = second.report().out_of_time;
  if (!report.stopped && !report.out_of_time) remove_second_checkpoint();
  return marked_as_trained_on_validation(second, model.served, std::move(report));
}

}  // namespace cdib::detail
