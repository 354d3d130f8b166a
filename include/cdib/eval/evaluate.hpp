#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/cluster.hpp"
#include "cdib/data/cases.hpp"
#include "cdib/eval/metrics.hpp"
#include "cdib/eval/replay.hpp"
#include "cdib/serve/recommender.hpp"

namespace cdib {

struct EvaluateOptions {
  Seen seen = Seen::automatic;
  int threads = 0;                           ///< 0: all.
  const detail::Cluster* cluster = nullptr;  ///< A `cdib::Mpi`, whose ranks share the cases and all get the result.
  /// Whether each case gets the trends of the events before it. By default it does if all are later than the model.
  std::optional<bool> trends{};
};

namespace detail {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Some cases as a scorer is asked them.
struct Queries {
  std::vector<History> histories;
  std::vector<std::string_view> users;
  std::vector<std::int64_t> times;  // of the last event that each user has, where no other follows the history

  Queries(const EventLog& log, std::span<const Case> cases) {
    for (const auto [user, end] : cases) {
      histories.emplace_back(log.items.data() + log.offsets[user], log.items.data() + end);
      users.push_back(log.user_ids[user]);
      times.push_back(log.times[std::min(end, log.offsets[user + 1] - 1)]);
    }
  }
};

/// None where the model follows no trends, or they aren't `wanted`. The cases' items are the model's.
inline std::optional<Replay> replay_for(const ServedModel& model, const Cases& cases, std::optional<bool> wanted) {
  const ModelInfo& info = model.info;
  if (!info.follows_trends() || !cases.log || cases.log->time_unit == TimeUnit::order) return std::nullopt;
  if (cases.warm.empty() && cases.cold.empty()) return std::nullopt;
  const EventLog& log = *cases.log;
  const std::int64_t last_time = convert_time(info.last_time, info.time_unit, log.time_unit);
  const bool all_later = std::ranges::all_of(cases.warm, [&](Case one) { return log.times[one.target] > last_time; }) &&
                         std::ranges::all_of(cases.cold, [&](ColdCase one) { return one.time > last_time; });
  if (!wanted.value_or(all_later)) return std::nullopt;
  Replay replay(log, *model.catalogue, std::span(log.offsets).subspan(1), last_time);
  replay.weight = info.trend_weight();
  replay.pair_weight = info.pair_weight();
  replay.half_life = info.settings.trend_half_life.value_or(1);
  if (all_later) replay.start_from(model.trends, last_time);
  return replay;
}

inline Ranks rank_warm(const Scorer& scorer, const Cases& cases, bool exclude_seen, int threads,
                       const Cluster* cluster = nullptr, const Replay* replay = nullptr) {
  if (cases.warm.empty()) return {};
  const std::size_t share = (cases.warm.size() + size_of(cluster) - 1) / size_of(cluster);
  const std::size_t first = std::min(share * rank_in(cluster), cases.warm.size());
  const auto mine = std::span(cases.warm).subspan(first, std::min(share, cases.warm.size() - first));
  const Queries queries(*cases.log, mine);
  std::vector<int> targets;
  for (const Case& one : mine) targets.push_back(cases.log->items[one.target]);
  const Request request{queries.histories, exclude_seen, threads, queries.users};
  std::vector<int> ranks =
      replay != nullptr ? replay->ranks(scorer, request, targets, queries.times) : scorer.ranks(request, targets);
  ranks.resize(share);
  ranks = gathered(cluster, std::move(ranks));
  ranks.resize(cases.warm.size());
  return {std::move(ranks)};
}

/// Differs between two models, or two lists of cases, unless by chance.
inline std::uint64_t evaluation_key(const Scorer& scorer, const Cases& cases, bool exclude_seen) {
  const int first_item = 0;
  const History any_item(&first_item, 1);
  const float score = scorer.scores({{&any_item, 1}}, any_item).front();
  // Machines of two kinds may round differently.
  std::uint64_t key = subkey(exclude_seen ? 1 : 0, math::bits_as<std::uint32_t>(score) >> 12);
  for (const Case& one : cases.warm) key = subkey(subkey(key, one.target), cases.log->items[one.target]);
  return key;
}

inline Ranks rank_cold(const Scorer& popularity, const Cases& cases, int threads, const Replay* replay) {
  std::vector<int> targets;
  std::vector<std::int64_t> times;
  for (const ColdCase& cold : cases.cold) {
    if (cold.item < 0) continue;
    targets.push_back(cold.item);
    times.push_back(cold.time);
  }
  const std::vector<History> histories(targets.size());
  const Request request{histories, false, threads};
  const std::vector<int> found =
      replay != nullptr ? replay->ranks(popularity, request, targets, times) : popularity.ranks(request, targets);
  Ranks result;
  auto next = found.begin();
  for (const ColdCase& cold : cases.cold) result.ranks.push_back(cold.item >= 0 ? *next++ : Ranks::unranked);
  return result;
}

}  // namespace detail

/// Ranks each case's target among all of the model's items, by the path that `recommend` takes. The cases may come from
/// any log: ids that the model doesn't know leave the histories, and turn their cases cold.
inline Metrics evaluate(const Recommender& model, const Cases& cases, const EvaluateOptions& options = {}) {
  const detail::Stopwatch clock;
  const detail::ServedModel& served = detail::served(model);
  const Cases known = detail::translate(cases, model.items());
  const bool exclude_seen = model.info().excludes(options.seen);

  const std::optional<detail::Replay> replay = detail::replay_for(served, known, options.trends);
  if (options.cluster != nullptr) {
    const std::uint64_t key = detail::evaluation_key(*served.scorers.model, known, exclude_seen);
    detail::require_alike(options.cluster, detail::subkey(key, replay ? 1 : 0), "another model or other cases");
  }

  const detail::Replay* trends = replay ? &*replay : nullptr;
  const auto scorer = [&](bool has_history) -> auto& { return served.scorers.pick({has_history, replay.has_value()}); };
  Metrics metrics{detail::rank_warm(scorer(true), known, exclude_seen, options.threads, options.cluster, trends),
                  detail::rank_cold(scorer(false), known, options.threads, trends)};
  metrics.with_trends = replay.has_value();
  metrics.protocol = detail::concat(cases.protocol, "; all ", model.items().size(), " items ranked; seen items ",
                                    exclude_seen ? "excluded" : "kept",
                                    model.info().has_repeat_bias() ? "; with a repeat bias" : "; no repeat bias",
                                    !replay                   ? ""
                                    : replay->pair_weight > 0 ? "; with the trends and pairs of strictly earlier events"
                                                              : "; with the trends of strictly earlier events");
  metrics.seconds = clock.seconds();
  return metrics;
}

}  // namespace cdib
