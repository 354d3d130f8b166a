#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cdib/core/interruption.hpp"
#include "cdib/data/training_events.hpp"
#include "cdib/data/user_items.hpp"
#include "cdib/io/model_tensors.hpp"
#include "cdib/model/count_method.hpp"
#include "cdib/serve/catalogue.hpp"

// What the count methods and the transitions share.
namespace cdib::detail {

/// A sparse matrix of positive weights from each item to others.
struct ItemMatrix {
  Lists columns{};
  std::vector<float> weights{};

  /// `tally(row, add)` calls `add(column, amount)` for a row's positive amounts. Each sum becomes
  /// `finish(row, column, sum)`, and a row keeps its `most` largest.
  template <class Tally, class Finish>
  static ItemMatrix summed(std::int32_t items, std::size_t most, const Tally& tally, const Finish& finish) {
    ItemMatrix matrix;
    std::vector<float> sums(items);
    std::vector<std::pair<float, std::int32_t>> found;
    for (std::int32_t row = 0; row < items; ++row) {
      interruption_point(128, "items counted", row, items);
      found.clear();
      tally(row, [&](std::int32_t column, float amount) {
        if (sums[column] == 0) found.emplace_back(0, column);
        sums[column] += amount;
      });
      for (auto& [negated, column] : found) negated = -finish(row, column, std::exchange(sums[column], 0));
      const auto end = found.begin() + static_cast<std::ptrdiff_t>(std::min(most, found.size()));
      std::nth_element(found.begin(), end, found.end());
      for (auto one = found.begin(); one != end; ++one) {
        matrix.columns.entries.push_back(one->second);
        matrix.weights.push_back(-one->first);
      }
      matrix.columns.close_list();
    }
    return matrix;
  }

  static ItemMatrix in(const TensorFile& file, std::int32_t items, const std::string& name = "matrix") {
    Lists columns = lists_in(file, name, items);
    require_sound(columns.size() == items, file, name);
    const auto weights = counts_in(file, name + ".weights", std::ssize(columns.entries));
    return {std::move(columns), {weights.begin(), weights.end()}};
  }

  void put(TensorFile& file, const std::string& name) const {
    put_lists(file, name, columns);
    put_list<float>(file, name + ".weights", weights);
  }

  TensorFile as_file() const {
    TensorFile file;
    put(file, "matrix");
    return file;
  }

  ItemMatrix transposed() const {
    ItemMatrix result{columns.transposed(columns.size())};
    const Lists places =
        columns.inverted(columns.size(), [](std::int32_t /*row*/, std::int32_t place) { return place; });
    for (const std::int32_t place : places.entries) result.weights.push_back(weights[place]);
    return result;
  }

  void add_row(std::int32_t row, float factor, std::span<float> scores) const {
    for (std::int64_t i = columns.offsets[row]; i < columns.offsets[row + 1]; ++i)
      scores[columns.entries[i]] += factor * weights[i];
  }
};

/// How often each target came at most `window` steps after each item, where a pair counts as its distance to minus
/// `power`. A row keeps its `most` largest.
inline ItemMatrix transition_counts(const TrainingEvents& training, int window, double power, std::size_t most) {
  constexpr std::int32_t most_ahead = 1000;  // events, which only large baskets reach
  const EventLog& log = *training.log;
  std::vector<float> gains(window + 1);
  for (std::size_t d = 1; d < gains.size(); ++d) gains[d] = static_cast<float>(std::pow(d, -power));

  const Lists events = Lists{{log.offsets.begin(), log.offsets.end()}, log.items}.inverted(
      log.item_count(), [](std::int32_t /*user*/, std::int32_t event) { return event; });
  const IsTarget is_target(log);
  const auto tally = [&](std::int32_t item, const auto& add) {
    for (const std::int32_t event : events[item]) {
      const std::int32_t ahead = std::min(training.end[user_of(log, event)] - event - 1, most_ahead);
      std::size_t distance = 0;
      for (std::int32_t e = event + 1; e <= event + ahead; ++e) {
        distance += log.has_baskets() && log.times[e] == log.times[e - 1] ? 0 : 1;
        if (distance == gains.size()) break;
        if (distance > 0 && is_target(e)) add(log.items[e], gains[distance]);
      }
    }
  };
  return ItemMatrix::summed(log.item_count(), most, tally, [](int, int, float sum) { return sum; });
}

struct RecentItem {
  std::int32_t item;
  int step;      // of the latest event on it
  float weight;  // recency to the power of the step
};

/// A history's distinct items, newest first, as far back as they weigh anything.
inline std::vector<RecentItem> recent_items(const CountQuery& query, double recency, std::size_t catalogue) {
  std::vector<RecentItem> found;
  std::vector<bool> met(catalogue);
  query.from_newest([&](std::int32_t item, int step) {
    if (met[item]) return true;
    met[item] = true;
    const auto weight = static_cast<float>(std::pow(recency, step));
    if (weight < 1e-6F) return false;
    found.push_back({item, step, weight});
    return found.size() < UserItems::most_of_a_user;
  });
  return found;
}

inline const std::vector<double>& recency_grid() {
  static const std::vector<double> grid{0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1};
  return grid;
}

/// For each item a distinct number from -1 to 0, by popularity and then by id. Counts often tie, and ties would count
/// against the model.
inline std::vector<float> tie_breakers(const Catalogue& catalogue) {
  std::vector<int> order(catalogue.counts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int item) { return std::pair(-catalogue.counts[item], catalogue.tie_order[item]); });
  std::vector<float> numbers(order.size());
  for (std::size_t place = 0; place < order.size(); ++place)
    numbers[order[place]] = -static_cast<float>(place + 1) / static_cast<float>(order.size());
  return numbers;
}

/// For scores that are never negative, of which most are 0. Popularity then orders those, and breaks other ties.
inline CountScores with_ties_by_popularity(CountScores scores, const Catalogue& catalogue) {
  return [scores = std::move(scores), priors = tie_breakers(catalogue)](const CountQuery& query, std::span<float> row) {
    scores(query, row);
    CDIB_SIMD
    for (std::size_t i = 0; i < row.size(); ++i)
      row[i] = math::select(row[i] > 0, row[i] * (1 + 1e-4F * priors[i]), priors[i]);
  };
}

}  // namespace cdib::detail
