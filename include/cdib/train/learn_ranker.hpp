#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cdib/core/random.hpp"
#include "cdib/data/split.hpp"
#include "cdib/live/log_stream.hpp"
#include "cdib/live/state.hpp"
#include "cdib/serve/served_network.hpp"
#include "cdib/train/deadline.hpp"
#include "cdib/train/options.hpp"

// A trained network's live state: the counts of its training events, and a ranker fitted on later ones.
namespace cdib::detail {

/// The last training events of a split, which are all that the live state depends on.
class RecentTraining {
 public:
  explicit RecentTraining(const Split& data, std::size_t most_events = 2'000'000)
      : data_(data), log_(*data.log), stride_(1 + log_.event_count() / 100'000) {
    for (std::int32_t user = 0, met = 0; user < log_.user_count(); ++user) {
      for (std::int32_t e = log_.offsets[user]; e < data.train_end[user]; ++e, ++met) {
        if (met == 0 || subkey(0, met) % stride_ == 0) times_.push_back(log_.times[e]);
      }
    }
    std::ranges::sort(times_);
    if (times_.size() > most_events / stride_) since_ = times_[times_.size() - most_events / stride_];
  }

  /// A quarter of the time that a twentieth of the events lately took, and at least the usual step between two times.
  /// The first and last events are left out, since their dates may be wrong.
  double half_life_in_days() const {
    const auto at = [&](double share) {
      return times_[static_cast<std::size_t>(share * static_cast<double>(times_.size() - 1))];
    };
    std::vector<std::int64_t> distinct = times_;
    const auto steps = static_cast<double>(std::unique(distinct.begin(), distinct.end()) - distinct.begin());
    const double ticks =
        std::max(live::ticks_between(at(0.94), at(0.99)) / 4, live::ticks_between(at(0.01), at(0.99)) / steps);
    return std::clamp(ticks / ticks_per_day(log_.time_unit), shortest_half_life, 1e8);
  }

  const Split& data() const { return data_; }

  /// A span of time after another, which bounds the memory.
  void count_in(live::State& state) const {
    constexpr std::size_t events_in_a_span = 200'000;
    std::size_t counted = 0;
    for (std::optional<std::int64_t> from = since_; from;) {
      const std::size_t next = std::ranges::upper_bound(times_, *from) - times_.begin() + events_in_a_span / stride_;
      const std::optional<std::int64_t> until = next < times_.size() ? std::optional(times_[next]) : std::nullopt;
      const auto wanted = [&](std::int32_t user, std::int32_t event, std::int64_t time) {
        return event < data_.train_end[user] && time >= *from && (!until || time < *until);
      };
      const live::LogStream stream(log_, log_.time_unit, wanted, live::lasting_pairs.reach);
      for (std::size_t i = 0; i < stream.size(); ++i) {
        interruption_point(1 << 15, "events counted", counted++, 0);
        state.count(stream[i]);
      }
      from = until;
    }
  }

