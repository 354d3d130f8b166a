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

#include "cdib/data/item_graphs.hpp"

// Graphs over the items. A packed graph is one list: where each item's edges begin and the last one's end, and then
// the edges' sources, their destinations, and the bits of their weights. Edges are sorted by source and destination.
namespace cdib::detail {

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
