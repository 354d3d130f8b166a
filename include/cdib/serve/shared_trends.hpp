#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/live/state.hpp"
#include "cdib/serve/query.hpp"
#include "cdib/serve/served_network.hpp"
#include "cdib/serve/trend_terms.hpp"

namespace cdib::detail {

/// A history as the live layer reads it. The ids must outlive it.
class HistoryColumns {
 public:
  /// Its times are converted from one unit to the other.
  HistoryColumns(const Ids& history, TimeUnit from, TimeUnit to)
      : items_(history.begin(), history.end()), times_(history.times()), user_(history.user()) {
    if (!times_.empty() && times_.size() != items_.size())
      throw InputError(concat("a history of ", items_.size(), " items has ", times_.size(), " times"));
    for (std::int64_t& time : times_) time = convert_time(time, from, to);
  }

  live::History view() const { return {items_, times_, user_}; }

 private:
  std::vector<std::string_view> items_;
  std::vector<std::int64_t> times_;
  std::string_view user_;
};

/// What the copies of one `Trends` share.
class SharedTrends {
 public:
  explicit SharedTrends(live::State first) : unit(first.counts.unit), state(std::move(first)) {}

  const TimeUnit unit;
  live::SharedState state;
  TrendTerms terms;

  /// From now on the ranker learns over this model's network. A state without a ranker takes the model's.
  void attach(const std::shared_ptr<const ServedModel>& model) {
    {
      const std::lock_guard lock(mutex_);
      if (attached_.lock() == model) return;
    }
    const std::int32_t items = model->catalogue->ids.size();
    const bool lacks_ranker = model->info.has_ranker && !state.read([](const live::State& now, auto /*versions*/) {
      return now.ranker.has_value();
    });
    // Only where there is something to change, since that waits for a save.
    if (lacks_ranker ||
        !state.read([&](const live::State& now, auto /*versions*/) { return now.counts.has_room_for(items); })) {
      state.change([&](live::State& now) {
        now.counts.make_room_for(items);
        if (lacks_ranker && !now.ranker) now.adopt(model->live->ranker.value());
      });
    }
    if (!model->info.has_ranker) return;
    const std::lock_guard lock(mutex_);
    attached_ = model;
  }

  void add(const live::Event& event) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<const ServedModel> model = attached_.lock();
    lock.unlock();
    std::optional<ServedNetwork> network;
    if (model) network.emplace(*model, unit);
    state.add(event, network ? &*network : nullptr, [&] {
      return std::move(network->score({&event.history, 1}, 1).front());
    });
  }

 private:
  std::mutex mutex_;
  std::weak_ptr<const ServedModel> attached_;  // so that a swap frees the old model
};

}  // namespace cdib::detail
