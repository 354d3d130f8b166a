#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cdib/eval/ranking.hpp"
#include "cdib/train/deadline.hpp"
#include "cdib/train/job.hpp"

namespace cdib::detail {

/// Calls `visit(item, time)` for the real events that a job learns from, and that no earlier trends have counted.
template <class Visit>
void for_each_new_event(const Job& job, const Visit& visit) {
  const EventLog& log = *job.events.log;
  const std::optional<std::int64_t> counted_until = job.counted_until();
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user] + job.events.invented; e < job.events.end[user]; ++e) {
      if (log.times[e] > counted_until) visit(log.items[e], log.times[e]);
    }
  }
}

/// How many days the last twentieth of the training events took, going by a sample of them.
inline double recent_span(const Job& job) {
  const std::int64_t stride = 1 + job.events.log->event_count() / 100'000;
  std::vector<std::int64_t> times;
  std::int64_t met = 0;
  for_each_new_event(job, [&](std::int32_t /*item*/, std::int64_t time) {
    if (met++ % stride == 0) times.push_back(time);
  });
  const double ticks = static_cast<double>(job.info.last_time) - static_cast<double>(time_at_share(times, 0.95));
  return std::clamp(ticks / ticks_per_day(job.info.time_unit), 16 * shortest_half_life, 1e8);
}

/// Fills in the trends' half-life and weights where they are open: one after another, by NDCG@50 on the validation
/// cases, which is steadier than at 10. With too few cases or too little time, or without `search`, each keeps its
/// first guess. A given `trend_weight` of 0 turns an open `pair_weight` off too. False if the search was cut.
inline bool choose_trends(Settings& settings, const Job& job, const Scorers& scorers, bool search,
                          const Deadline& deadline, const Cluster* cluster) {
  if (settings.trend_weight == 0 && settings.pair_weight.value_or(0) == 0) return true;
  if (settings.trend_weight && settings.trend_half_life && settings.pair_weight) return true;
  const Settings given = settings;
  const double span = recent_span(job);
  settings.trend_weight = given.trend_weight.value_or(1);
  settings.trend_half_life = given.trend_half_life.value_or(span);
  settings.pair_weight = given.pair_weight.value_or(0.3);  // more helps on some logs, but costs much on others

  constexpr std::size_t fewest_cases = 300, most_cases = 10'000, most_scores = 200'000'000;
  const std::size_t count = std::min({most_scores / job.catalogue->counts.size(), most_cases, job.valid.warm.size()});
  if (!search || count < fewest_cases) return true;

  const Cases cases = sample(job.valid, count);
  Replay replay(*cases.log, *job.catalogue, job.known_end, job.info.last_time);
  if (const auto time = job.counted_until()) replay.start_from(job.earlier_trends, *time);
  replay.weight = *settings.trend_weight;
  replay.pair_weight = given.pair_weight.value_or(0);
  replay.half_life = *settings.trend_half_life;
  const auto merit = [&] {
    const Scorer& scorer = scorers.pick({.has_history = true, .has_trends = true});
    return rank_warm(scorer, cases, job.info.excludes_seen, settings.threads, cluster, &replay).ndcg(50);
  };
  double best = 0;
  const auto choose = [&](double& value, std::initializer_list<double> others) {
    for (const double other : others) {
      const double before = std::exchange(value, other), found = merit();
      if (found <= best) value = before;
      best = std::max(best, found);
    }
  };
  const auto may_have_pairs = [&](Case one) { return cases.log->times[one.target] > job.info.last_time; };
  const auto choose_all = [&] {
    best = merit();
    if (!given.trend_half_life) choose(replay.half_life, {span / 16, span / 4, span * 4});
    if (!given.trend_weight) choose(replay.weight, {0.7, 0.35, 0});
    replay.pair_weight = *settings.pair_weight;
    if (!given.pair_weight && std::ranges::count_if(cases.warm, may_have_pairs) >= std::ptrdiff_t{fewest_cases}) {
      best = merit();
      choose(replay.pair_weight, {0.6, 0});
    } else if (!given.pair_weight && replay.weight == 0) {
      replay.pair_weight = 0;  // nothing has shown that this log drifts
    }
  };
  if (!deadline.completes(choose_all)) return false;
  settings.pair_weight = replay.pair_weight;
  settings.trend_weight = replay.weight;
  settings.trend_half_life = replay.half_life;
  return true;
}

/// Each item's decayed count at the end of training; none for a model that follows no trends.
inline std::vector<float> last_trends(const Job& job, const Settings& settings) {
  if (!settings.trend_half_life || job.info.time_unit == TimeUnit::order) return {};
  DecayedCounts counts(*settings.trend_half_life, job.info.time_unit);
  counts.add_each(job.earlier_trends, job.counted_until().value_or(0));
  for_each_new_event(job, [&](std::int32_t item, std::int64_t time) { counts.add(item, time); });
  std::vector<float> last(job.catalogue->counts.size());
  counts.read(std::span(last));
  return last;
}

}  // namespace cdib::detail
