#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "cdib/core/math.hpp"
#include "cdib/live/best_items.hpp"

namespace cdib::detail::live {

/// One history's scores of a catalogue. It may start from upper bounds, and work out only the scores that an answer
/// depends on; the answers are the same. An item may be struck, which takes it out of them. One thread uses it.
class ItemScores {
 public:
  /// Gives the scores of some items, or for none of them, of all.
  using Rescore = std::function<std::vector<float>(std::span<const std::int32_t> items)>;

  ItemScores() = default;

  /// With `rescore`, the values are only bounds, and they and the scores are far from overflow.
  explicit ItemScores(std::vector<float> values, Rescore rescore = {})
      : values_(std::move(values)), rescore_(std::move(rescore)), is_exact_(rescore_ ? values_.size() : 0) {}

  float operator[](std::int32_t item) const {
    settle({&item, 1});
    return values_[item];
  }

  /// Works these out now, which is quicker than one at a time.
  void settle(std::span<const std::int32_t> items) const {
    if (!rescore_) return;
    std::vector<std::int32_t> open;
    for (const std::int32_t item : items) {
      if (!is_exact_[item] && !is_struck(item)) open.push_back(item);
    }
    if (open.empty()) return;
    if (are_many(open.size())) return settle_all();
    const std::vector<float> exact = rescore_(open);
    for (std::size_t i = 0; i < open.size(); ++i) {
      values_[open[i]] = exact[i];
      is_exact_[open[i]] = true;
    }
  }

  /// The first `wanted` eligible items, by score and then by id.
  template <class Eligible>
  std::vector<std::int32_t> best(const Vocabulary& ids, std::size_t wanted, const Eligible& eligible) const {
    const NetworkOrder order{values_, ids};
    for (std::size_t asked = 3 * wanted / 2 + 12;; asked *= 3) {
      if (rescore_ && are_many(asked)) settle_all();
      const bool by_bounds = rescore_ != nullptr;
      if (!by_bounds) asked = wanted;
      std::vector<std::int32_t> found = best_items(order, asked, eligible);
      float ceiling = std::numeric_limits<float>::max();  // of all the other eligible items
      for (const std::int32_t item : found) ceiling = std::min(ceiling, values_[item]);
      settle(found);
      std::ranges::sort(found, order);
      if (by_bounds && wanted > 0 && found.size() == asked && values_[found[wanted - 1]] <= ceiling) continue;
      found.resize(std::min(wanted, found.size()));
      return found;
    }
  }

  std::vector<std::int32_t> best(const Vocabulary& ids, std::size_t wanted) const {
    return best(ids, wanted, [](std::int32_t /*item*/) { return true; });
  }

  /// How many items precede this one.
  int count_before(std::int32_t item, const Vocabulary& ids) const {
    const float bar = (*this)[item];
    std::vector<std::int32_t> rivals;
    for (std::int32_t i = 0; rescore_ && i < ids.size(); ++i) {
      if (values_[i] >= bar) rivals.push_back(i);
    }
    settle(rivals);
    int higher = 0, equal = 0;
    for (const float score : values_) {
      higher += static_cast<int>(score > bar);
      equal += static_cast<int>(score == bar);
    }
    for (std::int32_t i = 0; equal > 1 && i < ids.size(); ++i)
      higher += values_[i] == bar && ids[i] < ids[item] ? 1 : 0;
    return higher;
  }

  int count_unstruck() const { return static_cast<int>(std::ssize(values_) - std::ranges::count(values_, struck)); }
  bool is_struck(std::int32_t item) const { return values_[item] == struck; }
  void strike(std::int32_t item) { values_[item] = struck; }

  /// By flags for each item, of which either list may be empty.
  void strike_by_lists(std::span<const std::uint8_t> allowed, std::span<const std::uint8_t> denied) {
    float* values = values_.data();
    CDIB_SIMD
    for (std::size_t i = 0; i < allowed.size(); ++i) values[i] = math::select(allowed[i] != 0, values[i], struck);
    CDIB_SIMD
    for (std::size_t i = 0; i < denied.size(); ++i) values[i] = math::select(denied[i] != 0, struck, values[i]);
  }

  void strike_all_but(std::span<const std::int32_t> items) {
    std::vector<float> kept(values_.size(), struck);
    for (const std::int32_t item : items) kept[item] = values_[item];
    values_ = std::move(kept);
  }

  /// Before any other use. NaN becomes the lowest.
  void clamp(float lowest, float highest) {
    if (rescore_) return;
    for (float& x : values_) x = math::select(x > lowest, math::select(x < highest, x, highest), lowest);
  }

 private:
  static constexpr float struck = -std::numeric_limits<float>::infinity();

  /// Then a scan of all items is quicker, as where many tie.
  bool are_many(std::size_t items) const { return items > values_.size() / 16; }

  void settle_all() const {
    const std::vector<float> exact = std::exchange(rescore_, nullptr)({});
    for (std::size_t i = 0; i < exact.size(); ++i) values_[i] = math::select(values_[i] == struck, struck, exact[i]);
  }

  mutable std::vector<float> values_;
  mutable Rescore rescore_;
  mutable std::vector<bool> is_exact_;
};

}  // namespace cdib::detail::live
