#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "cdib/data/split.hpp"
#include "cdib/data/training_events.hpp"
#include "cdib/eval/queries.hpp"
#include "cdib/model/item_table.hpp"
#include "cdib/train/trained.hpp"

// What an update learns from, and where it starts. docs/updates.md has the reasons.
namespace cdib::detail {

inline constexpr int update_epochs = 3;
inline constexpr double update_rate_fraction = 0.25;

/// The time, in a log's unit, up to which a model has learned.
inline std::int64_t learned_until(const Trained& model, const EventLog& log) {
  return convert_time(model.info().last_time, model.info().time_unit, log.time_unit);
}

/// Empty for a model without a vector for each.
inline Vocabulary users_of(const Trained& model) {
  const TensorFile& file = file_of(model);
  return file.tensors.contains(concat(user_ids_name, ".ends")) ? ids_in(file, user_ids_name) : Vocabulary();
}

/// Makes older events targets too. With n new events, the r-th newest of the others is one with probability
/// n / (n + 4 r). Each user draws once, since a user's targets must be the last events.
inline void add_replay(TrainingEvents& events, std::int64_t known_until, std::uint64_t key) {
  const EventLog& log = *events.log;
  std::vector<std::int64_t> older;
  double fresh = 0;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < events.end[user]; ++e)
      log.times[e] <= known_until ? older.push_back(log.times[e]) : static_cast<void>(++fresh);
  }
  std::ranges::sort(older, std::greater());
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    const double draw = (static_cast<double>(subkey(key, log.user_ids[user]) >> 11) + 1) / 0x1p53;
    const auto reach =
        static_cast<std::size_t>(std::min(fresh / 4 * (1 / draw - 1), static_cast<double>(older.size())));
    if (reach == 0) continue;
    const auto times = log.times.begin();
    const auto first = std::lower_bound(times + log.offsets[user], times + events.end[user], older[reach - 1]) - times;
    events.first_target[user] =
        std::clamp(static_cast<std::int32_t>(first), log.offsets[user] + 1, events.first_target[user]);
  }
}

/// For each new item, the events on it that follow an item that the model knows, as cases of the model's catalogue.
inline Cases cases_before_new_items(const TrainingEvents& events, const Vocabulary& known,
                                    std::vector<std::int32_t>& targets) {
  constexpr int most_of_an_item = 32;
  const EventLog& whole = *events.log;
  EventLog log = empty_like(whole);
  log.user_ids = whole.user_ids;
  log.item_ids = known;
  log.dropped = nullptr;
  Cases cases;
  std::vector<int> taken(whole.item_count());
  for (std::int32_t user = 0; user < whole.user_count(); ++user) {
    for (std::int32_t e = whole.offsets[user]; e < events.end[user]; ++e) {
      const std::int32_t item = whole.items[e];
      if (item < known.size()) {
        copy_event(whole, e, item, log);
        continue;
      }
      std::int32_t end = log.event_count();
      while (whole.has_baskets() && end > log.offsets.back() && log.times[end - 1] == whole.times[e]) --end;
      if (end == log.offsets.back() || ++taken[item] > most_of_an_item) continue;
      cases.warm.push_back({user, end});
      targets.push_back(item);
    }
    log.offsets.push_back(log.event_count());
  }
  cases.log = std::make_shared<const EventLog>(std::move(log));
  return cases;
}

/// The previous model's weights, with a row for each new item: the mean of the known rows, moved towards the states
/// that preceded the item. A model whose table is made of parts, or whose scores are no dot products, gets none.
inline TensorFile starting_weights(const Trained& previous, const TrainingEvents& events, int threads) {
  TensorFile file = file_of(previous);
  const ServedModel& model = served(previous);
  const int known = previous.items().size(), all = events.log->item_count();
  const bool is_plain = previous.info().vector_width == 0 && !file.tensors.contains(ItemTable::learned_name);
  if (all == known || !is_plain || model.scorers.has_own_scores || !file.tensors.contains(ItemTable::finished_name))
    return file;

  std::vector<std::int32_t> targets;
  const Cases cases = cases_before_new_items(events, previous.items(), targets);
  Queries queries(*cases.log);
  for (const auto [user, end] : cases.warm) queries.add(user, end, 0);
  const Vectors states = model.scorers.model->query_vectors(queries.request(false, threads));

  StoredTensor& table = file.tensors.at(ItemTable::finished_name);
  const std::size_t width = table.shape.at(1);
  const std::span<const float> old = table.as<float>();
  std::vector<float> mean(width), rows(old.begin(), old.end());
  for (std::size_t i = 0; i < old.size(); ++i) mean[i % width] += old[i] / static_cast<float>(known);
  double spread = 0;
  for (std::size_t i = 0; i < old.size(); ++i) spread += std::pow(old[i] - mean[i % width], 2) / known;

  rows.resize(all * width);
  for (std::size_t i = 0; i < states.values.size(); ++i)
    rows[targets[i / width] * width + i % width] += states.values[i];
  for (int item = known; item < all; ++item) {
    const std::span row = std::span(rows).subspan(item * width, width);
    normalise(row);
    const RandomRow noise(subkey(1, events.log->item_ids[item]), 0);
    for (std::size_t c = 0; c < width; ++c)
      row[c] = static_cast<float>(mean[c] + 0.3 * std::sqrt(spread) * row[c] +
                                  ItemTable::usual_deviation * noise.normal(static_cast<int>(c)));
  }
  table = StoredTensor::of<float>(rows, {all, static_cast<std::int64_t>(width)});
  return file;
}

/// By the model's user ids if it has any, and otherwise by each user's first time.
inline int count_new_users(const Split& data, const Trained& previous) {
  const EventLog& log = *data.log;
  const Vocabulary known = users_of(previous);
  const std::int64_t known_until = learned_until(previous, log);
  int count = 0;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    const bool trains = data.train_end[user] > log.offsets[user];
    count += trains && log.times[log.offsets[user]] > known_until && !known.find(log.user_ids[user]) ? 1 : 0;
  }
  return count;
}

/// The same events with the newest fifth of the new ones as validation cases. None if those would say too little.
inline std::optional<Split> with_newest_held_out(const Split& data, const Trained& previous) {
  constexpr std::size_t fewest_cases = 30;
  const EventLog& log = *data.log;
  if (!std::holds_alternative<NoSplit>(data.rule) || log.time_unit == TimeUnit::order ||
      previous.info().time_unit == TimeUnit::order)
    return std::nullopt;
  const std::int64_t known_until = learned_until(previous, log);
  std::vector<std::int64_t> times;
  std::ranges::copy_if(log.times, std::back_inserter(times), [&](std::int64_t time) { return time > known_until; });
  if (times.size() < 5 * fewest_cases) return std::nullopt;
  const std::int64_t cut = time_at_share(times, 0.8);
  const std::int64_t end = std::ranges::max(times);
  if (cut == std::ranges::min(times) || end == INT64_MAX) return std::nullopt;
  Split earlier = split(log, AtTime{.test = 0, .valid_from = cut, .test_from = end + 1}, {}, data.item_vectors);
  return earlier.valid.warm.size() >= fewest_cases ? std::optional(std::move(earlier)) : std::nullopt;
}

}  // namespace cdib::detail
