#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cdib/live/item_counts.hpp"

namespace cdib::detail::live {

struct Partner {
  std::int32_t item;
  float amount;
};

/// What counts as a pair, and for how long. The constants were chosen on validation cases.
struct PairKind {
  double memory;  // their half-life, relative to that of single events
  std::size_t most_partners;
  std::size_t reach;              // how many of a history's last items pair with an event
  std::array<float, 10> weights;  // of those, from the last one back
  std::size_t query_reach;        // how many of them a request reads
  float query_decay;              // and how much less each weighs than the next
};

inline constexpr PairKind recent_pairs{4, 128, 4, {1, 0.5F, 0.25F, 0.125F}, 4, 0.5F};
inline constexpr PairKind lasting_pairs{
    256, 64, 10, {1, 0.62F, 0.46F, 0.38F, 0.32F, 0.29F, 0.26F, 0.23F, 0.21F, 0.2F}, 10, 0.75F};

/// Decayed co-occurrence counts: which items have been near which in users' histories.
class PairCounts {
 public:
  static constexpr float smoothing = 5;  // added to an item's total, so that a single pair doesn't get the whole share

  struct Row {
    std::int64_t time = 0;  // as of which the amounts stand
    std::vector<Partner> partners{};
  };

  /// The half-life is that of single events, in ticks.
  PairCounts(const PairKind& pair_kind, double half_life) : kind(pair_kind), half_life_(kind.memory * half_life) {}

  PairKind kind;
  std::vector<Row> rows;  // by item; the last items may have none

  /// `item` has followed the history `before`. The reverse pair counts half. Events may come in any order.
  void add(std::span<const std::int32_t> before, std::int32_t item, std::int64_t time) {
    for (std::size_t back = 0; back < std::min(kind.reach, before.size()); ++back) {
      const std::int32_t earlier = before[before.size() - 1 - back];
      count(earlier, {item, kind.weights[back]}, time);
      count(item, {earlier, kind.weights[back] / 2}, time);
    }
  }

  /// Calls `visit(back, weight, partners, decay)` for those of a history's last items that have partners, from the last
  /// one back. A partner's present count is its amount times the decay. The history may have -1 for an unknown item.
  template <class Visit>
  void for_each_row(std::span<const std::int32_t> history, std::int64_t now, const Visit& visit) const {
    float weight = 1;
    for (std::size_t back = 0; back < std::min(kind.query_reach, history.size()); ++back, weight *= kind.query_decay) {
      const auto item = static_cast<std::size_t>(history[history.size() - 1 - back]);
      if (item < rows.size() && !rows[item].partners.empty())
        visit(back, weight, std::span(rows[item].partners), decay(rows[item].time, now));
    }
  }

  /// Each partner of a history's last items once, with its share of their pairs. Partners are given as
  /// `renumber(item)`, and left out where that is -1.
  template <class Renumber>
  std::vector<Partner> shares_after(std::span<const std::int32_t> history, std::int64_t now,
                                    const Renumber& renumber) const {
    std::vector<Partner> all;
    for_each_row(history, now, [&](std::size_t /*back*/, float weight, std::span<const Partner> partners, float left) {
      float total = smoothing;
      const std::size_t first = all.size();
      for (const Partner partner : partners) {
        if (const std::int32_t number = renumber(partner.item); number >= 0)
          total += all.emplace_back(Partner{number, left * partner.amount}).amount;
      }
      for (Partner& share : std::span(all).subspan(first)) share.amount *= weight / total;
    });
    std::stable_sort(all.begin(), all.end(), [](Partner a, Partner b) { return a.item < b.item; });
    std::vector<Partner> shares;
    for (const Partner one : all) {
      if (shares.empty() || shares.back().item != one.item) shares.push_back({one.item, 0});
      shares.back().amount += one.amount;
    }
    return shares;
  }

  /// With each item's number replaced by `numbers[item]`, and without those where that is -1.
  PairCounts renumbered(std::span<const std::int32_t> numbers) const {
    PairCounts kept(kind, half_life_ / kind.memory);
    for (std::size_t item = 0; item < rows.size(); ++item) {
      if (numbers[item] < 0) continue;
      Row& row = kept.rows.emplace_back(Row{rows[item].time});
      for (const Partner partner : rows[item].partners) {
        if (numbers[partner.item] >= 0) row.partners.push_back({numbers[partner.item], partner.amount});
      }
    }
    return kept;
  }

 private:
  float decay(std::int64_t from, std::int64_t to) const {
    return from == to ? 1 : static_cast<float>(std::exp2(ticks_between(to, from) / half_life_));
  }

  /// In a full row, a newcomer takes the place of the faintest partner.
  void count(std::int32_t item, Partner met, std::int64_t time) {
    if (item >= std::ssize(rows)) rows.resize(item + 1);
    auto& [as_of, partners] = rows[item];
    if (partners.empty()) as_of = time;
    if (time > as_of) {
      const float left = decay(as_of, time);
      for (Partner& partner : partners) partner.amount *= left;
      as_of = time;
    }
    met.amount *= decay(time, as_of);
    if (const auto known = std::ranges::find(partners, met.item, &Partner::item); known != partners.end()) {
      known->amount += met.amount;
    } else if (partners.size() < kind.most_partners) {
      partners.push_back(met);
    } else {
      *std::ranges::min_element(partners, {}, &Partner::amount) = met;
    }
  }

  double half_life_;
};

}  // namespace cdib::detail::live
