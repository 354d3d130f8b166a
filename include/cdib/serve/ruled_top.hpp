#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "cdib/live/quota_tally.hpp"
#include "cdib/serve/scorer.hpp"

namespace cdib::detail {

/// The rules of a request that are the same for all its histories.
struct SharedRules {
  std::span<const std::uint8_t> allowed, denied;
  live::Limits limits;
};

/// `Scorer::top` under quotas and each history's own candidates too. It holds all scores of all the histories.
inline TopItems ruled_top(const Scorer& scorer, const Request& request, int k, const SharedRules& rules,
                          const Vocabulary& ids) {
  const auto has_candidates = [](const HistoryDetails& one) { return one.candidates.has_value(); };
  if (rules.limits.empty() && std::ranges::none_of(request.details, has_candidates) && !scorer.has_bounds_for(request))
    return scorer.top(request, k, rules.allowed, rules.denied);

  const std::size_t size = request.histories.size() * k;
  TopItems top{std::vector<int>(size, -1), std::vector<float>(size)};
  std::vector<live::ItemScores> all = scorer.all_scores(request);
  for (std::size_t h = 0; h < all.size(); ++h) {
    live::ItemScores& scores = all[h];
    scores.clamp(std::numeric_limits<float>::lowest(), std::numeric_limits<float>::infinity());
    if (const auto own = request.details.empty() ? std::nullopt : request.details[h].candidates)
      scores.strike_all_but(*own);
    scores.strike_by_lists(rules.allowed, rules.denied);
    for (const History seen : {request.exclude_seen ? request.histories[h] : History(), request.also_excluded(h)}) {
      for (const std::int32_t item : seen) {
        if (item >= 0) scores.strike(item);
      }
    }
    std::size_t next = h * k;
    live::QuotaTally(rules.limits).take_best(scores, ids, k, [&](std::int32_t item, float score) {
      top.items[next] = item;
      top.scores[next++] = score;
    });
  }
  return top;
}

}  // namespace cdib::detail
