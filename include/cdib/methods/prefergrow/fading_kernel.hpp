#pragma once

#include <cmath>
#include <cstddef>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"

namespace cdib {

/// PreferGrow's mathematics for one target, on the host and in double precision, at any rank. The states fall into
/// clusters, each with probabilities pi that sum to 1, and a state is redrawn within its cluster:
///   E[i, j] = pi_i [same cluster],   P(a) = a I + (1 - a) E
/// Nothing relates two clusters' scores, so the head ranks with a single one. No call costs more than O(states).
class FadingKernel {
 public:
  /// Without `clusters`, one for each state, the rank is 1.
  explicit FadingKernel(std::vector<double> shares, std::vector<int> clusters = {})
      : shares_(std::move(shares)), clusters_(std::move(clusters)) {
    if (clusters_.empty()) clusters_.resize(shares_.size());
    require_one_each(clusters_.size(), "clusters");
    std::map<int, double> sums;
    for (int y = 0; y < states(); ++y) {
      if (!(shares_[y] >= 0)) throw InputError(detail::concat("the share of state ", y, " is ", shares_[y]));
      sums[clusters_[y]] += shares_[y];
    }
    for (const auto& [cluster, sum] : sums) {
      if (std::abs(sum - 1) > 1e-6)
        throw InputError(detail::concat("the shares of cluster ", cluster, " sum to ", sum, ", not 1"));
    }
  }

  int states() const { return static_cast<int>(shares_.size()); }

  /// P(a)[to, from], where a is the probability of being kept.
  double transition(double a, int to, int from) const {
    return (to == from ? a : 0) + (together(to, from) ? (1 - a) * shares_[to] : 0);
  }

  /// What `clean` becomes, for a `uniform` draw from [0, 1).
  int faded(double a, int clean, double uniform) const {
    for (int y = 0; y < states(); ++y) {
      if ((uniform -= transition(a, y, clean)) < 0) return y;
    }
    return clean;
  }

  struct Loss {
    double value = 0;
    std::vector<double> gradient{};
  };

  /// The score entropy at a rate of 1, where `clean` has become x.
  Loss score_entropy(double a, int clean, int x, std::span<const double> scores) const {
    require_one_each(scores.size(), "scores");
    if (!(transition(a, x, clean) > 0)) throw InputError(detail::concat("state ", clean, " can't fade to ", x));
    Loss loss{0, std::vector<double>(scores.size())};
    for (int y = 0; y < states(); ++y) {
      if (y == x || !together(y, x)) continue;
      const double wanted = transition(a, y, clean) / transition(a, x, clean), given = std::exp(scores[y]);
      loss.value += shares_[x] * (given + (wanted > 0 ? wanted * (std::log(wanted) - 1 - scores[y]) : 0));
      loss.gradient[y] = shares_[x] * (given - wanted);
    }
    return loss;
  }

  /// g = a P(a)^-1 r within x's cluster, for the ratios r_y = p(y) / p(x).
  std::vector<double> grown(double a, int x, std::span<const double> ratios) const {
    require_one_each(ratios.size(), "ratios");
    double sum = 0;
    for (int y = 0; y < states(); ++y) sum += together(y, x) ? ratios[y] : 0;
    std::vector<double> g(ratios.size());
    for (int y = 0; y < states(); ++y) g[y] = together(y, x) ? ratios[y] - (1 - a) * shares_[y] * sum : 0;
    return g;
  }

  /// The probability q of each state to have come before x. Ratios that aren't exact can make some negative.
  std::vector<double> step_back(double a, int x, std::span<const double> ratios) const {
    std::vector<double> q = grown(a, x, ratios);
    for (int y = 0; y < states(); ++y) q[y] *= transition(a, x, y) / a;
    return q;
  }

 private:
  bool together(int i, int j) const {
    for (const int state : {i, j}) {
      if (state < 0 || state >= states())
        throw InputError(detail::concat("there is no state ", state, " among ", states()));
    }
    return clusters_[i] == clusters_[j];
  }

  void require_one_each(std::size_t count, const char* what) const {
    if (count != shares_.size())
      throw InputError(detail::concat("got ", count, ' ', what, " for ", states(), " states"));
  }

  std::vector<double> shares_;
  std::vector<int> clusters_;
};

}  // namespace cdib
