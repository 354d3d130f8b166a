#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "cdib/nn/diagnosis.hpp"
#include "cdib/nn/ops/edits.hpp"

// NCL-SR's check that synonyms leave a user's first item first. It is a diagnostic and guarantees nothing: its premise
// is differential privacy, which synonym sets that differ from item to item don't give.

namespace cdib::detail {

/// With this confidence, every item's mean score over so many views is this close to its expectation.
inline double hoeffding_radius(int items, int views, double confidence) {
  return std::sqrt(std::log(2 * items / (1 - confidence)) / (2 * views));
}

/// top - radius > exp(2 epsilon) (runner-up + radius)
inline bool is_certified(std::vector<double> means, double epsilon, double radius) {
  means.resize(std::max<std::size_t>(means.size(), 2));
  std::partial_sort(means.begin(), means.begin() + 2, means.end(), std::greater());
  return means[0] - radius > std::exp(2 * epsilon) * (means[1] + radius);
}

/// A trained model's synonyms, from which views are drawn and not expected.
struct SynonymDraws {
  ConstMatrix synonyms, probabilities;
  int replaced;

  std::vector<std::int32_t> view_of(nn::DiagnosisContext::History history, std::uint64_t key) const {
    std::vector view(history.begin(), history.end());
    Choice choice{RandomRow(key, 0), static_cast<int>(view.size()) - 1, replaced};
    for (int i = 0; i < std::ssize(view); ++i) {
      if (!choice.takes(i)) continue;
      float left = RandomRow(key, 1).uniform(i);
      int j = 0;
      while (j + 1 < probabilities.cols && (left -= probabilities(view[i], j)) > 0) ++j;
      view[i] = static_cast<std::int32_t>(synonyms(view[i], j));
    }
    return view;
  }
};

/// Each item's mean probability, under a softmax over each list of `k`.
inline std::vector<double> mean_probabilities(const nn::DiagnosisContext::Lists& lists, int k, int items) {
  std::vector<double> means(items), odds(k);
  const double share = k / static_cast<double>(lists.items.size());
  for (std::size_t first = 0; first < lists.items.size(); first += k) {
    for (int i = 0; i < k; ++i)
      odds[i] = lists.items[first + i] < 0 ? 0 : std::exp(double{lists.scores[first + i] - lists.scores[first]});
    const double total = std::accumulate(odds.begin(), odds.end(), 0.0);
    for (int i = 0; i < k && lists.items[first + i] >= 0; ++i) means[lists.items[first + i]] += share * odds[i] / total;
  }
  return means;
}

/// `longest` is how many items the encoder reads.
inline nn::Diagnosis preservation(const nn::DiagnosisContext& model, const SynonymDraws& draws, double epsilon,
                                  int longest) {
  using Items = nn::DiagnosisContext::History;
  constexpr int most_cases = 20, view_count = 1000;
  constexpr double confidence = 0.95;
  const auto cases = model.test_cases(most_cases);
  if (cases.empty() || draws.synonyms(0, 0) == 0) return {};  // its best epoch was within the warm-up
  const int items = draws.synonyms.rows, k = std::min(items, 100);
  const double radius = hoeffding_radius(items, view_count, confidence);

  double certified = 0, same_first = 0, top_score = 0;
  for (const auto& [whole, key] : cases) {
    const Items history = whole.last(std::min<std::size_t>(whole.size(), longest));
    std::vector<std::vector<std::int32_t>> views(view_count);
    for (int v = 0; v < view_count; ++v) views[v] = draws.view_of(history, subkey(key, v));
    const auto lists = model.top(std::vector<Items>(views.begin(), views.end()), k, whole);
    const std::vector<double> means = mean_probabilities(lists, k, items);
    certified += is_certified(means, epsilon, radius) ? 1 : 0;
    top_score += *std::max_element(means.begin(), means.end());
    const int first = model.top({&history, 1}, 1, whole).items.front();
    for (int v = 0; v < view_count; ++v) same_first += lists.items[v * k] == first ? 1.0 / view_count : 0;
  }

  using Format = nn::Diagnosis::Format;
  const auto count = static_cast<double>(cases.size());
  return {.key = "preservation",
          .title = "Do synonyms preserve preferences?",
          .explanation =
              "Views of some test histories are drawn with synonyms in place of a few items. A case is certified if "
              "its top mean score, less Hoeffding's radius, exceeds exp(2ε) times the runner-up's plus that radius. "
              "This is a diagnostic, and no guarantee of privacy or of anything else.",
          .caption =
              "A score is a probability among a view's first 100 items, which overstates it. The radius is for 95% "
              "confidence.",
          .figures = {{"cases", "cases", count, Format::count},
                      {"views", "views of each", view_count, Format::count},
                      {"same_first", "views with the same first item", same_first / count, Format::percent},
                      {"top_score", "top mean score", top_score / count},
                      {"radius", "radius", radius},
                      {"certified", "certified", certified / count, Format::percent}}};
}

}  // namespace cdib::detail
