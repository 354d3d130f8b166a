#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "cdib/core/math.hpp"

namespace cdib::detail::live {

/// Without overflow, for any two times.
inline double ticks_between(std::int64_t from, std::int64_t to) {
  const auto gap = static_cast<double>(static_cast<std::uint64_t>(std::max(from, to)) -
                                       static_cast<std::uint64_t>(std::min(from, to)));
  return to >= from ? gap : -gap;
}

/// Each item's events, decayed exponentially on several time scales, and the items that lead on each.
class ItemCounts {
 public:
  static constexpr int scales = 4;
  static constexpr std::array<double, scales> half_lives{1.0 / 256, 1.0 / 16, 1, 16};  // relative to the given one
  static constexpr int main_scale = 2, slowest_scale = scales - 1;

  struct Item {
    std::array<double, scales> counts{};  // as of `last`
    std::int64_t first = 0, last = 0;     // the times of its events
  };

  /// Decay scales all counts alike, so only an event changes the order of their levels.
  struct Leader {
    double level;  // log2 of the count at time 0
    std::int32_t item;

    bool operator<(const Leader& other) const { return level != other.level ? level > other.level : item < other.item; }
  };

  /// The half-life is in ticks.
  ItemCounts(double half_life, std::vector<Item> items, const Item& total) : items_(std::move(items)), total_(total) {
    for (int s = 0; s < scales; ++s) {
      rates_[s] = 1 / (half_life * half_lives[s]);
      leaders_[s] = top_of_all(s, most_leaders, [](std::int32_t /*item*/) { return true; });
    }
  }

  const std::vector<Item>& items() const { return items_; }
  const Item& total() const { return total_; }

  /// Gives a new item the next number, without an event.
  void introduce(std::int64_t time) {
    if (items_.empty()) total_ = {{}, time, time};
    items_.push_back({{}, time, time});
  }

  /// Events may come in any order. The slowest scale is that of the targets: another event only makes its item known.
  void add(std::int32_t item, std::int64_t time, bool is_target = true) {
    add_to(items_[item], time, is_target);
    add_to(total_, time, is_target);
    for (int s = 0; s < scales; ++s) promote(leaders_[s], leader(item, s));
  }

  bool has_events(std::int32_t item) const { return items_[item].counts[slowest_scale] > 0; }

  /// What is left at `now` of the item's counts as of its last event.
  double decay(const Item& item, int scale, std::int64_t now) const {
    return std::exp2(-rates_[scale] * ticks_between(item.last, now));
  }

  double count(const Item& item, int scale, std::int64_t now) const {
    return item.counts[scale] * decay(item, scale, now);
  }

  /// On every scale, in single precision, which is faster.
  std::array<float, scales> counts(const Item& item, std::int64_t now) const {
    const double elapsed = std::numbers::ln2 * ticks_between(item.last, now);
    std::array<float, scales> found{};
    CDIB_SIMD
    for (int s = 0; s < scales; ++s)
      found[s] = static_cast<float>(item.counts[s]) * math::exp(static_cast<float>(-rates_[s] * elapsed));
    return found;
  }

  /// The eligible items with the highest counts, best first. It reads all items only if too few leaders are eligible.
  template <class Eligible>
  std::vector<Leader> top(int scale, std::size_t wanted, const Eligible& eligible) const {
    std::vector<Leader> found;
    found.reserve(wanted);
    for (const Leader& one : leaders_[scale]) {
      if (found.size() == wanted) break;
      if (eligible(one.item)) found.push_back(one);
    }
    const bool may_be_more = found.size() < wanted && leaders_[scale].size() == most_leaders;
    return may_be_more ? top_of_all(scale, wanted, eligible) : found;
  }

  /// The same among some items that have events.
  std::vector<Leader> top_among(int scale, std::size_t wanted, std::span<const std::int32_t> some) const {
    if (wanted == 0) return {};
    std::vector<Leader> all;
    all.reserve(some.size());
    for (const std::int32_t item : some) all.push_back(leader(item, scale));
    const auto end = all.begin() + static_cast<std::ptrdiff_t>(std::min(wanted, all.size()));
    std::partial_sort(all.begin(), end, all.end());
    return {all.begin(), end};
  }

 private:
  static constexpr std::size_t most_leaders = 256;

  Leader leader(std::int32_t item, int scale) const {
    return {std::log2(items_[item].counts[scale]) + rates_[scale] * static_cast<double>(items_[item].last), item};
  }

  template <class Eligible>
  std::vector<Leader> top_of_all(int scale, std::size_t wanted, const Eligible& eligible) const {
    std::vector<std::int32_t> all;
    for (std::int32_t item = 0; item < std::ssize(items_); ++item) {
      if (has_events(item) && eligible(item)) all.push_back(item);
    }
    return top_among(scale, wanted, all);
  }

  void add_to(Item& item, std::int64_t time, bool is_target) const {
    const double ahead = ticks_between(item.last, time);
    for (int s = 0; s < scales; ++s) {
      const double left = std::exp2(-rates_[s] * std::abs(ahead));
      const double amount = is_target || s != slowest_scale ? 1 : 1e-3;
      item.counts[s] = ahead > 0 ? item.counts[s] * left + amount : item.counts[s] + amount * left;
    }
    item.first = std::min(item.first, time);
    item.last = std::max(item.last, time);
  }

  static void promote(std::vector<Leader>& leaders, Leader risen) {
    if (leaders.size() == most_leaders && leaders.back() < risen) return;
    const auto old = std::ranges::find(leaders, risen.item, &Leader::item);
    if (old != leaders.end()) leaders.erase(old);
    leaders.insert(std::lower_bound(leaders.begin(), leaders.end(), risen), risen);
    if (leaders.size() > most_leaders) leaders.pop_back();
  }

  std::array<double, scales> rates_{};  // halvings in a tick
  std::vector<Item> items_;
  Item total_;
  std::array<std::vector<Leader>, scales> leaders_;
};

}  // namespace cdib::detail::live
