#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cdib/data/decayed_counts.hpp"

namespace cdib::detail {

struct PairedItem {
  std::int32_t item;
  float amount;
};

/// Decayed counts of which items have lately been near which in users' histories. Its constants were chosen on
/// validation cases, and docs/trends.md has the formula.
class RecentPairs {
 public:
  static constexpr std::size_t reach = 4;  // how many of a history's last items count
  static constexpr std::size_t most_partners = 128;
  static constexpr double memory = 4;  // in half-lives of events, since pairs are rarer

  struct Row {
    std::int64_t time = 0;  // as of which the amounts stand
    std::vector<PairedItem> partners{};
  };

  RecentPairs(double half_life_in_days, TimeUnit unit) : half_life_(memory * half_life_in_days * ticks_per_day(unit)) {}

  std::vector<Row> rows;  // by item

  /// `item` has followed the history `before`. Events may come in any order.
  void add(std::span<const std::int32_t> before, std::int32_t item, std::int64_t time) {
    for_each_recent(before, [&](std::int32_t earlier, float weight) {
      count(earlier, {item, weight}, time);
      count(item, {earlier, weight / 2}, time);
    });
  }

  /// Each partner of a history's last items once, with its share of their pairs. The history may have -1 for an item
  /// without any. Partners are given as `renumber(item)`, and left out where that is -1.
  template <class Renumber>
  std::vector<PairedItem> shares_after(std::span<const std::int32_t> history, std::int64_t now,
                                       const Renumber& renumber) const {
    constexpr float doubt = 5;  // so that a single pair doesn't get the whole share
    std::vector<PairedItem> all;
    for_each_recent(history, [&](std::int32_t item, float weight) {
      if (static_cast<std::size_t>(item) >= rows.size() || rows[item].partners.empty()) return;
      const float left = fade(rows[item].time, now);
      float total = doubt;
      const std::size_t first = all.size();
      for (const PairedItem partner : rows[item].partners) {
        if (const std::int32_t number = renumber(partner.item); number >= 0)
          total += all.emplace_back(PairedItem{number, left * partner.amount}).amount;
      }
      for (PairedItem& share : std::span(all).subspan(first)) share.amount *= weight / total;
    });
    std::stable_sort(all.begin(), all.end(), [](PairedItem a, PairedItem b) { return a.item < b.item; });
    std::vector<PairedItem> shares;
    for (const PairedItem one : all) {
      if (shares.empty() || shares.back().item != one.item) shares.push_back({one.item, 0});
      shares.back().amount += one.amount;
    }
    return shares;
  }

 private:
  template <class Visit>
  static void for_each_recent(std::span<const std::int32_t> history, const Visit& visit) {
    float weight = 1;
    for (std::size_t back = 1; back <= std::min(reach, history.size()); ++back, weight /= 2)
      visit(history[history.size() - back], weight);
  }

  float fade(std::int64_t from, std::int64_t to) const {
    return static_cast<float>(std::exp2(static_cast<double>(static_cast<long double>(from) - to) / half_life_));
  }

  /// In a full row, a newcomer takes the place of the faintest partner.
  void count(std::int32_t item, PairedItem met, std::int64_t time) {
    if (item >= std::ssize(rows)) rows.resize(item + 1);
    auto& [as_of, partners] = rows[item];
    if (partners.empty()) as_of = time;
    if (time > as_of) {
      const float left = fade(as_of, time);
      for (PairedItem& partner : partners) partner.amount *= left;
      as_of = time;
    }
    met.amount *= fade(time, as_of);
    if (const auto known = std::ranges::find(partners, met.item, &PairedItem::item); known != partners.end()) {
      known->amount += met.amount;
    } else if (partners.size() < most_partners) {
      partners.push_back(met);
    } else {
      *std::ranges::min_element(partners, {}, &PairedItem::amount) = met;
    }
  }

  double half_life_;
};

}  // namespace cdib::detail
