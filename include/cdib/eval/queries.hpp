#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "cdib/data/cases.hpp"
#include "cdib/data/dropped_rows.hpp"
#include "cdib/serve/scorer.hpp"

namespace cdib::detail {

/// Shortens long prefixes of users' lists to their distinct items, with one walk over each list. A bot's cases then
/// cost no more than the catalogue.
class DistinctPrefixes {
 public:
  History of(History whole, std::size_t length) {
    if (length <= 512) return whole.first(length);
    auto& [items, places] = firsts_[whole.data()];
    if (items.empty()) {
      std::unordered_set<std::int32_t> met;
      for (std::size_t place = 0; place < whole.size(); ++place) {
        if (!met.insert(whole[place]).second) continue;
        items.push_back(whole[place]);
        places.push_back(place);
      }
    }
    return History(items).first(std::ranges::lower_bound(places, length) - places.begin());
  }

 private:
  std::map<const std::int32_t*, std::pair<std::vector<std::int32_t>, std::vector<std::size_t>>> firsts_;
};

/// Some cases as a scorer is asked them. The log must outlive it.
class Queries {
 public:
  std::vector<std::int64_t> times;  // of each target, or of its user's last event where none follows the history

  explicit Queries(const EventLog& log, std::span<const Case> cases = {}) : log_(log), dropped_(log) {
    for (const std::uint8_t type : log.types) types_.push_back(log.type_ids[type]);
    for (const auto [user, target] : cases)
      add(user, history_end(log, user, target), log.times[std::min(target, log.offsets[user + 1] - 1)]);
  }
  Queries(const Queries&) = delete;
  Queries& operator=(const Queries&) = delete;

  /// The user's events before `end`, as of that time.
  void add(std::int32_t user, std::int32_t end, std::int64_t time) {
    const std::int32_t first = log_.offsets[user], length = end - first;
    histories_.push_back(std::span(log_.items).subspan(first, length));
    users_.push_back(log_.user_ids[user]);
    history_times_.push_back(std::span(log_.times).subspan(first, length));
    details_.push_back(
        {.types = types_.empty() ? std::span(types_) : std::span(types_).subspan(first, length),
         .also_seen = distinct_.of(dropped_.before(user, INT64_MAX), dropped_.before(user, time).size()),
         .distinct = distinct_.of(std::span(log_.items).subspan(first, log_.offsets[user + 1] - first), length)});
    times.push_back(time);
  }

  void add_stranger(std::int64_t time) {
    histories_.emplace_back();
    users_.emplace_back();
    history_times_.emplace_back();
    details_.emplace_back();
    times.push_back(time);
  }

  Request request(bool exclude_seen, int threads) const {
    return {.histories = histories_,
            .exclude_seen = exclude_seen,
            .threads = threads,
            .users = users_,
            .times = history_times_,
            .time_unit = log_.time_unit,
            .details = details_};
  }

 private:
  const EventLog& log_;
  DroppedItems dropped_;
  DistinctPrefixes distinct_;
  std::vector<std::string_view> types_;  // of all the log's events
  std::vector<History> histories_;
  std::vector<std::string_view> users_;
  std::vector<Times> history_times_;
  std::vector<HistoryDetails> details_;
};

}  // namespace cdib::detail
