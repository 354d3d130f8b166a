#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// The exponential mechanism, in place: w = softmax(epsilon exp(cosine) / (2 Delta)), where Delta is exp(cosine)'s
/// range.
inline void turn_into_probabilities(std::span<float> cosines, double epsilon) {
  constexpr double sensitivity = std::numbers::e - 1 / std::numbers::e;
  const double best = std::exp(double{*std::max_element(cosines.begin(), cosines.end())});
  for (float& x : cosines) x = static_cast<float>(std::exp(epsilon * (std::exp(double{x}) - best) / (2 * sensitivity)));
  const float total = std::accumulate(cosines.begin(), cosines.end(), 0.F);
  for (float& x : cosines) x /= total;
}

/// zhat_i = sum_j w_j f(j)
struct ExpectedVector {
  ConstMatrix synonyms, probabilities, vectors;

  CDIB_SHARED float operator()(int item, int c) const {
    float sum = 0;
    for (int j = 0; j < synonyms.cols; ++j)
      sum += probabilities(item, j) * vectors(static_cast<int>(synonyms(item, j)), c);
    return sum;
  }
};

/// Lists what each row reads: for `count` of a window's items, never its latest, all their substitutes with their
/// weights. Any other item is listed as often, and its first listing has the whole weight.
struct ReplaceItems {
  Draws draws;
  Windows windows;
  Indices items;
  int count;
  ConstMatrix substitutes;
  const float* probabilities;  // null where an item has one substitute
  int* listed;
  float* shares;

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    const int first = windows.offsets[w], each = substitutes.cols;
    Choice choice{draws.row(w), windows.length(w) - 1, count};
    for (int r = first; r < windows.offsets[w + 1]; ++r) {
      const bool replaced = choice.takes(r - first);
      for (int j = 0; j < each; ++j) {
        listed[r * each + j] = replaced ? static_cast<int>(substitutes(items[r], j)) : items[r];
        shares[r * each + j] = replaced && probabilities != nullptr ? probabilities[substitutes.index(items[r], j)]
                               : j == 0                             ? 1.F
                                                                    : 0.F;
      }
    }
  }
};

}  // namespace cdib::detail
