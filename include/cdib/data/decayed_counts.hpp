#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "cdib/core/math.hpp"
#include "cdib/data/time_unit.hpp"

namespace cdib::detail {

/// How many events each item has had, where an event counts half as much after each half-life. Counts are kept as of
/// one past moment, so that time passes without touching them.
class DecayedCounts {
 public:
  DecayedCounts(double half_life_in_days, TimeUnit unit) : half_life_(half_life_in_days * ticks_per_day(unit)) {}

  /// The latest time that it has been told.
  std::optional<std::int64_t> now() const { return now_; }

  void advance_to(std::int64_t time) {
    if (!now_) origin_ = time;
    now_ = std::max(now_.value_or(time), time);
    if (halvings_until(*now_) < 64) return;
    const double factor = fade();
    for (double& count : at_origin_) count *= factor;
    origin_ = *now_;
  }

  /// Events may come in any order.
  void add(std::int32_t item, std::int64_t time, double count = 1) {
    advance_to(time);
    if (item >= std::ssize(at_origin_)) at_origin_.resize(item + 1);
    at_origin_[item] += count * std::exp2(halvings_until(time));
  }

  void add_each(std::span<const float> counts, std::int64_t time) {
    for (std::int32_t item = 0; item < std::ssize(counts); ++item) add(item, time, counts[item]);
  }

  /// Writes the present count of `item_at(i)` for each i. An item without events, or -1, has 0.
  template <class Number, class ItemAt = std::identity>
  void read(std::span<Number> counts, const ItemAt& item_at = {}) const {
    const double factor = fade();
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const auto item = static_cast<std::size_t>(item_at(i));
      counts[i] = item < at_origin_.size() ? static_cast<Number>(at_origin_[item] * factor) : 0;
    }
  }

 private:
  double halvings_until(std::int64_t time) const {
    return static_cast<double>(static_cast<long double>(time) - origin_) / half_life_;
  }
  double fade() const { return std::exp2(-halvings_until(now_.value_or(origin_))); }

  double half_life_;
  std::int64_t origin_ = 0;
  std::optional<std::int64_t> now_;
  std::vector<double> at_origin_;
};

/// Turns recent counts into what each item's score gains:  weight log((recent + 0.2) / (training count + 1)).
inline void to_trend_terms(std::span<float> recent, std::span<const std::int64_t> training_counts, double weight) {
  const auto factor = static_cast<float>(weight);
  CDIB_SIMD
  for (std::size_t i = 0; i < recent.size(); ++i)
    recent[i] = factor * math::log((recent[i] + 0.2F) / (static_cast<float>(static_cast<int>(training_counts[i])) + 1));
}

}  // namespace cdib::detail
