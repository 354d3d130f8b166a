#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/cluster.hpp"
#include "cdib/data/cases.hpp"
#include "cdib/eval/metrics.hpp"
#include "cdib/serve/recommender.hpp"

namespace cdib {

struct EvaluateOptions {
  Seen seen = Seen::automatic;
  int threads = 0;                           ///< 0: all.
  const detail::Cluster* cluster = nullptr;  ///< A `cdib::Mpi`, whose ranks share the cases and all get the result.
};

namespace detail {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

inline Ranks rank_warm(const Scorer& scorer, const Cases& cases, bool exclude_seen, int threads,
                       const Cluster* cluster = nullptr) {
  const std::size_t share = (cases.warm.size() + size_of(cluster) - 1) / size_of(cluster);
  const std::size_t first = std::min(share * rank_in(cluster), cases.warm.size());
  std::vector<History> histories;
  std::vector<std::string_view> users;
  std::vector<int> targets;
  for (const auto [user, target] : std::span(cases.warm).subspan(first, std::min(share, cases.warm.size() - first))) {
    const EventLog& log = *cases.log;
    histories.emplace_back(log.items.data() + log.offsets[user], log.items.data() + target);
    users.push_back(log.user_ids[user]);
    targets.push_back(log.items[target]);
  }
  std::vector<int> ranks = scorer.ranks({histories, exclude_seen, threads, users}, targets);
  ranks.resize(share);
  ranks = gathered(cluster, std::move(ranks));
  ranks.resize(cases.warm.size());
  return {std::move(ranks)};
}

/// Differs between two models, or two lists of cases, unless by chance.
inline std::uint64_t evaluation_key(const Scorer& scorer, const Cases& cases, bool exclude_seen) {
  const int any_item = 0;
  const float score = scorer.scores({&any_item, 1}, {&any_item, 1}).front();
  // Machines of two kinds may round differently.
  std::uint64_t key = subkey(exclude_seen ? 1 : 0, math::bits_as<std::uint32_t>(score) >> 12);
  for (const Case& one : cases.warm) key = subkey(subkey(key, one.target), cases.log->items[one.target]);
  return key;
}

inline Ranks rank_cold(const Scorer& popularity, const Cases& cases, int threads) {
  std::vector<int> targets;
  for (const ColdCase& cold : cases.cold) {
    if (cold.item >= 0) targets.push_back(cold.item);
  }
  const std::vector<History> histories(targets.size());
  const std::vector<int> found = popularity.ranks({histories, false, threads}, targets);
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

  if (options.cluster != nullptr) {
    detail::require_alike(options.cluster, detail::evaluation_key(*served.scorers.model, known, exclude_seen),
                          "another model or other cases");
  }

  Metrics metrics{detail::rank_warm(*served.scorers.model, known, exclude_seen, options.threads, options.cluster),
                  detail::rank_cold(*served.scorers.popularity, known, options.threads)};
  metrics.protocol = detail::concat(cases.protocol, "; all ", model.items().size(), " items ranked; seen items ",
                                    exclude_seen ? "excluded" : "kept",
                                    model.info().has_repeat_bias() ? "; with a repeat bias" : "; no repeat bias");
  metrics.seconds = clock.seconds();
  return metrics;
}

}  // namespace cdib
