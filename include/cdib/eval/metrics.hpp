#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <limits>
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

/// The ranks of the warm cases, with those of the cold ones apart.
struct Metrics : Ranks {
  /// Without a live ranker, a new target is unranked, and a known one with no history is ranked by popularity.
  Ranks cold{};
  std::string protocol{};
  double seconds = 0;
  bool with_trends = false;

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
  return out << text.str() << metrics.protocol << '\n';
}

}  // namespace cdib
