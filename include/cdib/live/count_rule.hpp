#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cdib/data/time_unit.hpp"
#include "cdib/live/item_counts.hpp"

namespace cdib::detail::live {

/// A fixed order in place of the ranker's: the user's own items, if they count, and then the most popular lately.
struct CountRule {
  std::optional<double> own_half_life{};  // in days

  /// Each distinct item, with log2 of its decayed count as of the history's last event. An item counts once at a time.
  /// Without times nothing fades.
  template <class Item>
  std::vector<std::pair<Item, double>> own_levels(std::span<const Item> items, std::span<const std::int64_t> times,
                                                  TimeUnit unit) const {
    if (!own_half_life) return {};
    const bool timed = !times.empty() && unit != TimeUnit::order;
    std::vector<std::pair<Item, std::int64_t>> events;
    for (std::size_t i = 0; i < items.size(); ++i)
      events.emplace_back(items[i], timed ? times[i] : static_cast<std::int64_t>(i));
    std::ranges::sort(events);
    events.erase(std::unique(events.begin(), events.end()), events.end());

    const double rate = timed ? 1 / (*own_half_life * ticks_per_day(unit)) : 0;
    std::vector<std::pair<Item, double>> levels;
    double count = 0;
    for (std::size_t i = 0; i < events.size(); ++i) {
      const auto& [item, time] = events[i];
      count = 1 + (count > 0 ? count * std::exp2(-rate * ticks_between(events[i - 1].second, time)) : 0);
      if (i + 1 < events.size() && events[i + 1].first == item) continue;
      levels.emplace_back(item, std::log2(count) - (timed ? rate * ticks_between(time, times.back()) : 0));
      count = 0;
    }
    return levels;
  }
};

}  // namespace cdib::detail::live
