#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/live/features.hpp"

// What the ranker learns from.
namespace cdib::detail::live {

/// The candidates just before a basket, and those of them that it chose.
struct Example {
  Features features;
  std::vector<std::size_t> targets;
};

/// Those of a basket's items that could be cases. A history that has the same item at the same time would give it away,
/// as would any part of the basket itself.
inline std::vector<std::string_view> targets_of(const Basket& basket, const Network& network) {
  const History& history = basket.history;
  if (history.items.size() > longest_history / 2) return {};  // a bot's
  const auto untied = std::find_if(history.times.rbegin(), history.times.rend(),
                                   [&](std::int64_t time) { return time != basket.time; });
  const std::span<const std::string_view> tied = history.items.last(untied - history.times.rbegin());
  if (network.predicts_baskets() && !tied.empty()) return {};

  std::vector<std::string_view> targets;
  for (std::size_t i = 0; i < basket.items.size(); ++i) {
    const int type = basket.types.empty() ? 0 : network.type_number(basket.types[i]);
    if (network.predicts_type(type) && std::ranges::count(tied, basket.items[i]) == 0)
      targets.push_back(basket.items[i]);
  }
  return targets;
}

inline bool can_teach(const Basket& basket, const Network& network) { return !targets_of(basket, network).empty(); }

/// None where no target is a candidate, since the ranker could not have helped. Every eighth `number` hides the
/// history's times, so that the ranker also works without them.
inline std::optional<Example> example_of(const EventCounts& counts, const Query& query, const Basket& basket,
                                         std::int64_t number) {
  const std::int64_t now = std::max(counts.now.value_or(basket.time), counts.trusted(basket.time));
  const Candidates candidates = CandidateGenerator(counts, query).run(now);
  const std::vector<std::string_view> chosen = targets_of(basket, query.network);
  std::vector<std::size_t> targets;
  for (std::size_t i = 0; i < candidates.list.size(); ++i) {
    if (std::ranges::find(chosen, candidates.list[i].id) != chosen.end()) targets.push_back(i);
  }
  if (targets.empty()) return std::nullopt;
  return Example{FeatureExtractor(counts, query, now, number % 8 != 0).of(candidates), std::move(targets)};
}

}  // namespace cdib::detail::live
