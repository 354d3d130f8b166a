#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/live/network.hpp"
#include "cdib/serve/options.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/live/ranking.hpp"
#endif

namespace cdib::detail {

/// A request to a model with a ranker, or with a rule in its place.
struct RankedRequest {
  const std::shared_ptr<const ServedModel>& model;
  SharedTrends& trends;
  live::Rules rules;
  Unknown unknown;
  live::Limits limits;

  std::vector<Recommendations> recommend(std::span<const Ids> histories, int k, int threads) const;
  std::vector<float> score(const Ids& history, const Ids& candidates) const;

 private:
  /// Calls `use(ranking, how many of the history's ids are unknown)` for each history in turn.
  template <class Use>
  void rank(std::span<const Ids> histories, int threads, const Use& use) const;

  void note_unknown(std::string_view id) const {
    if (unknown == Unknown::fail) throw InputError(concat("the model doesn't know the item '", id, "'"));
  }
};

#if CDIB_DEFINES_ENGINE

/// A history's own candidates, as a list of allowed ids.
class OwnCandidates {
 public:
  /// Only those that the `rules` admit.
  OwnCandidates(const std::vector<std::string>& ids, const live::Rules& rules, const Vocabulary& catalogue)
      : flags_(catalogue.size()) {
    const std::vector<std::int32_t> items = catalogue.find_all(std::vector<std::string_view>(ids.begin(), ids.end()));
    ids_.reserve(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (!rules.admit(items[i], ids[i])) continue;
      ids_.add(ids[i]);
      if (items[i] >= 0) flags_[items[i]] = 1;
    }
  }

  live::Rules rules(bool exclude_seen) const { return {exclude_seen, {&ids_, flags_}}; }

 private:
  Vocabulary ids_;
  std::vector<std::uint8_t> flags_;
};

template <class Use>
void RankedRequest::rank(std::span<const Ids> histories, int threads, const Use& use) const {
  trends.attach(model);
  const ServedNetwork network(*model, trends.unit);
  for (std::size_t first = 0; first < histories.size(); first += network.batch()) {
    std::vector<HistoryColumns> columns;
    for (const Ids& history : histories.subspan(first, std::min(network.batch(), histories.size() - first)))
      columns.emplace_back(history, model->info.time_unit, trends.unit, model->info.baskets).keep_recent_part();
    std::vector<live::History> views(columns.size());
    std::ranges::transform(columns, views.begin(), &HistoryColumns::view);
    const std::vector<live::NetworkScores> scored = network.score(views, threads);

    for (std::size_t h = 0; h < views.size(); ++h) {
      std::optional<OwnCandidates> own;
      if (const auto& ids = histories[first + h].candidates()) own.emplace(*ids, rules, network.items());
      trends.state.read([&](const live::State& state, auto /*versions*/) {
        int unknown_ids = 0;
        for (std::size_t i = 0; i < views[h].items.size(); ++i) {
          if (scored[h].history[i] >= 0 || state.counts.counted_slot_of(views[h].items[i]) >= 0) continue;
          note_unknown(views[h].items[i]);
          ++unknown_ids;
        }
        const live::Query query{network, views[h], scored[h], own ? own->rules(rules.exclude_seen) : rules};
        use(live::Ranking::of(state, model->scorers.live_rule, query), unknown_ids);
      });
    }
  }
}

CDIB_ENGINE std::vector<Recommendations> RankedRequest::recommend(std::span<const Ids> histories, int k,
                                                                  int threads) const {
  std::vector<Recommendations> results;
  rank(histories, threads, [&](const live::Ranking& ranking, int unknown_ids) {
    const bool fell_back =
        static_cast<std::size_t>(unknown_ids) == std::min(histories[results.size()].size(), live::longest_history);
    Recommendations& result = results.emplace_back(Recommendations{{}, fell_back, unknown_ids});
    for (const auto& entry : ranking.top(k, limits)) result.hits.push_back({std::string(entry.id), entry.score});
  });
  return results;
}

CDIB_ENGINE std::vector<float> RankedRequest::score(const Ids& history, const Ids& candidates) const {
  std::vector<float> scores;
  rank({&history, 1}, 1, [&](const live::Ranking& ranking, int /*unknown_ids*/) {
    ranking.prepare(std::vector<std::string_view>(candidates.begin(), candidates.end()));
    for (const std::string& id : candidates) {
      const std::optional<float> found = ranking.score(id);
      if (!found) note_unknown(id);
      scores.push_back(found.value_or(std::numeric_limits<float>::quiet_NaN()));
    }
  });
  return scores;
}

#endif

}  // namespace cdib::detail
