#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <limits>
#include <map>
#include <optional>
#include <ostream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "cdib/backend/operations.hpp"

namespace cdib {

/// Where the targets of some cases stood among all items. Ties and NaN scores count against the model. The metrics are
/// fractions, or NaN without cases.
struct Ranks {
  /// The rank of a target that could not be recommended.
  static constexpr int unranked = detail::ScoringOp::unranked;

  std::vector<int> ranks{};  ///< From 1, in the order of the cases.

  std::int64_t cases() const { return std::ssize(ranks); }
  std::int64_t unreachable() const { return std::count(ranks.begin(), ranks.end(), unranked); }

  double hr(int k) const {
    return mean_gain(k, [](double /*rank*/) { return 1.0; });
  }
  double ndcg(int k) const {
    return mean_gain(k, [](double rank) { return 1 / std::log2(rank + 1); });
  }
  double mrr(int k) const {
    return mean_gain(k, [](double rank) { return 1 / rank; });
  }

 private:
  template <class Gain>
  double mean_gain(int k, const Gain& gain) const {
    if (ranks.empty()) return std::numeric_limits<double>::quiet_NaN();
    double total = 0;
    for (const int rank : ranks) total += rank <= k && rank != unranked ? gain(rank) : 0;
    return total / static_cast<double>(ranks.size());
  }
};

/// The ranks of each basket's distinct targets. The metrics are means over the baskets, or NaN without any.
struct BasketRanks {
  std::vector<Ranks> baskets{};

  std::int64_t cases() const { return std::ssize(baskets); }

  double precision(int k) const {
    return mean([&](const Ranks& basket) { return basket.hr(k) * static_cast<double>(basket.cases()) / k; });
  }
  double recall(int k) const {
    return mean([&](const Ranks& basket) { return basket.hr(k); });
  }
  double ndcg(int k) const {
    return mean([&](const Ranks& basket) {
      double ideal = 0;
      for (int rank = 1; rank <= std::min<std::int64_t>(k, basket.cases()); ++rank) ideal += 1 / std::log2(rank + 1);
      return basket.ndcg(k) * static_cast<double>(basket.cases()) / ideal;
    });
  }

 private:
  template <class Metric>
  double mean(const Metric& metric) const {
    if (baskets.empty()) return std::numeric_limits<double>::quiet_NaN();
    double total = 0;
    for (const Ranks& basket : baskets) total += metric(basket);
    return total / static_cast<double>(baskets.size());
  }
};

/// The ranks of the warm cases, with those of the cold ones apart.
struct Metrics : Ranks {
  /// Without a live ranker, a new target is unranked, and a known one with no history is ranked by popularity.
  Ranks cold{};
  std::string protocol{};
  double seconds = 0;
  bool with_trends = false;

  // These are over warm and cold cases alike.
  BasketRanks baskets{};                   ///< Where the log has baskets.
  BasketRanks returning_baskets{};         ///< Without each user's first.
  std::map<std::string, Ranks> by_type{};  ///< Where it has types.
  /// Where a tenth of the cases have the time of their user's event before, the others: row order can't give them away.
  std::optional<Ranks> untied{};

  /// Warm and cold together: the same cases for any model, whatever items it knows.
  Ranks all() const {
    Ranks both{ranks};
    both.ranks.insert(both.ranks.end(), cold.ranks.begin(), cold.ranks.end());
    return both;
  }
};

inline std::ostream& operator<<(std::ostream& out, const Metrics& metrics) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(4);
  const auto line = [&](const Ranks& part, const char* kind) {
    text << "HR@10 " << part.hr(10) << "  NDCG@10 " << part.ndcg(10) << "  MRR@10 " << part.mrr(10) << "  on "
         << part.cases() << kind;
  };
  line(metrics, " cases\n");
  if (metrics.cold.cases() > 0) line(metrics.cold, " cold cases\n");
  if (const BasketRanks& baskets = metrics.baskets; baskets.cases() > 0) {
    text << "P@10 " << baskets.precision(10) << "  R@10 " << baskets.recall(10) << "  NDCG@10 " << baskets.ndcg(10)
         << "  on " << baskets.cases() << " baskets\n";
  }
  return out << text.str() << metrics.protocol << '\n';
}

}  // namespace cdib
