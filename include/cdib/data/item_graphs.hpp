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

// Graphs over the items. A packed graph is one list: where each item's edges begin and the last one's end, and then
// the edges' sources, their destinations, and the bits of their weights. Edges are sorted by source and destination.
namespace cdib::detail {

struct Edge {
  std::int32_t from, to;
  float weight;
};

/// The weights of equal edges add up.
inline std::vector<int> pack_graph(std::vector<Edge> edges, int items) {
  std::sort(edges.begin(), edges.end(),
            [](const Edge& a, const Edge& b) { return std::tie(a.from, a.to) < std::tie(b.from, b.to); });
  std::size_t count = 0;
  for (const Edge edge : edges) {
    if (count > 0 && edges[count - 1].from == edge.from && edges[count - 1].to == edge.to) {
      edges[count - 1].weight += edge.weight;
    } else {
      edges[count++] = edge;
    }
  }
  std::vector<int> list(items + 1 + 3 * count);
  const std::span<int> parts = std::span(list).subspan(items + 1);
  for (std::size_t e = 0; e < count; ++e) {
    ++list[edges[e].from + 1];
    parts[e] = edges[e].from;
    parts[count + e] = edges[e].to;
    parts[2 * count + e] = std::bit_cast<int>(edges[e].weight);
  }
  std::partial_sum(list.begin(), list.begin() + items + 1, list.begin());
  return list;
}

inline bool is_packed_graph(std::span<const int> list, int items) {
  if (std::ssize(list) <= items || list[0] != 0 || !std::is_sorted(list.begin(), list.begin() + items + 1))
    return false;
  const std::int64_t edges = list[items];
  if (std::ssize(list) != items + 1 + 3 * edges) return false;
  const auto ends = list.subspan(items + 1, 2 * edges);
  const auto weights = list.last(edges);
  return std::all_of(ends.begin(), ends.end(), [&](int item) { return item >= 0 && item < items; }) &&
         std::all_of(weights.begin(), weights.end(),
                     [](int bits) { return std::isnormal(std::bit_cast<float>(bits)) && bits > 0; });
}

/// What one step from an item to another adds to the edges between them, each way.
inline constexpr float transition_weight = 2;

/// Symmetric counts of neighbouring training events, and 1 from each item to itself.
inline std::vector<int> transition_graph(const TrainingEvents& events) {
  const EventLog& log = *events.log;
  std::vector<Edge> edges(log.item_count());
  for (std::int32_t item = 0; item < log.item_count(); ++item) edges[item] = {item, item, 1};
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user] + 1; e < events.end[user]; ++e) {
      const std::int32_t a = log.items[e - 1], b = log.items[e];
      if (a != b) edges.insert(edges.end(), {{a, b, transition_weight}, {b, a, transition_weight}});
    }
  }
  return pack_graph(std::move(edges), log.item_count());
}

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

/// Each item's edges to itself and to the four most similar, adding up to 1.
inline std::vector<Edge> similar_items(const TrainingEvents& events) {
  std::vector<Edge> edges;
  const auto alike = [](std::size_t /*items*/) { return 1.0; };
  visit_similar_items(events, 4, alike, [&](std::span<const Edge> row) {
    const float total =
        std::accumulate(row.begin(), row.end(), 0.F, [](float sum, const Edge& edge) { return sum + edge.weight; });
    for (const Edge& edge : row) edges.push_back({edge.from, edge.to, edge.weight / total});
  });
  return edges;
}

inline std::vector<int> similarity_graph(const TrainingEvents& events) {
  return pack_graph(similar_items(events), events.log->item_count());
}

inline std::vector<int> reversed_similarity_graph(const TrainingEvents& events) {
  std::vector<Edge> edges = similar_items(events);
  for (Edge& edge : edges) std::swap(edge.from, edge.to);
  return pack_graph(std::move(edges), events.log->item_count());
}

}  // namespace cdib::detail
