#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "cdib/compare/backtest/options.hpp"
#include "cdib/data/split.hpp"
#include "cdib/live/item_counts.hpp"

namespace cdib::detail::comparing {

struct Period {
  std::int64_t start = 0, end = 0;  // in the log's unit
  Cases cases{};
};

/// The periods that have cases. Whole days start at midnight in UTC, unless the options give a start.
inline std::vector<Period> periods_of(const EventLog& log, const BacktestOptions& options) {
  constexpr int usual_most = 14, most = 1000;
  if (log.time_unit == TimeUnit::order || log.event_count() == 0) throw InputError("a backtest needs a log with times");
  const double ticks = options.every * static_cast<double>(ticks_per_second(log.time_unit));
  const auto [first, last] = std::ranges::minmax(log.times);
  if (!(ticks >= 1 && ticks <= live::ticks_between(first, last) && ticks < 1e18))
    throw InputError(concat("a period of ", options.every,
                            " s must be at least one tick of the log's clock, and shorter than the log"));
  if (options.periods < 0 || options.periods > most)
    throw InputError(concat("periods is ", options.periods, ", but must be from 0 to ", most));

  const auto length = static_cast<std::int64_t>(ticks), day = 86'400 * ticks_per_second(log.time_unit);
  const std::int64_t end = length % day == 0 ? last - (last % day + day) % day + day : last + 1;
  std::vector<std::int64_t> times = log.times;
  const double span = live::ticks_between(options.since.value_or(time_at_share(times, 0.75)), end) / ticks;
  const int count = options.periods > 0
                        ? options.periods
                        : static_cast<int>(options.since ? std::clamp<double>(std::ceil(span), 1, most)
                                                         : std::clamp<double>(std::round(span), 1, usual_most));
  if (options.since ? *options.since <= first : count * ticks >= live::ticks_between(first, end))
    throw InputError("no event comes before the first period, so there is nothing to train on");
  const std::int64_t start = options.since ? *options.since : end - count * length;

  const Cases all = cases_since(log, start);
  std::vector<Period> periods;
  for (std::int64_t from = start, i = 0; i < count && from <= last; from += length, ++i) {
    Cases cases{.log = all.log, .protocol = all.protocol};
    const auto is_inside = [&](std::int64_t time) { return time >= from && time - from < length; };
    std::ranges::copy_if(all.warm, std::back_inserter(cases.warm),
                         [&](Case one) { return is_inside(all.log->times[one.target]); });
    std::ranges::copy_if(all.cold, std::back_inserter(cases.cold), [&](ColdCase one) { return is_inside(one.time); });
    if (!cases.warm.empty() || !cases.cold.empty()) periods.push_back({from, from + length, std::move(cases)});
  }
  if (periods.empty()) throw InputError("none of the periods has a case");
  return periods;
}

/// The log as it stood before that time.
inline EventLog events_before(const EventLog& log, std::int64_t time) {
  const Selection past(log, {}, time);
  EventLog known = selected_events(log, past), result = empty_like(log);
  result.item_ids = known.item_ids;
  for (std::int32_t user = 0; user < known.user_count(); ++user) {
    for (std::int32_t e = known.offsets[user]; e < known.offsets[user + 1] && known.times[e] < time; ++e)
      copy_event(known, e, known.items[e], result);
    if (result.event_count() == result.offsets.back()) continue;
    result.user_ids.add(known.user_ids[user]);
    result.offsets.push_back(result.event_count());
  }
  return result;
}

}  // namespace cdib::detail::comparing
