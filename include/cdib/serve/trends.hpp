#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/serve/query.hpp"
#include "cdib/serve/served_model.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/live/log_stream.hpp"
#include "cdib/serve/history_columns.hpp"
#include "cdib/serve/shared_trends.hpp"
#include "cdib/serve/trends_file.hpp"
#endif

namespace cdib {

namespace detail {
class SharedTrends;
}

/// The live state of a service: decayed counts of events and of pairs, by raw id, and the ranker that learns from the
/// same events. Requests that are given it follow the drift, and recommend new items, without any training. It works
/// with any model, copies share their state, and any number of threads may add and ask at once.
class Trends {
 public:
  /// The times of its events count `unit`s from 1970.
  explicit Trends(double half_life_in_days, TimeUnit unit = TimeUnit::seconds);

  /// Events may come late, and in any order. The present is the latest time that it has been told, except that a jump
  /// far ahead takes three events in a row. `history` is what the same user had before the event; without that it
  /// counts towards no pair, and the ranker takes it for a user's first.
  void add(std::string_view item, std::int64_t time, const Ids& history = {});

  /// Adds events that have no order among them, such as the items of one order, with their types if `items` has any.
  /// `history` is what the user had before all of them. One event with a type is a basket of one.
  void add_basket(const Ids& items, std::int64_t time, const Ids& history = {});

  /// Adds those of a log's events that are later than the present, so that it may overlap what was added before.
  void catch_up(const EventLog& log);

  std::optional<std::int64_t> now() const;

  /// Lets time pass without an event, however far.
  void advance_to(std::int64_t time);

  double count(std::string_view item) const;

  /// Writes the file whole, or leaves the previous one. Requests go on meanwhile.
  void save(const std::filesystem::path& path) const;
  static Trends load(const std::filesystem::path& path);

 private:
  friend class Recommender;

  Trends() = default;

  /// As they stood at the end of its training.
  static Trends of(const std::shared_ptr<const detail::ServedModel>& model);

  void attach(const std::shared_ptr<const detail::ServedModel>& model) const;
  detail::TrendGains gains_for(const std::shared_ptr<const detail::ServedModel>& model,
                               std::span<const detail::History> histories) const;
  void check_time(std::int64_t time) const;

  std::shared_ptr<detail::SharedTrends> shared_;
};

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE Trends::Trends(double half_life_in_days, TimeUnit unit) {
  if (unit == TimeUnit::order) throw InputError("trends need times, and not only an order");
  detail::check_range(half_life_in_days, {"trend_half_life", "", detail::shortest_half_life, 1e9});
  shared_ = std::make_shared<detail::SharedTrends>(detail::live::State{{half_life_in_days, unit}});
}

CDIB_ENGINE void Trends::add(std::string_view item, std::int64_t time, const Ids& history) {
  add_basket({item}, time, history);
}

CDIB_ENGINE void Trends::add_basket(const Ids& items, std::int64_t time, const Ids& history) {
  check_time(time);
  if (items.size() == 0) return;
  const TimeUnit unit = shared_->unit;
  const detail::HistoryColumns before(history, unit, unit, shared_->takes_baskets().value_or(items.size() > 1));
  const Ids timed = Ids(items).at_times(std::vector(items.size(), time));
  const detail::HistoryColumns basket(timed, unit, unit, true);
  const auto paired = before.view().items.last(std::min(history.size(), detail::live::lasting_pairs.reach));
  if (std::ranges::any_of(basket.view().items, &std::string_view::empty) ||
      std::ranges::any_of(paired, &std::string_view::empty))
    throw InputError("an event's item is empty");
  shared_->add({basket.view().items, time, before.view(), basket.view().types});
}

CDIB_ENGINE void Trends::catch_up(const EventLog& log) {
  const bool baskets = log.baskets.value_or(shared_->takes_baskets().value_or(false));
  EventLog ordered = baskets ? log : EventLog();
  ordered.baskets = true;
  detail::order_baskets(ordered);

  const auto known = shared_->state.read([](const detail::live::State& state, auto /*versions*/) {
    return std::pair(state.counts.now, state.counts.outliers);
  });
  // An outlier that came again would confirm its own date.
  const detail::live::LogStream stream(
      baskets ? ordered : log, shared_->unit, [&](int /*user*/, int /*event*/, std::int64_t time) {
        return time > known.first &&
               std::ranges::count(known.second, time, &detail::live::EventCounts::Outlier::time) == 0;
      });
  if (stream.size() > 0) check_time(stream.time(stream.size() - 1));
  for (std::size_t i = 0; i < stream.size(); ++i) shared_->add(stream[i]);
}

CDIB_ENGINE std::optional<std::int64_t> Trends::now() const {
  return shared_->state.read([](const detail::live::State& state, auto /*versions*/) { return state.counts.now; });
}

CDIB_ENGINE void Trends::advance_to(std::int64_t time) {
  check_time(time);
  shared_->state.change([&](detail::live::State& state) { state.counts.advance_to(time); });
}

CDIB_ENGINE double Trends::count(std::string_view item) const {
  return shared_->state.read([&](const detail::live::State& state, auto /*versions*/) {
    return state.counts.count(state.counts.slot_of(item));
  });
}

CDIB_ENGINE void Trends::save(const std::filesystem::path& path) const { detail::write_trends(path, shared_->state); }

CDIB_ENGINE Trends Trends::load(const std::filesystem::path& path) {
  Trends trends;
  trends.shared_ = std::make_shared<detail::SharedTrends>(detail::read_trends(path));
  return trends;
}

CDIB_ENGINE Trends Trends::of(const std::shared_ptr<const detail::ServedModel>& model) {
  const ModelInfo& info = model->info;
  if (info.ranks_new_items()) {
    Trends trends;
    trends.shared_ = std::make_shared<detail::SharedTrends>(*model->live);
    trends.attach(model);
    return trends;
  }
  if (model->scorers.has_own_scores && info.encoder.empty() && model->trends.empty())
    throw InputError(
        detail::concat("this model follows no trends: ", info.name, " is frozen at the end of its training"));
  if (!info.settings.trend_half_life || model->trends.empty())
    throw InputError("this model follows no trends: its log had no times, or it was trained with a trend_weight of 0");
  Trends trends(*info.settings.trend_half_life, info.time_unit);
  trends.shared_->state.change([&](detail::live::State& state) {
    state.counts.start_from(model->catalogue->ids, model->trends, info.last_time);
  });
  return trends;
}

CDIB_ENGINE void Trends::attach(const std::shared_ptr<const detail::ServedModel>& model) const {
  shared_->attach(model);
}

CDIB_ENGINE detail::TrendGains Trends::gains_for(const std::shared_ptr<const detail::ServedModel>& model,
                                                 std::span<const detail::History> histories) const {
  attach(model);
  return shared_->terms.gains_for(shared_->state, *model, histories);
}

CDIB_ENGINE void Trends::check_time(std::int64_t time) const {
  if (static_cast<double>(time) > 1000 * 365 * detail::ticks_per_day(shared_->unit))  // so it is in a finer unit
    throw InputError(detail::concat("the time ", time, " is too far off to be in ", name_of(shared_->unit)));
}

#endif

}  // namespace cdib
