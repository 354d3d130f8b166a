#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "cdib/check.hpp"
#include "cdib/eval/ranking.hpp"
#include "cdib/io/model_file.hpp"
#include "cdib/train.hpp"
#include "cdib/train/checkpoint.hpp"
#include "cdib/train/job.hpp"

namespace cdib::test {

/// The sanitizers make tests fifteen times as slow, so under them the longest tests try fewer cases.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

/// Sizes that are no multiple of any tile.
inline Settings tiny(Settings settings = {}) {
  settings.epochs = 2;
  settings.threads = 2;
  settings.batch = 90;
  settings.width = 12;
  settings.feed_forward = 20;
  settings.max_length = 9;
  settings.denoiser_width = 10;
  return settings;
}

/// With short first stages, for a model that has some.
template <class Model>
Settings tiny_for(Settings settings = {}) {
  if (detail::IsAugmented<Model>) settings.own["inventor_epochs"] = 3;
  if constexpr (requires { &Model::Generator::warm_up; }) settings.own.emplace("warm_up", 1);
  if (std::is_same_v<Model, CoSeRec>) settings.own.emplace("hybrid_after", 2);
  return tiny(settings);
}

inline const Split& tiny_shop() {
  static const Split data = split(synthetic_shop({.users = 60, .items = 53, .mean_events = 14}), PerUserRatio{});
  return data;
}

inline const Trained& tiny_cdib() {
  static const Trained model = fit<Cdib>(tiny_shop(), tiny());
  return model;
}

/// Calls `visit(variant)` for each variant that has weights to learn.
template <class Visit>
void for_each_learned_variant(const Visit& visit) {
  for_each_variant([&]<class Model>(const Variant<Model>& variant) {
    if constexpr (detail::Learned<Model>) visit(variant);
  });
}

inline TrainingEvents training_events(const Split& data) { return detail::plan_job(data, {}, {}).events; }

template <class Model>
auto learner_for(const TrainingEvents& events, const Settings& settings, const detail::Cluster* cluster = nullptr) {
  using Learner = detail::GradientLearner<typename Model::Backend::Device>;
  return std::make_unique<Learner>(detail::spec_of<Model>(settings, events), events, settings, cluster);
}

/// Every event of these users' histories, with item numbers as given.
inline TrainingEvents events_of(const std::vector<std::vector<int>>& histories) {
  EventLog log;
  TrainingEvents events;
  for (const std::vector<int>& history : histories) {
    log.user_ids.add(std::to_string(log.user_count()));
    events.first_target.push_back(log.event_count() + 1);
    log.items.insert(log.items.end(), history.begin(), history.end());
    log.offsets.push_back(log.event_count());
    events.end.push_back(log.event_count());
  }
  log.times.resize(log.items.size());
  for (int item = 0; item <= *std::max_element(log.items.begin(), log.items.end()); ++item)
    log.item_ids.add(std::to_string(item));
  events.log = std::make_shared<const EventLog>(std::move(log));
  return events;
}

inline std::vector<float> floats_of(const detail::TensorFile& file, const std::string& name) {
  const std::span<const float> values = file.at(name).as<float>();
  return {values.begin(), values.end()};
}

template <class Pass>
std::vector<float> floats_of(const nn::Tensor<Pass>& tensor) {
  return {tensor.data, tensor.data + tensor.view().size()};
}

inline std::vector<float> shown_as(detail::Learner& learner, const std::vector<detail::Window>& batch,
                                   const std::string& name) {
  for (const detail::Shown& shown : learner.shown(batch, 1)) {
    if (shown.name == name) return shown.values;
  }
  throw Error("nothing is shown as " + name);
}

inline std::span<float> values_of(detail::StoredTensor& tensor) { return tensor.bytes.edit<float>(); }

/// The largest difference, as a share of the largest expected value or of `floor`. NaN if any value is.
inline double relative_gap(std::span<const float> found, std::span<const float> expected, double floor = 1e-30) {
  if (found.size() != expected.size()) return NAN;
  double gap = 0;
  double scale = floor;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(found[i])) return NAN;
    gap = std::max<double>(gap, std::abs(found[i] - expected[i]));
    scale = std::max<double>(scale, std::abs(expected[i]));
  }
  return gap / scale;
}

using detail::total_loss;

inline Ids raw_history(const Cases& cases, const Case& one) {
  Ids history;
  for (std::int32_t e = cases.log->offsets[one.user]; e < one.target; ++e)
    history.push_back(cases.log->item_ids[cases.log->items[e]]);
  history.of_user(cases.log->user_ids[one.user]);
  return history;
}

}  // namespace cdib::test
