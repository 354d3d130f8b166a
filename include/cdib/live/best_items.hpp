#pragma once

#include <algorithm>
#include <array>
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

/// The first `wanted` eligible items in that order, themselves in no order.
template <class Eligible>
std::vector<std::int32_t> best_items(const NetworkOrder& order, std::size_t wanted, const Eligible& eligible) {
  // The n-th largest of the lanes' maxima is a score that at least n items reach, and usually few more.
  constexpr std::size_t lanes = 128;
  constexpr float lowest = std::numeric_limits<float>::lowest();
  const std::span<const float> scores = order.scores;
  std::array<float, lanes> maxima{};
  maxima.fill(lowest);
  for (std::size_t first = 0; first + lanes <= scores.size(); first += lanes) {
    CDIB_SIMD
    for (std::size_t lane = 0; lane < lanes; ++lane)
      maxima[lane] = scores[first + lane] > maxima[lane] ? scores[first + lane] : maxima[lane];
  }

  std::vector<std::int32_t> found;
  found.reserve(lanes);
  for (std::size_t reaching = wanted + wanted / 4 + 1;; reaching *= 2) {
    float bar = lowest;
    if (reaching < lanes) {
      std::ranges::nth_element(maxima, maxima.begin() + reaching, std::greater());
      bar = maxima[reaching];
    }
    found.clear();
    constexpr std::size_t run = 16;  // most hold nothing good enough, which one vector comparison shows
    for (std::size_t first = 0; first < scores.size(); first += run) {
      int any = first + run > scores.size() ? 1 : 0;
      if (any == 0) {
        for (std::size_t i = 0; i < run; ++i) any |= scores[first + i] >= bar ? 1 : 0;
      }
      for (std::size_t i = first; any != 0 && i < std::min(first + run, scores.size()); ++i) {
        if (scores[i] >= bar && eligible(static_cast<std::int32_t>(i))) found.push_back(static_cast<std::int32_t>(i));
      }
    }
    if (found.size() >= wanted || bar == lowest) break;
  }
  const auto end = found.begin() + static_cast<std::ptrdiff_t>(std::min(wanted, found.size()));
  std::nth_element(found.begin(), end, found.end(), order);
  found.erase(end, found.end());
  return found;
}

}  // namespace cdib::detail::live
