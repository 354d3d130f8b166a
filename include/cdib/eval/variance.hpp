#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <vector>

namespace cdib::detail {

inline double mean_of(const std::vector<double>& values) {
  if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

inline double deviation_of(const std::vector<double>& values) {
  if (values.size() < 2) return std::numeric_limits<double>::quiet_NaN();
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

/// The variance of a mean, and its degrees of freedom.
struct Variance {
  double value = 0;
  double freedom = 1;
};

/// One user's cases are alike, so the users are what is sampled.
inline Variance variance_over_users(const std::vector<double>& values, const std::vector<std::int32_t>& users) {
  const double mean = mean_of(values);
  std::vector<double> residuals;
  std::unordered_map<std::int32_t, std::size_t> places;
  for (std::size_t i = 0, place = 0; i < values.size(); ++i) {
    if (i == 0 || users[i] != users[i - 1]) place = places.try_emplace(users[i], places.size()).first->second;
    residuals.resize(places.size());
    residuals[place] += (values[i] - mean) / static_cast<double>(values.size());
  }
  const auto count = static_cast<double>(residuals.size());
  return {count * std::pow(deviation_of(residuals), 2), count - 1};
}

}  // namespace cdib::detail
