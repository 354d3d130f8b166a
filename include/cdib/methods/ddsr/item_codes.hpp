#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "cdib/core/random.hpp"
#include "cdib/data/training_events.hpp"

// Short codes for items, by product quantisation.
namespace cdib::detail {

/// For each coordinate, every item's value.
using Coordinates = std::vector<std::vector<float>>;

/// A' A x, where A has a 1 for each training event's user and item.
inline std::vector<float> through_users(const TrainingEvents& events, const std::vector<float>& x) {
  const EventLog& log = *events.log;
  std::vector<float> result(x.size());
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    const std::span items(log.items.data() + log.offsets[user], log.items.data() + events.end[user]);
    float sum = 0;
    for (const int item : items) sum += x[item];
    for (const int item : items) result[item] += sum;
  }
  return result;
}

/// By Gram and Schmidt. What lies within the span of those before it becomes zero.
inline void orthonormalise(Coordinates& basis) {
  const auto dot = [](const auto& a, const auto& b) {
    return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
  };
  for (auto x = basis.begin(); x != basis.end(); ++x) {
    const double before = dot(*x, *x);
    for (auto earlier = basis.begin(); earlier != x; ++earlier) {
      const auto shared = static_cast<float>(dot(*x, *earlier));
      std::transform(x->begin(), x->end(), earlier->begin(), x->begin(),
                     [=](float a, float b) { return a - shared * b; });
    }
    const double left = dot(*x, *x);
    const float scale = left > 1e-9 * before ? static_cast<float>(1 / std::sqrt(left)) : 0;
    for (float& value : *x) value *= scale;
  }
}

/// Near the leading right singular vectors of A, by a few rounds of subspace iteration. Each item gets unit length.
inline Coordinates singular_coordinates(const TrainingEvents& events, int count) {
  const int items = events.log->item_count();
  Coordinates basis(std::min(count, items), std::vector<float>(items));
  for (std::size_t c = 0; c < basis.size(); ++c) {
    for (int item = 0; item < items; ++item) basis[c][item] = RandomRow(1, c).normal(item);
  }
  for (int round = 0; round < 4; ++round) {
    for (std::vector<float>& x : basis) x = through_users(events, x);
    orthonormalise(basis);
  }
  for (int item = 0; item < items; ++item) {
    float square = 1e-30F;
    for (const std::vector<float>& x : basis) square += x[item] * x[item];
    for (std::vector<float>& x : basis) x[item] /= std::sqrt(square);
  }
  return basis;
}

inline std::vector<int> nearest_centres(std::span<const std::vector<float>> points, const Coordinates& centres) {
  const std::size_t items = points.front().size();
  std::vector<int> nearest(items);
  std::vector<float> distances(centres.front().size());
  for (std::size_t item = 0; item < items; ++item) {
    std::fill(distances.begin(), distances.end(), 0.F);
    for (std::size_t c = 0; c < points.size(); ++c) {
      std::transform(centres[c].begin(), centres[c].end(), distances.begin(), distances.begin(),
                     [x = points[c][item]](float centre, float sum) { return sum + (x - centre) * (x - centre); });
    }
    nearest[item] = static_cast<int>(std::min_element(distances.begin(), distances.end()) - distances.begin());
  }
  return nearest;
}

/// Each item's cluster, by k-means from items at even steps.
inline std::vector<int> clusters_of(std::span<const std::vector<float>> points, int k) {
  const std::size_t items = points.front().size();
  Coordinates centres(points.size(), std::vector<float>(k));
  for (std::size_t c = 0; c < points.size(); ++c) {
    for (int i = 0; i < k; ++i) centres[c][i] = points[c][i * items / k];
  }
  std::vector<int> clusters = nearest_centres(points, centres);
  for (int round = 0; round < 5 && std::cmp_less(k, items); ++round) {
    std::vector<float> sizes(k);
    for (std::size_t item = 0; item < items; ++item) {
      const int i = clusters[item];
      ++sizes[i];
      for (std::size_t c = 0; c < points.size(); ++c) centres[c][i] += (points[c][item] - centres[c][i]) / sizes[i];
    }
    clusters = nearest_centres(points, centres);
  }
  return clusters;
}

inline Coordinates given_coordinates(const Vectors& vectors) {
  Coordinates coordinates(vectors.width);
  for (std::size_t i = 0; i < vectors.values.size(); ++i) coordinates[i % vectors.width].push_back(vectors.values[i]);
  return coordinates;
}

/// Adds a random projection of the items' attribute values, as long as the coordinates are on average.
inline void add_attributes(Coordinates& coordinates, const Attributes& attributes) {
  const std::int32_t items = attributes.of_items.size();
  for (std::size_t c = 0; c < coordinates.size(); ++c) {
    std::vector<float>& along = coordinates[c];
    const float size =
        std::sqrt(std::inner_product(along.begin(), along.end(), along.begin(), 0.F) / static_cast<float>(items));
    const RandomRow draws(subkey(1, "attributes"), static_cast<int>(c));
    for (std::int32_t item = 0; item < items; ++item) {
      const auto values = attributes.of_items[item];
      for (const std::int32_t value : values)
        along[item] += size * draws.normal(value) / std::sqrt(static_cast<float>(values.size()));
    }
  }
}

/// Book by book, each item's code below `size`: its cluster in that book's slice of the given vectors, or else of
/// vectors from the training events, with the attributes added.
inline std::vector<int> item_codes(const TrainingEvents& events, int books, int size) {
  Coordinates all =
      events.vectors.width > 0 ? given_coordinates(events.vectors) : singular_coordinates(events, 4 * books);
  if (events.attributes) add_attributes(all, *events.attributes);
  std::vector<int> codes;
  for (int book = 0; book < books; ++book) {
    const std::size_t first = book * all.size() / books, end = std::max((book + 1) * all.size() / books, first + 1);
    const std::vector<int> clusters = clusters_of(std::span(all).subspan(first, end - first), size);
    codes.insert(codes.end(), clusters.begin(), clusters.end());
  }
  return codes;
}

}  // namespace cdib::detail
