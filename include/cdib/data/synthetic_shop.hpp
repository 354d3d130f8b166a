#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/event_log.hpp"

namespace cdib {

struct ShopSettings {
  std::int32_t users = 2000;
  std::int32_t items = 400;
  double mean_events = 22.5;  ///< A user's.
  std::uint64_t seed = 1;
  std::int32_t new_items = 0;  ///< Further items, which are launched at even steps through the year, and soon fade.
  /// With any, each event is caused by taste or by fashion, and there are no seasons. This many items are in fashion
  /// at a time, for half a month. They are ordinary items, and none has a second turn before all have had one.
  std::int32_t fashion_items = 0;
};

namespace detail {

/// A year in a made-up shop. Item i is the (i / 16)-th best seller of aisle i % 16, and aisle a is in season in
/// quarter a % 4. All draws are integers from the standard's fully specified engine, so every platform agrees.
class Shop {
 public:
  explicit Shop(const ShopSettings& settings)
      : settings_(settings), random_(settings.seed), last_buyer_(settings.items + settings.new_items, -1) {
    for (std::int32_t item = 0; item < settings.items; ++item) {
      const std::int32_t aisle = item % aisle_count, rank = item / aisle_count;
      names_.push_back(concat(aisles[aisle], rank < 9 ? "-0" : "-", rank + 1));
      sequels_.push_back({any_in(aisle), any_in(aisle), any_in((aisle + seasons) % aisle_count)});
    }
    for (std::int32_t launch = 0; launch < settings.new_items; ++launch) {
      const std::int32_t aisle = launch % aisle_count;
      names_.push_back(concat(aisles[aisle], "-new-", launch / aisle_count + 1));
      sequels_.push_back({any_in(aisle), any_in(aisle), any_in((aisle + seasons) % aisle_count)});
    }
    for (std::int32_t item = 0; item < settings.items && settings.fashion_items > 0; ++item) {
      fashions_.push_back(item);
      std::swap(fashions_.back(), fashions_[below(item + 1)]);
    }
  }

  EventLog sell() {
    for (std::int32_t user = 0; user < settings_.users; ++user) serve(user);
    return group_by_user(std::move(rows_), TimeUnit::seconds);
  }

  /// For each event that was sold.
  const std::vector<bool>& caused_by_fashion() const { return caused_by_fashion_; }

  static constexpr std::int32_t aisle_count = 16;

 private:
  static constexpr std::int32_t seasons = 4, fashion_periods = 24;
  static constexpr std::array<std::string_view, aisle_count> aisles{
      "skis",   "seeds",  "sandals", "boots",  "scarf", "bicycle", "tent",  "novel",
      "teapot", "racket", "kayak",   "candle", "quilt", "kite",    "grill", "puzzle"};
  static constexpr std::int64_t opening = 1'704'067'200;  // 2024-01-01
  static constexpr std::int32_t year = 366 * 86'400;

  struct Customer {
    bool follows_trends;
    std::array<std::int32_t, 2> own_aisles;
  };

  std::int32_t below(std::int32_t bound) { return static_cast<std::int32_t>(random_() % bound); }
  bool happens(std::int32_t percent) { return below(100) < percent; }

  std::int32_t size_of(std::int32_t aisle) const { return (settings_.items - aisle + aisle_count - 1) / aisle_count; }
  std::int32_t any_in(std::int32_t aisle) { return aisle + aisle_count * below(size_of(aisle)); }

  std::int32_t best_seller_in(std::int32_t aisle) {
    std::int32_t rank = below(size_of(aisle));
    for (int draw = 0; draw < 2; ++draw) rank = below(rank + 1);
    return aisle + aisle_count * rank;
  }

  /// One of the latest launches, and most often the very latest.
  std::int32_t novelty_at(std::int32_t moment) {
    const auto launched = static_cast<std::int32_t>(std::int64_t{moment} * settings_.new_items / year) + 1;
    return settings_.items + launched - 1 - below(1 + below(std::min(launched, 8)));
  }

