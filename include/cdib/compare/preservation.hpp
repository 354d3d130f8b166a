#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "cdib/compare/record.hpp"
#include "cdib/compare/study.hpp"
#include "cdib/generator/edits.hpp"
#include "cdib/train/trained.hpp"

/// NCL-SR's check that synonyms leave a user's first item first. It is a diagnostic and guarantees nothing: its premise
/// is differential privacy, which synonym sets that differ from item to item don't give.
namespace cdib::detail::comparing {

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
  ConstMatrix synonyms, chances;
  int replaced;

  std::vector<std::int32_t> view_of(History history, std::uint64_t key) const {
    std::vector view(history.begin(), history.end());
    Choice choice{RandomRow(key, 0), static_cast<int>(view.size()) - 1, replaced};
    for (int i = 0; i < std::ssize(view); ++i) {
      if (!choice.takes(i)) continue;
      float left = RandomRow(key, 1).uniform(i);
      int j = 0;
      while (j + 1 < chances.cols && (left -= chances(view[i], j)) > 0) ++j;
      view[i] = static_cast<std::int32_t>(synonyms(view[i], j));
    }
    return view;
  }
};

/// Each item's mean probability, under a softmax over each list of `k`.
inline std::vector<double> mean_probabilities(const TopItems& lists, int k, int items) {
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

/// Null for a model without synonyms, or one that was at its best before it had any.
inline Json preservation_json(const Trained& model, const Cases& cases) {
  constexpr int most_cases = 20, view_count = 1000;
  constexpr double confidence = 0.95;
  const TensorFile& file = file_of(model);
  const auto state = [&](const char* name) {
    const StoredTensor& stored = file.at(concat("training.generator.", name));
    return ConstMatrix{stored.as<float>().data(), static_cast<int>(stored.shape[0]), static_cast<int>(stored.shape[1])};
  };
  if (!file.tensors.contains("training.generator.synonyms") || state("synonyms")(0, 0) == 0) return {};

  const Settings& settings = model.info().settings;
  const SynonymDraws draws{state("synonyms"), state("chances"), static_cast<int>(settings.own.at("replaced"))};
  const int items = draws.synonyms.rows, k = std::min(items, 100);
  const double radius = hoeffding_radius(items, view_count, confidence);
  const std::vector<Case> chosen = thinned(cases.warm, most_cases);
  double certified = 0, same_first = 0, top_score = 0;
  for (const auto [user, target] : chosen) {
    const History whole(cases.log->items.data() + cases.log->offsets[user], cases.log->items.data() + target);
    const History history = whole.last(std::min<std::size_t>(whole.size(), settings.max_length));
    std::vector<std::uint8_t> denied(items);
    for (const std::int32_t item : whole) denied[item] = model.info().excludes_seen ? 1 : 0;
    const auto top = [&](const std::vector<History>& histories, int count) {
      return served(model).scorers.model->top({histories, false, settings.threads}, count, {}, denied);
    };

    std::vector<std::vector<std::int32_t>> views(view_count);
    for (int v = 0; v < view_count; ++v) views[v] = draws.view_of(history, subkey(subkey(settings.seed, target), v));
    const TopItems lists = top({views.begin(), views.end()}, k);
    const std::vector<double> means = mean_probabilities(lists, k, items);
    certified += is_certified(means, settings.own.at("synonym_epsilon"), radius) ? 1 : 0;
    top_score += *std::max_element(means.begin(), means.end());
    const int first = top({history}, 1).items.front();
    for (int v = 0; v < view_count; ++v) same_first += lists.items[v * k] == first ? 1.0 / view_count : 0;
  }
  const auto count = static_cast<double>(chosen.size());
  return {{"cases", chosen.size()},
          {"views", view_count},
          {"radius", radius},
          {"certified", certified / count},
          {"top_score", top_score / count},
          {"same_first", same_first / count}};
}

}  // namespace cdib::detail::comparing