  /// These events alone, of which the last tenth are validation cases. None if too few come before that cut.
  std::optional<Split> cut_by_time() const {
    EventLog recent = empty_like(log_);
    recent.item_ids = log_.item_ids;
    for (std::int32_t user = 0; user < log_.user_count(); ++user) {
      for (std::int32_t e = log_.offsets[user]; e < data_.train_end[user]; ++e) {
        if (log_.times[e] >= since_) copy_event(log_, e, log_.items[e], recent);
      }
      if (recent.event_count() == recent.offsets.back()) continue;
      recent.user_ids.add(log_.user_ids[user]);
      recent.offsets.push_back(recent.event_count());
    }
    try {
      return split(std::move(recent), AtTime{.valid = 0.1, .test = 0}, {}, data_.item_vectors);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

 private:
  const Split& data_;
  const EventLog& log_;
  std::size_t stride_;
  std::vector<std::int64_t> times_;  // of one training event in `stride_`, rising
  std::int64_t since_ = INT64_MIN;
};

/// Whether the split has validation cases that are later than all training events.
inline bool has_ranker_cases(const Split& data) {
  return std::holds_alternative<AtTime>(data.rule) && !(data.valid.warm.empty() && data.valid.cold.empty());
}

/// Replays the validation period of a split by time, from the counts at the end of training, and fits a ranker to it.
inline live::Ranker fitted_ranker(const ServedModel& model, const Split& data, live::State state) {
  const std::int64_t test_from = std::get<AtTime>(data.rule).test_from.value();
  const live::LogStream stream(
      whole_log_of(data.valid), model.info.time_unit,
      [&](int /*user*/, int /*event*/, std::int64_t time) { return time > model.info.last_time && time < test_from; });
  const Settings& settings = model.info.settings;
  const ServedNetwork network(model, model.info.time_unit);
  std::vector<std::size_t> teaching, places;
  for (std::size_t place = 0; place < stream.size(); ++place) {
    if (live::can_teach(stream[place], network)) teaching.push_back(place);
  }
  live::Ranker ranker(settings.seed);
  // Each case costs a request, so a busy log or a large catalogue gives fewer of its events, now and when serving.
  const std::int64_t most_cases = std::clamp(2'000'000'000 / model.catalogue->ids.size(), 2000, 20'000);
  ranker.stride = 1 + std::ssize(teaching) / most_cases;
  for (std::size_t i = 0; i < teaching.size(); i += ranker.stride) places.push_back(teaching[i]);

  live::ScoredStream scores(stream, places, network, settings.threads);
  std::vector<live::Example> examples;
  for (std::size_t place = 0, next = 0; next < places.size(); ++place) {
    interruption_point(1 << 15, "events counted", place, stream.size());
    const live::Basket basket = stream[place];
    if (place == places[next]) {
      interruption_point(static_cast<std::int64_t>(network.batch()), "cases for the ranker", next, places.size());
      const live::Query query{network, basket.history, scores[place], {network.excludes_seen()}};
      if (auto example = live::example_of(state.counts, query, basket, static_cast<std::int64_t>(next++)))
        examples.push_back(std::move(*example));
    }
    state.count(basket);
  }
  ranker.fit(examples, settings.seed);
  return ranker;
}

/// Trains a model like the main one on another split, briefly. None where it isn't wanted.
using AuxiliaryFit = std::function<Trained(const Split&, double half_life)>;

/// None if it has never learned, so that this fit may teach one.
inline std::optional<live::Ranker> ranker_of(const Recommender* model) {
  if (model == nullptr || !model->info().has_ranker) return std::nullopt;
  const live::Ranker& ranker = served(*model).live->ranker.value();
  return ranker.steps > 0 ? std::optional(ranker) : std::nullopt;
}

inline std::optional<live::Ranker> auxiliary_ranker(const RecentTraining& recent, double half_life,
                                                    const AuxiliaryFit& fit_auxiliary) {
  const std::optional<Split> earlier = recent.cut_by_time();
  if (!earlier || !has_ranker_cases(*earlier)) return std::nullopt;
  try {
    const Trained auxiliary = fit_auxiliary(*earlier, half_life);
    return ranker_of(&auxiliary);
  } catch (const InputError&) {
    return std::nullopt;  // too few events come before the cut, so the ranker starts untrained and learns when served
  }
}

/// A model's live state once it has been fed a split's later training events, as a service's would be.
inline live::State caught_up(const ServedModel& model, const Split& data) {
  const live::LogStream stream(*data.log, model.info.time_unit,
                               [&](std::int32_t user, std::int32_t event, std::int64_t time) {
                                 return event < data.train_end[user] && time > model.info.last_time;
                               });
  const ServedNetwork network(model, model.info.time_unit);
  live::SharedState shared(*model.live);
  for (std::size_t i = 0; i < stream.size(); ++i) {
    interruption_point(2048, "events replayed", i, stream.size());
    const live::Basket basket = stream[i];
    shared.add(basket, &network, [&] { return std::move(network.score({&basket.history, 1}, 1).front()); });
  }
  return shared.read([](const live::State& state, auto /*versions*/) { return state; });
}

/// The counts at the end of training. An update goes on from those of the `previous` model.
inline live::State counted_state(const ModelInfo& info, std::int32_t items, double half_life,
                                 const RecentTraining& recent, const std::optional<Trained>& previous) {
  const live::State* earlier = previous ? served(*previous).live.get() : nullptr;
  const bool goes_on = earlier != nullptr && info.updated_after && earlier->counts.half_life == half_life &&
                       earlier->counts.unit == info.time_unit;
  live::State state = goes_on ? caught_up(served(*previous), recent.data()) : live::State{{half_life, info.time_unit}};
  state.narrow_horizon();
  state.counts.make_room_for(items);
  state.counts.other_types = other_types_of(*recent.data().log);
  if (!goes_on) recent.count_in(state);
  return state;
}

/// The same within a deadline. Past it, only the last events are counted, and `is_cut` is set.
inline live::State counted_in_time(const ModelInfo& info, std::int32_t items, double half_life,
                                   const RecentTraining& recent, const std::optional<Trained>& previous,
                                   const Deadline& deadline, bool& is_cut) {
  std::optional<live::State> state;
  if (deadline.completes_on_each_rank([&] { state = counted_state(info, items, half_life, recent, previous); }))
    return std::move(state.value());
  is_cut = true;
  return counted_state(info, items, half_life, RecentTraining(recent.data(), 50'000), std::nullopt);
}

inline constexpr const char* counts_are_cut = "there was time to count only the last 50,000 events for the live terms";

/// Adds to `warnings` what the deadline has left undone.
inline live::State first_live_state(const ServedModel& model, const Split& data, const FitOptions& options,
                                    const Deadline& deadline, const AuxiliaryFit& fit_auxiliary,
                                    std::vector<std::string>& warnings) {
  const ModelInfo& info = model.info;
  const RecentTraining recent(data);
  const double half_life = info.settings.trend_half_life ? *info.settings.trend_half_life : recent.half_life_in_days();
  bool is_cut = false;
  live::State state =
      counted_in_time(info, model.catalogue->ids.size(), half_life, recent, options.from, deadline, is_cut);
  if (is_cut) warnings.emplace_back(counts_are_cut);
  const std::optional<live::Ranker> taught = state.ranker;  // an update's
  state.adopt(live::Ranker(info.settings.seed));

  std::optional<live::Ranker> ranker = ranker_of(options.ranker_from ? &*options.ranker_from : nullptr);
  if (!ranker && taught && taught->steps > 0) ranker = taught;
  if (!ranker) ranker = ranker_of(options.from ? &*options.from : nullptr);
  const auto fit_ranker = [&] {
    if (options.stop.stop_requested()) throw Interrupted();
    ranker = fitted_ranker(model, data, state);
  };
  if (!ranker && !is_cut && has_ranker_cases(data)) {
    is_cut = !deadline.completes_on_each_rank(fit_ranker);
    if (is_cut) ranker.reset();
  }
  if (!ranker && !is_cut && fit_auxiliary) ranker = auxiliary_ranker(recent, half_life, fit_auxiliary);
  if (ranker) state.adopt(*ranker);
  if (!ranker && (is_cut || options.stop.stop_requested() || deadline.has_passed())) {
    warnings.push_back(concat(options.stop.stop_requested() ? "the stop" : "the time limit",
                              " came after the network was finished, so only its ranker is untrained"));
  }
  return state;
}

}  // namespace cdib::detail
