#pragma once

#include <optional>

#include "cdib/core/cluster.hpp"
#include "cdib/core/compiled.hpp"
#include "cdib/data/cases.hpp"
#include "cdib/eval/metrics.hpp"
#include "cdib/serve/recommender.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/eval/breakdowns.hpp"
#include "cdib/eval/ranking.hpp"
#endif

namespace cdib {

struct EvaluateOptions {
  Seen seen = Seen::automatic;
  int threads = 0;                           ///< 0: all.
  const detail::Cluster* cluster = nullptr;  ///< A `cdib::Mpi`, whose ranks share the cases and all get the result.
  /// Whether each case gets the trends of the events before it. By default it does if all are later than the model.
  std::optional<bool> trends{};
};

/// Ranks each case's target among all of the model's items, by the path that `recommend` takes. The cases may come from
/// any log: ids that the network doesn't know leave its histories, and turn their cases cold. A ranker can answer
/// those.
CDIB_ENGINE Metrics evaluate(const Recommender& model, const Cases& cases, const EvaluateOptions& options = {});

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE Metrics evaluate(const Recommender& model, const Cases& cases, const EvaluateOptions& options) {
  const detail::Stopwatch clock;
  const detail::ServedModel& served = detail::served(model);
  const Cases known = detail::translate(cases, model.items());
  const bool exclude_seen = model.info().excludes(options.seen);

  const std::optional<detail::Replay> replay = detail::replay_for(served, known, options.trends);
  const std::optional<detail::RankerReplay> ranker = detail::ranker_replay_for(served, known, options.trends);
  if (options.cluster != nullptr) {
    const std::uint64_t key = detail::evaluation_key(*served.scorers.model, known, exclude_seen);
    detail::require_alike(options.cluster, detail::subkey(key, replay || ranker ? 1 : 0),
                          "another model or other cases");
  }

  const detail::Replay* trends = replay ? &*replay : nullptr;
  const auto scorer = [&](bool has_history) -> auto& { return served.scorers.pick({has_history, replay.has_value()}); };
  // Each of a ranker's cases depends on those before it, so a cluster's ranks can't share them.
  Metrics metrics;
  if (!ranker)
    metrics = {detail::rank_warm(scorer(true), known, exclude_seen, options.threads, options.cluster, trends)};
  detail::on_all_ranks_or_none(options.cluster, [&] {
    if (ranker) metrics = ranker->ranks(known.warm.size(), exclude_seen, options.threads);
    if (!ranker) metrics.cold = detail::rank_cold(scorer(false), known, exclude_seen, options.threads, trends);
  });
  detail::add_breakdowns(metrics, known);
  metrics.with_trends = replay || ranker;
  metrics.protocol =
      detail::concat(cases.protocol, "; all ", model.items().size(), ranker ? " items and those met since" : " items",
                     " ranked; seen items ", exclude_seen ? "excluded" : "kept",
                     model.info().has_repeat_bias() ? "; with a repeat bias" : "; no repeat bias");
  if (model.info().has_transitions()) metrics.protocol += "; with a second stage over the training events' transitions";
  if (model.info().trained_on_validation) metrics.protocol += "; trained again with the validation events";
  if (ranker) metrics.protocol += detail::describe_ranker(model.info(), known);
  if (replay)
    metrics.protocol +=
        detail::concat("; with the trends", replay->pair_weight > 0 ? " and pairs" : "", " of strictly earlier events");
  metrics.seconds = clock.seconds();
  return metrics;
}

#endif

}  // namespace cdib
