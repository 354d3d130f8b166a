#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/data/lists.hpp"
#include "cdib/live/item_scores.hpp"

namespace cdib::detail::live {

/// A limit on the hits that share a value of one column, for one catalogue.
struct Limit {
  struct Column {
    Vocabulary ids;  // of the table's rows
    Lists values;    // of each row
    std::int32_t distinct = 0;
  };

  int most;
  std::shared_ptr<const Column> column;
  Lists values, items;  // of each item of the catalogue, and of each value

  /// `item` is the id's number in the catalogue, or -1.
  std::span<const std::int32_t> values_of(std::int32_t item, std::string_view id) const {
    if (item >= 0) return values[item];
    const auto row = column->ids.find(id);
    return row ? column->values[*row] : std::span<const std::int32_t>();
  }
};

using Limits = std::vector<std::shared_ptr<const Limit>>;

/// Counts one list's hits, best first, against the limits.
class QuotaTally {
 public:
  explicit QuotaTally(const Limits& limits) : limits_(limits) {
    counts_.reserve(limits.size());
    for (const auto& limit : limits) counts_.emplace_back(limit->column->distinct);
  }

  /// Counts a hit, unless one of its values has its share already.
  bool take(std::int32_t item, std::string_view id) {
    for (std::size_t i = 0; i < limits_.size(); ++i) {
      for (const std::int32_t value : limits_[i]->values_of(item, id)) {
        if (counts_[i][value] == limits_[i]->most) return false;
      }
    }
    for (std::size_t i = 0; i < limits_.size(); ++i) {
      for (const std::int32_t value : limits_[i]->values_of(item, id)) {
        if (++counts_[i][value] == limits_[i]->most) barred_.push_back(limits_[i]->items[value]);
      }
    }
    return true;
  }

  /// Calls `use(item, score)` for the best items that it takes, at most `wanted`. It strikes those that it passes.
  template <class Use>
  void take_best(ItemScores& scores, const Vocabulary& ids, std::size_t wanted, const Use& use) {
    while (wanted > 0) {
      for (const auto items : std::exchange(barred_, {})) {
        for (const std::int32_t item : items) scores.strike(item);
      }
      const std::size_t asked = limits_.empty() ? wanted : wanted + 4;
      const std::vector<std::int32_t> best = scores.best(ids, asked);
      for (const std::int32_t item : best) {
        const float score = scores[item];
        scores.strike(item);
        if (!take(item, {})) continue;
        use(item, score);
        if (--wanted == 0) return;
      }
      if (best.size() < asked) return;
    }
  }

 private:
  const Limits& limits_;
  std::vector<std::vector<int>> counts_;               // by limit and value
  std::vector<std::span<const std::int32_t>> barred_;  // the items of the values that have lately filled up
};

}  // namespace cdib::detail::live
