#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "cdib/compare/statistics.hpp"
#include "cdib/data/cases.hpp"
#include "cdib/eval/metrics.hpp"

namespace cdib::detail::comparing {

/// An evaluation's ranks in the order of their events, which is the same for any model, whatever items it knows.
class RankedEvents {
 public:
  /// The cases must have come from a log, which must outlive it.
  RankedEvents(const Cases& cases, const Vocabulary& catalogue, const Metrics& metrics) : log_(whole_log_of(cases)) {
    const std::vector<std::int32_t> events = events_of(translate(cases, catalogue));
    const std::vector<int> ranks = metrics.all().ranks;
    for (std::size_t i = 0; i < events.size(); ++i) ranks_.emplace_back(events[i], ranks[i]);
    std::ranges::sort(ranks_);
  }

  Ranks between(std::int64_t from, std::int64_t until) const {
    Ranks some;
    for (const auto& [event, rank] : ranks_) {
      if (log_.times[event] >= from && log_.times[event] < until) some.ranks.push_back(rank);
    }
    return some;
  }

  /// NDCG@10 of each case, or of each basket where the log has those.
  Gains gains() const {
    Gains gains;
    for (auto one = ranks_.begin(); one != ranks_.end();) {
      const std::int32_t user = user_of(log_, one->first), first = one->first;
      const std::int32_t end = log_.has_baskets() ? basket_end(log_, first, log_.offsets[user + 1]) : first + 1;
      BasketRanks basket{{Ranks()}};
      for (; one != ranks_.end() && one->first < end; ++one) basket.baskets[0].ranks.push_back(one->second);
      gains.users.push_back(user);
      gains.of_cases.push_back(basket.ndcg(10));
    }
    return gains;
  }

  /// By the first second of each day in UTC.
  std::map<std::int64_t, Ranks> by_day() const {
    constexpr std::int64_t day = 86'400;
    std::map<std::int64_t, Ranks> days;
    for (const auto& [event, rank] : ranks_) {
      const std::int64_t time =
          std::max(convert_time(log_.times[event], log_.time_unit, TimeUnit::seconds), INT64_MIN + day);
      days[time - (time % day + day) % day].ranks.push_back(rank);
    }
    return days;
  }

 private:
  const EventLog& log_;
  std::vector<std::pair<std::int32_t, int>> ranks_;
};

}  // namespace cdib::detail::comparing
