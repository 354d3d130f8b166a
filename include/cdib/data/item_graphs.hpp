#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "cdib/data/training_events.hpp"

namespace cdib::detail {

struct Edge {
  std::int32_t from, to;
  float weight;
};

/// Calls `visit(edges)` for each item: one to itself, and then up to `most` to those whose sets of users have the
/// largest cosines with its own. A shared user with n items counts `vote(n)`.
template <class Vote, class Visit>
void visit_similar_items(const TrainingEvents& events, std::size_t most, const Vote& vote, const Visit& visit) {
  constexpr std::int32_t most_events = 2000;  // of a user, whose pairs would otherwise take hours
  const EventLog& log = *events.log;
  std::vector<std::vector<std::int32_t>> items_of(log.user_count()), users_of(log.item_count());
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = std::max(log.offsets[user], events.end[user] - most_events); e < events.end[user]; ++e) {
      std::vector<std::int32_t>& users = users_of[log.items[e]];
      if (!users.empty() && users.back() == user) continue;
      users.push_back(user);
      items_of[user].push_back(log.items[e]);
    }
  }

  std::vector<Edge> row;
  std::vector<double> shared(log.item_count());
  for (std::int32_t item = 0; item < log.item_count(); ++item) {
    row.assign(1, {item, item, 1});
    for (const std::int32_t user : users_of[item]) {
      const double weight = vote(items_of[user].size());
      for (const std::int32_t other : items_of[user]) {
        if (other != item && std::exchange(shared[other], shared[other] + weight) == 0) row.push_back({item, other, 0});
      }
    }
    for (Edge& edge : std::span(row).subspan(1)) {
      const auto both = static_cast<double>(users_of[item].size() * users_of[edge.to].size());
      edge.weight = static_cast<float>(std::exchange(shared[edge.to], 0) / std::sqrt(both));
    }
    const auto end = row.begin() + static_cast<std::ptrdiff_t>(std::min(1 + most, row.size()));
    std::partial_sort(row.begin() + 1, end, row.end(),
                      [](const Edge& a, const Edge& b) { return std::tie(b.weight, a.to) < std::tie(a.weight, b.to); });
    visit(std::span<const Edge>(row.begin(), end));
  }
}

}  // namespace cdib::detail