  std::int32_t fashion_at(std::int32_t moment) {
    const std::int64_t period = moment / (year / fashion_periods);
    return fashions_[(period * settings_.fashion_items + below(settings_.fashion_items)) % settings_.items];
  }

  /// Most purchases follow from the one before. The rest follow the season or the customer's own taste.
  std::int32_t choose(const Customer& customer, std::int32_t previous, std::int32_t moment) {
    const std::int32_t season = moment / (year / seasons);
    if (settings_.new_items > 0 && happens(customer.follows_trends ? 25 : 3)) return novelty_at(moment);
    if (previous >= 0 && happens(60)) return sequels_[previous][happens(55) ? 0 : 1 + below(2)];
    if (!fashions_.empty()) return best_seller_in(customer.own_aisles[below(2)]);
    if (happens(customer.follows_trends ? 85 : 10))
      return best_seller_in(season + seasons * below(aisle_count / seasons));
    return any_in(customer.own_aisles[below(2)]);
  }

  void serve(std::int32_t user) {
    const Customer customer{happens(60), {below(aisle_count), below(aisle_count)}};
    const auto twice_the_mean = static_cast<std::int32_t>(2 * settings_.mean_events);
    const std::int32_t fewest = std::max(2, twice_the_mean / 8);
    std::vector<std::int32_t> moments(fewest + below(twice_the_mean - 2 * fewest + 1));
    const std::int32_t stay = year / 4 + below(year / 2), arrival = below(year - stay);
    for (std::int32_t& moment : moments) moment = arrival + below(stay);
    std::sort(moments.begin(), moments.end());

    const std::string name = concat("customer-", user + 1);
    std::int32_t previous = -1;
    for (const std::int32_t moment : moments) {
      // Customers avoid what they own, but give up in a shop too small for that.
      std::int32_t item = 0, tries = 0;
      bool is_fashion = false;
      do {
        is_fashion = !fashions_.empty() && happens(customer.follows_trends ? 50 : 10);
        item = is_fashion ? fashion_at(moment) : choose(customer, previous, moment);
      } while (last_buyer_[item] == user && ++tries < 20);
      last_buyer_[item] = user;
      rows_.add(name, names_[item], opening + moment);
      caused_by_fashion_.push_back(is_fashion);
      if (!is_fashion) previous = item;
    }
  }

  ShopSettings settings_;
  std::mt19937_64 random_;
  std::vector<std::int32_t> last_buyer_;
  std::vector<std::string> names_;
  std::vector<std::array<std::int32_t, 3>> sequels_;
  std::vector<std::int32_t> fashions_;  // the items, in the order of their turns
  std::vector<bool> caused_by_fashion_;
  EventRows rows_;
};

inline const ShopSettings& checked(const ShopSettings& settings) {
  const bool sensible = settings.users >= 1 && settings.items >= Shop::aisle_count && settings.mean_events >= 2 &&
                        settings.mean_events <= 1e6;
  if (!sensible) {
    throw InputError(concat("a synthetic shop needs a user, ", Shop::aisle_count,
                            " items and a mean of 2 to 1000000 events a user, but was given ", settings.users, ", ",
                            settings.items, " and ", settings.mean_events));
  }
  if (settings.new_items < 0 || settings.new_items > std::numeric_limits<std::int32_t>::max() - settings.items)
    throw InputError(concat("a synthetic shop can't have ", settings.new_items, " new items"));
  if (settings.fashion_items < 0 || settings.fashion_items > settings.items)
    throw InputError(concat("a shop of ", settings.items, " items can't have ", settings.fashion_items, " in fashion"));
  return settings;
}

}  // namespace detail

/// A year of purchases in which the best sellers change with the seasons, some customers follow them and others keep
/// to their niche. The same settings give the same log everywhere.
inline EventLog synthetic_shop(const ShopSettings& settings = {}) {
  return detail::Shop(detail::checked(settings)).sell();
}

/// For each event of that log, whether a fashion caused it.
inline std::vector<bool> caused_by_fashion(const ShopSettings& settings) {
  detail::Shop shop(detail::checked(settings));
  shop.sell();
  return shop.caused_by_fashion();
}

}  // namespace cdib
