#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "cdib/live/state.hpp"
#include "cdib/serve/served_network.hpp"
#include "cdib/serve/trend_terms.hpp"

namespace cdib::detail {

/// What the copies of one `Trends` share.
class SharedTrends {
 public:
  explicit SharedTrends(live::State first) : unit(first.counts.unit), state(std::move(first)) {}

  const TimeUnit unit;
  live::SharedState state;
  TrendTerms terms;

  /// From now on the ranker learns over this model's network. A state without a ranker takes the model's.
  void attach(const std::shared_ptr<const ServedModel>& model) {
    if (attached() == model) return;
    const std::int32_t items = model->catalogue->ids.size();
    const bool lacks_ranker = model->info.has_ranker && !state.read([](const live::State& now, auto /*versions*/) {
      return now.ranker.has_value();
    });
    // Only where there is something to change, since that waits for a save.
    if (lacks_ranker ||
        !state.read([&](const live::State& now, auto /*versions*/) { return now.counts.has_room_for(items); })) {
      state.change([&](live::State& now) {
        now.counts.make_room_for(items);
        if (!lacks_ranker || now.ranker) return;
        now.adopt(model->live->ranker.value());
        now.counts.other_types = model->live->counts.other_types;
      });
    }
    if (!model->info.has_ranker) return;
    const std::lock_guard lock(mutex_);
    attached_ = model;
  }

  /// Whether the attached model predicts baskets; none without a model.
  std::optional<bool> takes_baskets() const {
    const std::shared_ptr<const ServedModel> model = attached();
    return model ? std::optional(model->info.baskets) : std::nullopt;
  }

  void add(const live::Basket& basket) {
    const std::shared_ptr<const ServedModel> model = attached();
    std::optional<ServedNetwork> network;
    if (model) network.emplace(*model, unit);
    state.add(basket, network ? &*network : nullptr, [&] {
      return std::move(network->score({&basket.history, 1}, 1).front());
    });
  }

 private:
  std::shared_ptr<const ServedModel> attached() const {
    const std::lock_guard lock(mutex_);
    return attached_.lock();
  }

  mutable std::mutex mutex_;
  std::weak_ptr<const ServedModel> attached_;  // so that a swap frees the old model
};

}  // namespace cdib::detail
