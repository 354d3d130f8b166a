#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// The training events in the order of time, as one list of three parts: where each item's places start; the places
/// of each item's events; and for each event of the log, how many are earlier. It is empty for a log without times.
inline std::vector<int> event_timeline(const TrainingEvents& events) {
  const EventLog& log = *events.log;
  if (log.time_unit == TimeUnit::order) return {};
  std::vector<int> order, list(log.item_count() + 1);
  for (int user = 0; user < log.user_count(); ++user) {
    for (int e = log.offsets[user] + events.invented; e < events.end[user]; ++e) {
      order.push_back(e);
      ++list[log.items[e] + 1];
    }
  }
  std::ranges::stable_sort(order, {}, [&](int e) { return log.times[e]; });
  list.front() = log.item_count() + 1;
  std::partial_sum(list.begin(), list.end(), list.begin());

  std::vector<int> next = list;
  const int earlier = list.back();
  list.resize(static_cast<std::size_t>(earlier) + log.event_count());
  for (int place = 0, first_of_tie = 0; place < std::ssize(order); ++place) {
    const int e = order[place];
    if (log.times[e] != log.times[order[first_of_tie]]) first_of_tie = place;
    list[next[log.items[e]]++] = place;
    list[earlier + e] = first_of_tie;
  }
  return list;
}

/// ln((n + 1) / (expected + 1)), where n is the item's count in the hundredth of the training events before a row's
/// time, and `expected` is what its overall popularity would give.
struct LogLift {
  Indices timeline;
  int catalogue;
  Indices items, window_of, last_events;
  const int* offsets;

  CDIB_SHARED float operator()(int r, int /*c*/) const {
    const int event = last_events[window_of[r]] - (offsets[window_of[r] + 1] - r);
    if (timeline.count == 0 || event < 0) return 0;  // a filler row has no event
    const int begin = timeline[items[r]], end = timeline[items[r] + 1], total = timeline[catalogue] - timeline[0];
    const int now = timeline[timeline[catalogue] + event], since = now > total / 100 ? now - total / 100 : 0;
    const auto count = static_cast<float>(first_from(now, begin, end) - first_from(since, begin, end));
    const float expected =
        static_cast<float>(end - begin) * static_cast<float>(now - since) / static_cast<float>(total);
    return math::log((count + 1) / (expected + 1));
  }

  CDIB_SHARED int first_from(int place, int begin, int end) const {
    while (begin < end) {
      const int middle = begin + (end - begin) / 2;
      if (timeline[middle] < place) {
        begin = middle + 1;
      } else {
        end = middle;
      }
    }
    return begin;
  }
};

}  // namespace cdib::detail
