#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "cdib/core/portable.hpp"
#include "cdib/data/vocabulary.hpp"

namespace cdib::detail::live {

/// The network's order of its catalogue: by score, and ties by id.
struct NetworkOrder {
  std::span<const float> scores;
  const Vocabulary& ids;

  bool operator()(std::int32_t a, std::int32_t b) const {
    return scores[a] != scores[b] ? scores[a] > scores[b] : ids[a] < ids[b];
  }
};

/// Each sixteen rows of `Lanes` values become one, of their maxima. A shorter rest is kept as it is.
template <std::size_t Lanes>
CDIB_MULTIVERSION std::vector<float> group_maxima(std::span<const float> values) {
  constexpr std::size_t rows = 16;
  const std::size_t tiles = values.size() / (rows * Lanes), rest = values.size() % (rows * Lanes);
  std::vector<float> maxima(tiles * Lanes + rest);
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    const float* from = &values[tile * rows * Lanes];
    float* to = &maxima[tile * Lanes];
    CDIB_SIMD
    for (std::size_t lane = 0; lane < Lanes; ++lane) {
      float top = from[lane];
      CDIB_UNROLL
      for (std::size_t row = 1; row < rows; ++row)
        top = from[row * Lanes + lane] > top ? from[row * Lanes + lane] : top;
      to[lane] = top;
    }
  }
  std::ranges::copy(values.last(rest), maxima.end() - static_cast<std::ptrdiff_t>(rest));
  return maxima;
}

/// A value that more than `count` of them reach, and usually few more; or else the lowest finite one.
inline float bar_for(std::span<const float> values, std::size_t count) {
  constexpr float lowest = std::numeric_limits<float>::lowest();
  const std::size_t lanes = 32 * (1 + count / 20);
  if (values.size() < lanes) return lowest;
  std::vector<float> maxima(lanes, lowest);
  for (std::size_t first = 0; first < values.size(); first += lanes) {
    const std::span<const float> some = values.subspan(first, std::min(lanes, values.size() - first));
    CDIB_SIMD
    for (std::size_t lane = 0; lane < some.size(); ++lane)
      maxima[lane] = some[lane] > maxima[lane] ? some[lane] : maxima[lane];
  }
  std::ranges::nth_element(maxima, maxima.begin() + static_cast<std::ptrdiff_t>(count), std::greater());
  return maxima[count];
}

/// The first `wanted` eligible items in that order, themselves in no order. Minus infinity is never eligible.
template <class Eligible>
std::vector<std::int32_t> best_items(const NetworkOrder& order, std::size_t wanted, const Eligible& eligible) {
  // Only the groups whose maximum reaches a bar are read again.
  constexpr std::size_t lanes = 8, tile = 16 * lanes;
  const std::span<const float> scores = order.scores;
  const std::vector<float> maxima = group_maxima<lanes>(scores);
  const std::size_t groups = scores.size() / tile * lanes;
  std::vector<std::int32_t> found;
  found.reserve(std::min(2 * wanted + 8, scores.size()));
  for (std::size_t reaching = wanted;; reaching = 2 * reaching + 4) {
    const float bar = bar_for(maxima, reaching);
    const auto offer = [&](std::size_t item) {
      if (scores[item] >= bar && eligible(static_cast<std::int32_t>(item)))
        found.push_back(static_cast<std::int32_t>(item));
    };
    found.clear();
    for (std::size_t group = 0; group < groups; ++group) {
      if (maxima[group] < bar) continue;
      for (std::size_t i = 0; i < tile; i += lanes) offer(group / lanes * tile + group % lanes + i);
    }
    for (std::size_t item = groups / lanes * tile; item < scores.size(); ++item) offer(item);
    if (found.size() >= wanted || bar == std::numeric_limits<float>::lowest()) break;
  }
  const auto end = found.begin() + static_cast<std::ptrdiff_t>(std::min(wanted, found.size()));
  std::nth_element(found.begin(), end, found.end(), order);
  found.erase(end, found.end());
  return found;
}

}  // namespace cdib::detail::live
