#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "support/models.hpp"

namespace cdib::test {

/// A news feed: items live for a few days, and users often read the next one. Times are whole hours, so many tie.
inline const EventLog& news_log() {
  static const EventLog log = [] {
    std::vector<int> users, items;
    std::vector<std::int64_t> times;
    std::vector<int> last(90, -9);
    for (int e = 0; e < 1600; ++e) {
      const detail::RandomRow draws(3, e);
      const int user = draws.below(0, 30) + e / 27, oldest = e / 12;
      const bool reads_on = last[user] >= oldest && draws.below(1, 2) == 0;
      last[user] = reads_on                 ? last[user] + 1
                   : draws.below(2, 4) == 0 ? draws.below(3, 60)
                                            : oldest + draws.below(3, 12);
      users.push_back(user);
      items.push_back(last[user]);
      times.push_back(1'700'000'000 + 3600 * (e / 3));
    }
    return events_from_columns(users, items, times);
  }();
  return log;
}

inline const Split& news_split() {
  static const Split data = split(news_log(), AtTime{.valid = 0.15, .test = 0.2});
  return data;
}

/// The ranks of an evaluation, by the number of each case's event in the whole log.
inline std::map<std::int32_t, int> ranks_by_event(const Recommender& model, const Cases& cases,
                                                  Seen seen = Seen::automatic) {
  const std::vector<int> all = evaluate(model, cases, {.seen = seen}).all().ranks;
  const std::vector<std::int32_t> events = detail::events_of(detail::translate(cases, model.items()));
  std::map<std::int32_t, int> ranks;
  for (std::size_t i = 0; i < all.size(); ++i) ranks[events[i]] = all[i];
  return ranks;
}

/// The log's events [begin, end), with their times and types.
inline Ids ids_of(const EventLog& log, std::int32_t begin, std::int32_t end) {
  Ids items, types;
  for (std::int32_t e = begin; e < end; ++e) {
    items.push_back(log.item_ids[log.items[e]]);
    if (!log.types.empty()) types.push_back(log.type_ids[log.types[e]]);
  }
  return items.of_types(types).at_times({log.times.begin() + begin, log.times.begin() + end});
}

/// The same ranks as a service would give them, through the public calls alone.
inline std::map<std::int32_t, int> ranks_as_served(const Recommender& model, const Cases& cases, Seen seen) {
  struct Step {
    std::int64_t time;
    std::int32_t begin, end;
    Ids history;
  };
  const EventLog& log = detail::whole_log_of(cases);
  std::vector<Step> steps;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user], end = e; e < log.offsets[user + 1]; e = end) {
      end = log.has_baskets() ? detail::basket_end(log, e, log.offsets[user + 1]) : e + 1;
      Ids history = ids_of(log, log.offsets[user], e);
      if (const auto [first, count] = detail::dropped_before(log, user, log.times[e]); count > 0)
        history.having_seen(ids_of(*log.dropped, first, first + count));
      if (log.times[e] > model.info().last_time) steps.push_back({log.times[e], e, end, history});
    }
  }
  std::ranges::stable_sort(steps, {}, &Step::time);

  const std::vector<std::int32_t> asked = detail::events_of(cases);
  Trends trends = model.trends();
  std::map<std::int32_t, int> ranks;
  auto told = steps.begin();
  for (const Step& step : steps) {
    for (std::int32_t e = step.begin; e < step.end; ++e) {
      if (std::ranges::count(asked, e) == 0) continue;
      for (; told->time < step.time; ++told)
        trends.add_basket(ids_of(log, told->begin, told->end), told->time, told->history);
      trends.advance_to(step.time);
      const std::vector<Hit> hits = model.recommend(step.history, {.k = 999, .seen = seen, .trends = trends}).hits;
      const auto hit = std::ranges::find(hits, log.item_ids[log.items[e]], &Hit::id);
      ranks[e] = hit == hits.end() ? Ranks::unranked : static_cast<int>(hit - hits.begin()) + 1;
    }
  }
  return ranks;
}

}  // namespace cdib::test
