#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/data/time_unit.hpp"
#include "cdib/data/vocabulary.hpp"
#include "cdib/live/item_counts.hpp"
#include "cdib/live/network.hpp"
#include "cdib/live/pair_counts.hpp"

namespace cdib::detail::live {

/// All that is counted of a stream of events, by raw id, in bounded memory. An id's number here is its slot.
struct EventCounts {
  static constexpr std::int32_t usual_capacity = 1 << 17, first_sweep = 1024;
  static constexpr std::size_t witnesses = 3;  // events in a row that confirm a jump in time

  /// An event beyond the horizon, which no others have confirmed yet.
  struct Outlier {
    std::int32_t slot;
    std::int64_t time;
  };

  EventCounts(double half_life_in_days, TimeUnit time_unit)
      : half_life(half_life_in_days),
        unit(time_unit),
        items(half_life_in_ticks(), {}, {}),
        pairs{PairCounts(recent_pairs, half_life_in_ticks()), PairCounts(lasting_pairs, half_life_in_ticks())} {}

  double half_life;  // in days
  TimeUnit unit;
  double horizon = 365;  // in days: one event can't move the present further
  std::int32_t capacity = usual_capacity;
  std::int32_t next_sweep = first_sweep;  // the number of ids at which faded ones are forgotten
  std::optional<std::int64_t> now{};
  std::vector<Outlier> outliers{};
  Vocabulary other_types{};  // which are not predicted, and so stay out of the slowest counts and the lasting pairs
  Vocabulary ids{};
  ItemCounts items;
  std::array<PairCounts, 2> pairs;  // recent, and lasting

  double half_life_in_ticks() const { return half_life * ticks_per_day(unit); }

  std::int32_t slot_of(std::string_view id) const { return ids.find(id).value_or(-1); }

  /// The slot of an id that has had an event, or -1. Others have only been in histories.
  std::int32_t counted_slot_of(std::string_view id) const {
    const std::int32_t slot = slot_of(id);
    return slot >= 0 && items.has_events(slot) ? slot : -1;
  }

  /// The same for each of some ids, without those that have none.
  std::vector<std::int32_t> counted_slots_of(const Vocabulary& some) const {
    std::vector<std::string_view> views(some.size());
    for (std::int32_t i = 0; i < some.size(); ++i) views[i] = some[i];
    std::vector<std::int32_t> slots = ids.find_all(views);
    std::erase_if(slots, [&](std::int32_t slot) { return slot < 0 || !items.has_events(slot); });
    return slots;
  }

  double count(std::int32_t slot) const {
    return slot < 0 ? 0 : items.count(items.items()[slot], ItemCounts::main_scale, now.value_or(0));
  }

  bool has_room_for(std::int32_t catalogue) const { return capacity / 2 >= std::min(catalogue, 1 << 28); }
  void make_room_for(std::int32_t catalogue) {
    if (!has_room_for(catalogue)) capacity = 2 * std::min(catalogue, 1 << 28);
  }

  /// Starts from counts on the main scale alone, as of `time`. The other scales get what a steady rate would give.
  void start_from(Vocabulary known, std::span<const float> counts, std::int64_t time) {
    std::vector<ItemCounts::Item> all(counts.size(), {{}, time, time});
    ItemCounts::Item total{{}, time, time};
    for (std::size_t slot = 0; slot < counts.size(); ++slot) {
      for (int s = 0; s < ItemCounts::scales; ++s)
        total.counts[s] += all[slot].counts[s] = counts[slot] * ItemCounts::half_lives[s];
    }
    ids = std::move(known);
    items = ItemCounts(half_life_in_ticks(), std::move(all), total);
    if (ids.size() > 0) now = time;
    make_room_for(ids.size());
    plan_sweep();
  }

  void advance_to(std::int64_t time) {
    now = std::max(now.value_or(time), time);
    if (std::ranges::any_of(outliers, [&](Outlier one) { return one.time <= time; })) count_outliers_again();
  }

  /// When an event of this time counts. A wrong date far ahead would fade every count, so it counts at the present.
  std::int64_t trusted(std::int64_t time) const {
    const auto is_near = [&](std::int64_t present) {
      return ticks_between(present, time) <= horizon * ticks_per_day(unit);
    };
    if (!now || is_near(*now)) return time;
    if (outliers.size() + 1 < witnesses) return *now;
    const std::int64_t confirmed = std::ranges::min(outliers, {}, &Outlier::time).time;
    return is_near(confirmed) ? time : confirmed;
  }

