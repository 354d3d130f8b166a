#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/interruption.hpp"
#include "cdib/data/cases.hpp"
#include "cdib/eval/metrics.hpp"
#include "cdib/live/log_stream.hpp"
#include "cdib/live/ranking.hpp"
#include "cdib/live/state.hpp"
#include "cdib/serve/served_network.hpp"

namespace cdib::detail {

/// Plays a log back as a service would meet it. At each time it ranks that time's cases, and only then is told that
/// time's events, which the ranker counts and learns from.
class RankerReplay {
 public:
  /// The cases' items are the model's. Where some case is no later than the model, it counts from the log's start.
  RankerReplay(const ServedModel& model, const Cases& cases, bool all_later)
      : model_(model),
        network_(model, model.info.time_unit),
        all_later_(all_later),
        log_(whole_log_of(cases)),
        asked_(asked_of(cases)),
        stream_(log_, model.info.time_unit,
                [&, last = last_case_time()](int /*user*/, int /*event*/, std::int64_t time) {
                  return time <= last && (!all_later || time > model.info.last_time);
                }) {}

  /// Calls `answer(case, ranking, target)`, where the cold cases are numbered after the warm ones. It leaves out a case
  /// whose target has no id.
  template <class Answer>
  void play(bool exclude_seen, int threads, const Answer& answer) const {
    live::SharedState shared(first_state());
    const std::vector<Turn> turns = turns_of_cases();
    live::ScoredStream scores(stream_, places_to_score(turns), network_, threads);
    const live::NetworkScores of_nobody = network_.score(std::vector<live::History>(1), 1).front();

    const auto stride = static_cast<std::int64_t>(network_.batch());
    std::size_t told = 0, rankings = 0;
    for (auto turn = turns.begin(); turn != turns.end();) {
      const std::int64_t time = turn->time;
      const std::size_t place = turn->place;
      interruption_point(stride, "cases ranked", rankings++, turns.size());
      for (; told < stream_.size() && stream_.time(told) < time; ++told) {
        interruption_point(4 * stride, "events replayed", told, stream_.size());
        shared.add(
            stream_[told], is_later(told) ? &network_ : nullptr, [&]() -> const auto& { return scores[told]; });
      }
      shared.change([&](live::State& state) { state.counts.advance_to(time); });

      const bool in_log = place < stream_.size();
      const live::History history = in_log ? stream_[place].history : live::History{};
      const live::Query query{network_, history, in_log ? scores[place] : of_nobody, {exclude_seen}};
      shared.read([&](const live::State& state, auto /*versions*/) {
        const live::Ranking ranking = live::Ranking::of(state, model_.scorers.live_rule, query);
        for (; turn != turns.end() && turn->time == time && turn->place == place; ++turn) {
          const ColdCase& one = asked_[turn->number];
          answer(turn->number, ranking, in_log ? log_.item_ids[log_.items[one.event]] : network_.items()[one.item]);
        }
      });
    }
  }

  /// The warm cases' ranks, and the cold ones'.
  Metrics ranks(std::size_t warm, bool exclude_seen, int threads) const {
    std::vector<int> all(asked_.size(), Ranks::unranked);
    play(exclude_seen, threads, [&](std::size_t number, const live::Ranking& ranking, std::string_view target) {
      all[number] = ranking.rank(target).value_or(Ranks::unranked);
    });
    const auto cut = all.begin() + static_cast<std::ptrdiff_t>(warm);
    return {{{all.begin(), cut}}, {{cut, all.end()}}};
  }

 private:
  struct Turn {
    std::int64_t time;
    std::size_t place;  // in the stream; past its end for a case that was made without an event
    std::size_t number;
  };

  /// Every case as a cold one is described, with its time in the model's unit.
  std::vector<ColdCase> asked_of(const Cases& cases) const {
    std::vector<ColdCase> asked;
    for (const Case warm : cases.warm) asked.push_back(cold_case(cases, warm.target, cases.log->items[warm.target]));
    for (const ColdCase cold : cases.cold) asked.push_back({cold.time, cold.item, event_of(cases, cold)});
    for (ColdCase& one : asked) one.time = convert_time(one.time, log_.time_unit, model_.info.time_unit);
    return asked;
  }

  std::int64_t last_case_time() const { return std::ranges::max(asked_, {}, &ColdCase::time).time; }

  /// The ranker's cases must be later than all that the network has learned.
  bool is_later(std::size_t place) const { return stream_.time(place) > model_.info.last_time; }

  live::State first_state() const {
    const live::State& trained = *model_.live;
    if (all_later_) return trained;
    live::State empty{{trained.counts.half_life, trained.counts.unit}, trained.ranker};
    empty.counts.capacity = trained.counts.capacity;
    empty.counts.other_types = trained.counts.other_types;
    empty.counts.horizon = trained.counts.horizon;
    return empty;
  }

  std::vector<Turn> turns_of_cases() const {
    std::vector<std::pair<std::int32_t, std::size_t>> places;  // by first event
    for (std::size_t place = 0; place < stream_.size(); ++place) places.emplace_back(stream_.number(place), place);
    std::ranges::sort(places);
    std::vector<Turn> turns;
    for (std::size_t number = 0; number < asked_.size(); ++number) {
      const ColdCase& one = asked_[number];
      const std::int32_t first = one.event < 0 ? -1 : history_end(log_, user_of(log_, one.event), one.event);
      const auto found = std::ranges::lower_bound(places, std::pair(first, std::size_t{0}));
      const bool in_log = found != places.end() && found->first == first;
      if (in_log || one.item >= 0) turns.push_back({one.time, in_log ? found->second : stream_.size(), number});
    }
    std::ranges::stable_sort(turns, {}, [](const Turn& turn) { return std::pair(turn.time, turn.place); });
    return turns;
  }

  std::vector<std::size_t> places_to_score(std::span<const Turn> turns) const {
    std::vector<bool> is_case(stream_.size() + 1);
    for (const Turn& turn : turns) is_case[turn.place] = true;
    const std::optional<live::Ranker>& ranker = model_.live->ranker;
    std::vector<std::size_t> places;
    std::int64_t events = ranker ? ranker->events : 0;
    for (std::size_t place = 0; place < stream_.size(); ++place) {
      const bool is_example =
          ranker && is_later(place) && live::can_teach(stream_[place], network_) && ranker->learns_from(events++);
      if (is_example || is_case[place]) places.push_back(place);
    }
    return places;
  }

  const ServedModel& model_;
  ServedNetwork network_;
  bool all_later_;
  const EventLog& log_;
  std::vector<ColdCase> asked_;
  live::LogStream stream_;
};

}  // namespace cdib::detail
