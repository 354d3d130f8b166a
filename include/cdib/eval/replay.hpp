#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cdib/core/interruption.hpp"
#include "cdib/data/decayed_counts.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/live/pair_counts.hpp"
#include "cdib/serve/catalogue.hpp"
#include "cdib/serve/scorer.hpp"

namespace cdib::detail {

/// Plays a log back in the order of time, so that each request sees the trends of strictly earlier events alone.
class Replay {
 public:
  double weight = 1;
  double pair_weight = 0;
  double half_life = 1;  // in days

  /// The log's items are the catalogue's. Each user's events from `ends[user]` on are left out. Pairs are counted after
  /// the model's `last_time`, since it has learned those before.
  Replay(const EventLog& log, const Catalogue& catalogue, std::span<const std::int32_t> ends, std::int64_t last_time)
      : log_(log), catalogue_(catalogue), last_time_(last_time) {
    for (std::int32_t user = 0; user < log.user_count(); ++user) {
      for (std::int32_t e = log.offsets[user]; e < ends[user]; ++e)
        events_.push_back({log.times[e], e, e - log.offsets[user]});
    }
    std::ranges::stable_sort(events_, {}, &Event::time);
  }

  /// These counts, which must outlive it, stand for all events up to that time.
  void start_from(std::span<const float> counts, std::int64_t time) {
    std::erase_if(events_, [&](const Event& event) { return event.time <= time; });
    first_counts_ = counts;
    first_time_ = time;
  }

  /// Calls `answer(part, places)` for some of the request's histories at a time, with the trends of their `times`.
  template <class Answer>
  void play(const Request& request, std::span<const std::int64_t> times, const Answer& answer) const {
    std::vector<int> order(times.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return times[a] < times[b]; });
    const std::size_t items = catalogue_.counts.size(), most_terms = std::max<std::size_t>(1 << 20, 8 * items);
    DecayedCounts counts(half_life, log_.time_unit);
    live::PairCounts pairs(live::recent_pairs, half_life * ticks_per_day(log_.time_unit));
    counts.add_each(first_counts_, first_time_);
    auto next = events_.begin();
    std::vector<float> terms;
    for (auto first = order.begin(), end = first; first != order.end(); first = end) {
      interruption_point(1, "cases ranked", first - order.begin(), order.size());
      std::vector<History> histories;
      std::vector<std::string_view> users;
      std::vector<Times> history_times;
      std::vector<HistoryDetails> details;
      std::vector<int> moments;
      std::vector<std::vector<live::Partner>> shares;
      const auto has_room = [&] { return end != order.end() && histories.size() < most_histories; };
      for (terms.clear(); has_room() && terms.size() < most_terms;) {
        const std::int64_t now = times[*end];
        for (; next != events_.end() && now > next->time; ++next) {
          const std::int32_t* item = &log_.items[next->number];
          counts.add(*item, next->time);
          if (pair_weight > 0 && next->time > last_time_) pairs.add({item - next->position, item}, *item, next->time);
        }
        counts.advance_to(now);
        terms.resize(terms.size() + items);
        counts.read(std::span(terms).last(items));
        to_trend_terms(std::span(terms).last(items), catalogue_.counts, weight);
        for (; has_room() && times[*end] == now; ++end) {
          histories.push_back(request.histories[*end]);
          if (!request.users.empty()) users.push_back(request.users[*end]);
          if (!request.times.empty()) history_times.push_back(request.times[*end]);
          if (!request.details.empty()) details.push_back(request.details[*end]);
          if (pair_weight > 0) shares.push_back(pairs.shares_after(histories.back(), now, std::identity()));
          moments.push_back(static_cast<int>(terms.size() / items) - 1);
        }
      }
      answer(Request{histories, request.exclude_seen, request.threads, users, terms, moments, shares, pair_weight,
                     history_times, request.time_unit, details},
             std::span<const int>(first, end));
    }
  }

  std::vector<int> ranks(const Scorer& scorer, const Request& request, std::span<const int> targets,
                         std::span<const std::int64_t> times) const {
    std::vector<int> all(targets.size());
    play(request, times, [&](const Request& part, std::span<const int> places) {
      std::vector<int> wanted;
      for (const int place : places) wanted.push_back(targets[place]);
      const std::vector<int> found = scorer.ranks(part, wanted);
      for (std::size_t i = 0; i < places.size(); ++i) all[places[i]] = found[i];
    });
    return all;
  }

 private:
  static constexpr std::size_t most_histories = 1 << 14;  // at a time, since each has its shares

  struct Event {
    std::int64_t time;
    std::int32_t number, position;  // in the log, and in its user's history
  };

  const EventLog& log_;
  const Catalogue& catalogue_;
  std::int64_t last_time_;
  std::vector<Event> events_;
  std::span<const float> first_counts_;
  std::int64_t first_time_ = 0;
};

}  // namespace cdib::detail