  /// Each item also pairs with those before it in the basket. All of them are one witness to their time.
  [[gnu::noinline]] void add(const Basket& basket) {
    const std::int64_t time = trusted(basket.time);
    advance_to(time);

    std::array<std::int32_t, lasting_pairs.reach> before{};
    std::size_t reach = 0;
    const auto remember = [&](std::int32_t slot) {
      std::shift_left(before.begin(), before.end(), 1);
      before.back() = slot;
      reach = std::min(reach + 1, before.size());
    };
    const std::span<const std::string_view> earlier = basket.history.items;
    for (const std::string_view id : earlier.last(std::min(earlier.size(), before.size())))
      remember(introduce(id, time));
    for (std::size_t i = 0; i < basket.items.size(); ++i) {
      const std::int32_t slot = introduce(basket.items[i], time);
      const bool is_target = basket.types.empty() || !other_types.find(basket.types[i]);
      items.add(slot, time, is_target);
      pairs[0].add(std::span(before).last(reach), slot, time);
      if (is_target) pairs[1].add(std::span(before).last(reach), slot, time);
      remember(slot);
    }
    time != basket.time ? outliers.push_back({before.back(), basket.time}) : outliers.clear();
  }

  bool needs_sweep() const { return ids.size() >= next_sweep; }

  /// A copy without the faded ids, and without the faintest where it is nearly full. The others keep their order.
  EventCounts swept() const {
    const std::vector<std::int32_t> slots = slots_after_sweep();
    EventCounts kept(half_life, unit);
    kept.horizon = horizon;
    kept.capacity = capacity;
    kept.now = now;
    kept.other_types = other_types;
    std::vector<ItemCounts::Item> kept_items;
    for (std::int32_t slot = 0; slot < ids.size(); ++slot) {
      if (slots[slot] < 0) continue;
      kept.ids.add(ids[slot]);
      kept_items.push_back(items.items()[slot]);
    }
    kept.items = ItemCounts(half_life_in_ticks(), std::move(kept_items), items.total());
    kept.pairs = {pairs[0].renumbered(slots), pairs[1].renumbered(slots)};
    for (const Outlier one : outliers) {
      if (slots[one.slot] >= 0) kept.outliers.push_back({slots[one.slot], one.time});
    }
    kept.plan_sweep();
    return kept;
  }

 private:
  std::int32_t introduce(std::string_view id, std::int64_t time) {
    const std::int32_t known = ids.size(), slot = ids.add(id);
    if (slot == known) items.introduce(time);
    return slot;
  }

  /// Time did jump, and so what they counted at the old present has faded.
  void count_outliers_again() {
    for (const Outlier one : std::exchange(outliers, {})) items.add(one.slot, std::min(one.time, *now));
  }

  void plan_sweep() { next_sweep = std::clamp(2 * std::min(ids.size(), capacity), first_sweep, capacity); }

  std::vector<std::int32_t> slots_after_sweep() const {
    constexpr double faded = 1.0 / 128;
    std::vector<std::pair<double, std::int32_t>> strengths;
    for (std::int32_t slot = 0; slot < ids.size(); ++slot) {
      // One more, so that an id that has only been in histories stays for a while too.
      const ItemCounts::Item& item = items.items()[slot];
      const double strength =
          (item.counts[ItemCounts::slowest_scale] + 1) * items.decay(item, ItemCounts::slowest_scale, now.value_or(0));
      if (strength >= faded) strengths.emplace_back(-strength, -slot);  // among equals, the newest stay
    }
    const auto end = strengths.begin() + std::min<std::ptrdiff_t>(std::ssize(strengths), capacity / 4 * 3);
    std::nth_element(strengths.begin(), end, strengths.end());
    std::vector<std::int32_t> slots(ids.size(), -1);
    for (auto one = strengths.begin(); one != end; ++one) slots[-one->second] = 0;
    for (std::int32_t next = 0; std::int32_t & slot : slots) slot = slot < 0 ? -1 : next++;
    return slots;
  }
};

}  // namespace cdib::detail::live
