#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>
#include <tuple>
#include <vector>

#include "cdib/service/event_store.hpp"
#include "cdib/service/metrics.hpp"
#include "cdib/service/responder.hpp"

namespace cdib::detail::service {

/// Takes a store's events that are later than a model to its trends, in the order of their arrival. New events go the
/// same way as those of a restart, and so both give the same state.
class EventFeed {
 public:
  EventFeed(const EventStore& store, const ModelInfo& model, int longest_history)
      : store_(&store), unit_(model.time_unit), longest_history_(longest_history) {
    if (unit_ != TimeUnit::order && model.last_time < convert_time(EventStore::last, TimeUnit::nanoseconds, unit_))
      learned_until_ = convert_time(model.last_time + 1, unit_, TimeUnit::nanoseconds) - 1;
    std::tie(fed_, backlog_end_) = store.numbers_after(learned_until_);
  }

  /// Feeds at least what the store held at the start.
  void clear_backlog(const Responder& to, const std::stop_token& stop = {}) {
    while (fed_ < backlog_end_ && !stop.stop_requested() && feed_some(to, nullptr)) {
    }
  }

  /// With `metrics`, some events are ranked first, for the live hit rate.
  void catch_up(const Responder& to, Metrics* metrics) {
    while (feed_some(to, metrics)) {
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool feed_some(const Responder& to, Metrics* metrics) {
    if (!to.live->takes_events() && metrics == nullptr) return false;
    const std::vector<Event> events =
        store_->arrivals(fed_, unit_ == TimeUnit::order ? -EventStore::last : learned_until_);
    for (std::size_t begin = 0, end = 1; begin < events.size(); begin = end++) {
      while (to.model.info().baskets && end < events.size() && EventStore::share_basket(events[begin], events[end]))
        ++end;
      fed_ = events[end - 1].number;
      feed(std::span(events).subspan(begin, end - begin), to, metrics);
    }
    return !events.empty();
  }

  void feed(std::span<const Event> basket, const Responder& to, Metrics* metrics) {
    const Event& first = basket.front();
    const bool is_case = metrics != nullptr && takes_case();
    Ids history, items, types;
    if (is_case || to.live->takes_events())
      history = store_->history(first.user, unit_, longest_history_, first.time - (to.model.info().baskets ? 1 : 0),
                                first.number);
    const Recommendations best =
        is_case ? to.model.recommend(history, {.trends = to.live->if_on()}) : Recommendations();
    for (const Event& event : basket) {
      items.push_back(event.item);
      types.push_back(event.type);
      if (metrics != nullptr) metrics->count_event(!to.model.items().find(event.item));
      if (is_case) metrics->count_live_case(std::ranges::count(best, event.item, &Hit::id) > 0);
    }
    if (!to.live->takes_events()) return;
    if (std::ranges::any_of(basket, [](const Event& event) { return !event.type.empty(); })) items.of_types(types);
    Trends& trends = to.live->to_feed();
    to.model.attach(trends);
    trends.add_basket(items, convert_time(first.time, TimeUnit::nanoseconds, unit_), history);
  }

  /// Each costs a request, so there are 50 a second at most, with bursts of 100.
  bool takes_case() {
    constexpr std::chrono::milliseconds gap(20);
    const Clock::time_point now = Clock::now();
    if (next_case_ > now) return false;
    next_case_ = std::max(next_case_, now - 100 * gap) + gap;
    return true;
  }

  const EventStore* store_;
  TimeUnit unit_;
  int longest_history_;
  std::int64_t learned_until_ = EventStore::last, fed_ = 0, backlog_end_ = 0;
  Clock::time_point next_case_ = Clock::time_point::min();
};

}  // namespace cdib::detail::service
