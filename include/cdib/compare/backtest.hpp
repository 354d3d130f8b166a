#pragma once

#include <vector>

#include "cdib/compare/backtest/report.hpp"
#include "cdib/compare/backtest/results.hpp"

namespace cdib {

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
    const comparing::Outcomes outcomes = comparing::Walk(periods, options).run();
    const comparing::Json results = comparing::BacktestResults(periods, outcomes).json(options);
    return {comparing::dumped(results), comparing::write_backtest(options.out, results)};
  } catch (const comparing::Walk::Stopped&) {
    return {.stopped = true};
  }
}

}  // namespace cdib
