#pragma once

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "cdib/eval/variance.hpp"

namespace cdib::detail::comparing {

inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

/// Pearson's.
inline double correlation_of(const std::vector<double>& x, const std::vector<double>& y) {
  const double mean_x = mean_of(x), mean_y = mean_of(y);
  double products = 0;
  for (std::size_t i = 0; i < x.size(); ++i) products += (x[i] - mean_x) * (y[i] - mean_y);
  return products / (static_cast<double>(x.size() - 1) * deviation_of(x) * deviation_of(y));
}

/// A model's metric on some cases.
struct Gains {
  std::vector<std::int32_t> users{};  // of each case
  std::vector<double> of_cases{};     // means over the seeds
  std::vector<double> of_seeds{};     // means over the cases
};

inline Variance variance_over_seeds(const Gains& gains) {
  const auto count = static_cast<double>(gains.of_seeds.size());
  return count < 2 ? Variance{} : Variance{std::pow(deviation_of(gains.of_seeds), 2) / count, count - 1};
}

/// What other users and other seeds would change.
inline double standard_error(const Gains& gains) {
  return std::sqrt(variance_over_users(gains.of_cases, gains.users).value + variance_over_seeds(gains).value);
}

struct PairedTest {
  double difference = unknown;
  double margin = unknown;  // half of the 95% interval
  double p = unknown;       // two-sided
  double error = unknown;   // the standard error of the difference
};

/// A t-test paired by user, to which each model's variance over its seeds is added, with Satterthwaite's degrees of
/// freedom. With one seed and one case a user it is the plain paired t-test.
inline PairedTest paired_test(const Gains& model, const Gains& other) {
  std::vector<double> differences = model.of_cases;
  for (std::size_t i = 0; i < differences.size(); ++i) differences[i] -= other.of_cases[i];
  const double difference = mean_of(differences);
  double variance = 0, spread = 0;
  for (const Variance& part :
       {variance_over_users(differences, model.users), variance_over_seeds(model), variance_over_seeds(other)}) {
    variance += part.value;
    spread += part.value * part.value / part.freedom;
  }
  if (std::isnan(variance)) return {difference};
  if (spread == 0) return {difference, 0, difference == 0 ? 1.0 : 0.0, 0};
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const boost::math::students_t_distribution<double, InDoubles> t(variance * variance / spread);
  const double error = std::sqrt(variance);
  return {difference, quantile(t, 0.975) * error, 2 * cdf(t, -std::abs(difference) / error), error};
}

/// Holm's correction for the number of tests. Those without a p-value don't count.
inline std::vector<double> holm_corrected(std::vector<double> p) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < p.size(); ++i) {
    if (!std::isnan(p[i])) order.push_back(i);
  }
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return p[a] < p[b]; });
  double highest = 0;
  for (std::size_t i = 0; i < order.size(); ++i) {
    highest = std::max(highest, std::min(1.0, static_cast<double>(order.size() - i) * p[order[i]]));
    p[order[i]] = highest;
  }
  return p;
}

}  // namespace cdib::detail::comparing
