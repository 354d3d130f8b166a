#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>

#include "cdib/data/training_events.hpp"
#include "cdib/model/tensor_file.hpp"
#include "cdib/nn/builder.hpp"

namespace cdib {

/// What an augmenter is given.
struct AugmenterContext {
  const TrainingEvents& events;
  const Settings& settings;  ///< With none left open.
  /// Reports an epoch of the augmenter's own training, of at most so many. False means that it should stop.
  std::function<bool(int epoch, int epochs)> go_on;
  /// The weights of the same model without the augmenter, trained for at most so many epochs.
  std::function<detail::TensorFile(int epochs)> trained_without;
};

/// An augmenter changes the training histories once, before a fit. A resumed run repeats that, and must get the same.
///   augmenter(context, model)     the events to train on, with the same users and items. `model` is an empty object
///                                 of the model's type.
template <class A, class Model>
concept AugmenterPolicy = std::constructible_from<A, nn::Builder> &&
    requires(const A augmenter, const AugmenterContext& context, Model model) {
  { augmenter(context, model) } -> std::same_as<TrainingEvents>;
};

/// The log with `count` of the invented items in front of each user's events. The targets are the same.
inline TrainingEvents with_invented_items(const TrainingEvents& events, std::span<const int> invented, int count) {
  const EventLog& real = *events.log;
  const auto is_item = [&](int item) { return item >= 0 && item < real.item_count(); };
  if (std::ssize(invented) != std::int64_t{count} * real.user_count() || !std::ranges::all_of(invented, is_item))
    throw InputError(detail::concat("with_invented_items needs ", count, " of the log's items for each user"));
  if (std::int64_t{count} * real.user_count() + real.event_count() > std::int64_t{detail::max_events})
    throw InputError("the log is too long to add invented items to: invent fewer");
  EventLog log = detail::empty_like(real);
  log.user_ids = real.user_ids;
  log.item_ids = real.item_ids;
  TrainingEvents longer{nullptr, events.first_target, events.end, count, events.vectors, events.attributes};
  for (std::int32_t user = 0; user < real.user_count(); ++user) {
    const std::int32_t begin = real.offsets[user], end = real.offsets[user + 1];
    const auto own = invented.subspan(static_cast<std::size_t>(user) * count, count);
    log.items.insert(log.items.end(), own.begin(), own.end());
    log.times.insert(log.times.end(), count, begin < end ? real.times[begin] : 0);
    if (!real.types.empty()) log.types.insert(log.types.end(), count, 0);
    for (std::int32_t e = begin; e < end; ++e) detail::copy_event(real, e, real.items[e], log);
    log.offsets.push_back(log.event_count());
    longer.first_target[user] += (user + 1) * count;
    longer.end[user] += (user + 1) * count;
  }
  longer.log = std::make_shared<const EventLog>(std::move(log));
  return longer;
}

}  // namespace cdib
