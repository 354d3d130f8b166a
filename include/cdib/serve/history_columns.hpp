#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "cdib/data/baskets.hpp"
#include "cdib/live/network.hpp"
#include "cdib/serve/query.hpp"

namespace cdib::detail {

/// A caller's history, checked and as columns. The ids must outlive it.
class HistoryColumns {
 public:
  /// Its times are converted from one unit to the other. With `baskets`, the order of tied events changes nothing.
  HistoryColumns(const Ids& history, TimeUnit from, TimeUnit to, bool baskets)
      : items_(history.begin(), history.end()),
        types_(history.types().begin(), history.types().end()),
        also_seen_(history.also_seen().begin(), history.also_seen().end()),
        times_(history.times()),
        user_(history.user()) {
    require_one_each(times_.size(), " times");
    require_one_each(types_.size(), " types");
    if (baskets) order_baskets(from);
    for (std::int64_t& time : times_) time = convert_time(time, from, to);
  }

  /// Leaves only what the ranker reads as input.
  void keep_recent_part() {
    const auto older = std::ssize(items_) - std::ssize(live::recent_part(std::span(items_)));
    also_seen_.insert(also_seen_.end(), items_.begin(), items_.begin() + older);
    const auto cut = [&](auto& column) { column.erase(column.begin(), column.begin() + (column.empty() ? 0 : older)); };
    cut(items_);
    cut(types_);
    cut(times_);
  }

  live::History view() const { return {items_, times_, user_, types_, also_seen_}; }

 private:
  void require_one_each(std::size_t count, const char* what) const {
    if (count != 0 && count != items_.size())
      throw InputError(concat("a history of ", items_.size(), " items has ", count, what));
  }

  void order_baskets(TimeUnit unit) {
    std::vector<std::tuple<std::int64_t, std::size_t, std::string_view, std::string_view>> basket;
    for (std::size_t begin = 0, end = 0; begin < times_.size(); begin = end) {
      for (basket.clear(); end < times_.size() && times_[end] == times_[begin]; ++end)
        basket.emplace_back(key_in_basket(items_[end], times_[end], unit), end, items_[end],
                            types_.empty() ? "" : types_[end]);
      std::ranges::sort(basket);
      for (std::size_t i = begin; i < end; ++i) {
        items_[i] = std::get<2>(basket[i - begin]);
        if (!types_.empty()) types_[i] = std::get<3>(basket[i - begin]);
      }
    }
  }

  std::vector<std::string_view> items_, types_, also_seen_;
  std::vector<std::int64_t> times_;
  std::string_view user_;
};

}  // namespace cdib::detail
