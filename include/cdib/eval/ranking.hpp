#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "cdib/core/cluster.hpp"
#include "cdib/core/interruption.hpp"
#include "cdib/core/stopwatch.hpp"
#include "cdib/data/cases.hpp"
#include "cdib/eval/metrics.hpp"
#include "cdib/eval/queries.hpp"
#include "cdib/eval/ranker_replay.hpp"
#include "cdib/eval/replay.hpp"
#include "cdib/serve/served_model.hpp"

namespace cdib::detail {

/// Whether every case is later than all that the model has learned. Both must have times.
inline bool all_later_than(const ModelInfo& info, const Cases& cases) {
  const EventLog& log = *cases.log;
  const std::int64_t last_time = convert_time(info.last_time, info.time_unit, log.time_unit);
  return std::ranges::all_of(cases.warm, [&](Case one) { return log.times[one.target] > last_time; }) &&
         std::ranges::all_of(cases.cold, [&](ColdCase one) { return one.time > last_time; });
}

/// Whether the cases get live terms, which by default they do if all are later than the model.
inline bool gets_trends(const ModelInfo& info, const Cases& cases, std::optional<bool> wanted) {
  if (!info.follows_trends() || !cases.log || cases.log->time_unit == TimeUnit::order) return false;
  if (cases.warm.empty() && cases.cold.empty()) return false;
  return wanted ? *wanted : all_later_than(info, cases);
}

/// None unless the model has a ranker or a rule, and the cases get trends. The cases' items are the model's.
inline std::optional<RankerReplay> ranker_replay_for(const ServedModel& model, const Cases& cases,
                                                     std::optional<bool> wanted) {
  if (!model.info.ranks_new_items() || !gets_trends(model.info, cases, wanted)) return std::nullopt;
  return std::optional<RankerReplay>(std::in_place, model, cases, all_later_than(model.info, cases));
}

/// The same for a model with hand-weighted terms.
inline std::optional<Replay> replay_for(const ServedModel& model, const Cases& cases, std::optional<bool> wanted) {
  const ModelInfo& info = model.info;
  if (info.ranks_new_items() || !gets_trends(info, cases, wanted)) return std::nullopt;
  const EventLog& log = *cases.log;
  const std::int64_t last_time = convert_time(info.last_time, info.time_unit, log.time_unit);
  // Without a network nothing has learned the earlier pairs, so earlier cases get them as later ones get theirs.
  const bool all_later = all_later_than(info, cases), from_start = !all_later && info.encoder.empty();
  Replay replay(log, *model.catalogue, std::span(log.offsets).subspan(1), from_start ? INT64_MIN : last_time);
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
  const Request request = queries.request(exclude_seen, threads);
  std::vector<int> ranks;
  on_all_ranks_or_none(cluster, [&] {
    ranks = replay != nullptr ? replay->ranks(scorer, request, targets, queries.times) : scorer.ranks(request, targets);
  });
  ranks.resize(share);
  ranks = gathered(cluster, std::move(ranks));
  ranks.resize(cases.warm.size());
  return {std::move(ranks)};
}

/// What a protocol says of the live ranker, or of the rule in its place.
inline std::string describe_ranker(const ModelInfo& info, const Cases& cases) {
  if (!info.has_ranker) return "; with live counts of strictly earlier events";
  const auto* rule = std::get_if<AtTime>(&info.split);
  const Cases later =
      cases_after(cases, convert_time(rule != nullptr ? rule->test_from.value_or(1) - 1 : info.last_time,
                                      info.time_unit, cases.log->time_unit));
  const bool all_new = later.warm.size() == cases.warm.size() && later.cold.size() == cases.cold.size();
  return concat(
      "; with a live ranker, which knows each case's time, and has counted and learned from strictly earlier events",
      all_new ? "" : ", but was first fitted on these cases or later ones");
}

/// Differs between two models, or two lists of cases, unless by accident.
inline std::uint64_t evaluation_key(const Scorer& scorer, const Cases& cases, bool exclude_seen) {
  const int first_item = 0;
  const History any_item(&first_item, 1);
  const float score = scorer.scores({{&any_item, 1}}, any_item).front();
  // Machines of two kinds may round differently.
  std::uint64_t key = subkey(exclude_seen ? 1 : 0, math::bits_as<std::uint32_t>(score) >> 12);
  for (const Case& one : cases.warm) key = subkey(subkey(key, one.target), cases.log->items[one.target]);
  return key;
}

inline Ranks rank_cold(const Scorer& popularity, const Cases& cases, bool exclude_seen, int threads,
                       const Replay* replay) {
  if (cases.cold.empty()) return {};
  const EventLog nothing;
  const EventLog& log = cases.log ? *cases.log : nothing;
  Queries queries(log);
  std::vector<int> targets;
  for (const ColdCase& cold : cases.cold) {
    if (cold.item < 0) continue;
    targets.push_back(cold.item);
    // Its user may have seen items in rows that were dropped.
    const std::int32_t event = log.dropped ? event_of(cases, cold) : -1;
    const auto user =
        event < 0 ? std::nullopt : log.user_ids.find(whole_log_of(cases).user_ids[user_of(whole_log_of(cases), event)]);
    user ? queries.add(*user, log.offsets[*user], cold.time) : queries.add_stranger(cold.time);
  }
  const Request request = queries.request(exclude_seen, threads);
  const std::vector<int> found = replay != nullptr ? replay->ranks(popularity, request, targets, queries.times)
                                                   : popularity.ranks(request, targets);
  Ranks result;
  auto next = found.begin();
  for (const ColdCase& cold : cases.cold) result.ranks.push_back(cold.item >= 0 ? *next++ : Ranks::unranked);
  return result;
}

}  // namespace cdib::detail
