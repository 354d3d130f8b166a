#pragma once

// Comparisons and backtests. Besides what cdib.hpp needs, this takes Boost.Math's headers, and gnuplot for its charts.
#include <algorithm>
#include <string>
#include <vector>

#include "cdib/compare/backtest/report.hpp"
#include "cdib/compare/backtest/results.hpp"
#include "cdib/compare/report/report.hpp"
#include "cdib/compare/results.hpp"
#include "cdib/compare/runner.hpp"
#include "cdib/train.hpp"

namespace cdib {

/// Trains each method on each data set, for each seed and each point of the grid, and writes the tables and the report.
/// Finished runs are kept and reused, and an interrupted one goes on from its checkpoint. A run that fails ends no
/// other.
inline Comparison compare(const std::vector<DataSet>& data, const CompareOptions& options) {
  namespace comparing = detail::comparing;
  const std::vector<comparing::Run> runs = comparing::planned_runs(options);
  for (const std::string& name : comparing::set_in_vain(options)) {
    if (options.fit.on_warning)
      options.fit.on_warning("the setting " + name + " has no effect, since none of these models reads it");
  }
  std::vector<std::string> names;
  std::vector<comparing::Experiment> experiments;
  for (const DataSet& one : data) {
    names.push_back(one.name);
    experiments.push_back({comparing::Study(one, options.settings), runs});
    if (!options.grid.empty() && experiments.back().study.cases_of(comparing::CaseSet::valid).warm.empty())
      throw InputError("a grid is chosen on validation cases, and " + one.name + " has none under this split");
  }
  comparing::require_distinct(names, "data set");

  const comparing::Runner runner(options);
  Comparison comparison;
  for (comparing::Experiment& experiment : experiments) {
    if (!runner.finish(experiment.study, experiment.runs)) return {.stopped = true};
    for (const comparing::Run& run : experiment.runs) comparison.failures += run.error.empty() ? 0 : 1;
  }
  const nlohmann::json results = comparing::results_json(experiments, comparing::model_names(options),
                                                         comparing::baseline_of(options), options.at);
  comparison.summary = comparing::write_report(options.out, results);
  comparison.json = results.dump();
  return comparison;
}

/// Walks forward through a log, a period at a time, and scores four policies on all cases: a frozen network, the same
/// with the live ranker, and that with an update or a retraining before each period. With `options.out`, it goes on
/// from where an earlier call ended.
inline Backtest backtest(const EventLog& log, const BacktestOptions& options) {
  namespace comparing = detail::comparing;
  if (!options.method.fit) throw InputError("a backtest needs a method, as method_of<Cdib>() gives");
  if (options.fit.from || options.fit.cluster != nullptr)
    throw InputError("a backtest trains from the start, and in one process");
  check(options.settings);
  const std::vector<comparing::Period> periods = comparing::periods_of(log, options);
  try {
    const comparing::Outcomes outcomes = comparing::Walk(periods, options).run(method_of<Counts>());
    comparing::Json results = comparing::BacktestResults(periods, outcomes).json(options);
    results["warnings"] = options.warnings;
    return {comparing::dumped(results), comparing::write_backtest(options.out, results)};
  } catch (const comparing::Walk::Stopped&) {
    return {.stopped = true};
  }
}

}  // namespace cdib
