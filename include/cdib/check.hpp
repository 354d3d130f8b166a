#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cdib/train.hpp"
#include "cdib/train/job.hpp"

namespace cdib {
namespace detail {

inline void scramble(std::span<float> values, std::uint64_t key, float deviation) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] += deviation * RandomRow(key, i).normal(0);
}

/// The weighted sum of the losses since it was last asked for.
inline double total_loss(Learner& learner) {
  double total = 0;
  for (const LossTerm& term : learner.losses()) total += term.weight * term.value;
  learner.clear_losses();
  return total;
}

/// Compares a gradient with finite differences of `loss`, along a random direction that goes uphill in every element.
inline void require_gradient(const std::string& name, std::span<float> values, std::span<const float> gradient,
                             const std::function<double()>& loss) {
  const std::vector<float> start(values.begin(), values.end());
  const RandomRow draws(3, values.size());
  const auto direction = [&](std::size_t i) {
    return (gradient[i] < 0 ? -1.F : 1.F) * (0.2F + draws.uniform(static_cast<int>(i)));
  };
  const auto loss_at = [&](float distance) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = start[i] + distance * direction(i);
    return loss();
  };
  double expected = 0;
  for (std::size_t i = 0; i < values.size(); ++i) expected += gradient[i] * direction(i);
  const float distance = 0.01F / std::sqrt(static_cast<float>(values.size()));
  const double rounding = 3e-7 * std::abs(loss_at(0)) / distance;

  // The least-squares fit to central differences at this many distances, from half the full one up to it.
  const auto finite_difference = [&](int count) {
    double rises = 0, squares = 0;
    for (int i = 0; i < count; ++i) {
      const float step = distance * (1 - 0.5F * static_cast<float>(i) / static_cast<float>(count));
      rises += step * (loss_at(step) - loss_at(-step));
      squares += 2.0 * step * step;
    }
    loss_at(0);
    return rises / squares;
  };
  // A loss whose terms cancel, as the score entropy's do, has more rounding error than its size suggests. So a miss is
  // measured again at many distances, which averages that error out and leaves a wrong gradient as wrong as it was.
  double found = 0;
  for (const int count : {1, 64}) {
    found = finite_difference(count);
    if (std::abs(found - expected) <= 0.01 * expected + rounding) return;
  }
  throw Error(concat("the gradient of '", name, "' gives a directional derivative of ", expected,
                     ", but finite differences give ", found));
}

/// A model small enough to differentiate numerically, in sizes that are no multiple of any tile.
inline Settings shrunk(Settings settings) {
  settings.threads = 1;
  settings.batch = settings.positions == Positions::all ? 24 : 4;
  settings.dropout = 0.2;
  settings.gradient_samples = 0;
  settings.width = 12;
  settings.heads = 2;
  settings.feed_forward = 20;
  settings.max_length = 9;
  settings.denoiser_width = 10;
  settings.diffusion_steps = 3;
  settings.beta = 3;  // so that no loss drowns another
  return settings;
}

inline TrainingEvents all_events_of(EventLog log) { return first_job(split(std::move(log), NoSplit{}), {}).events; }

inline void check_gradients(const Introspection& model, const Settings& settings, const TrainingEvents& events) {
  const EpochPlan plan(events, settings, 1);
  const auto learner = model.learner(events, settings, nullptr);
  learner->start_epoch(learner->warm_up() + 1, events, false);
  TensorFile weights = learner->weights();
  std::erase_if(weights.tensors, [](const auto& named) { return named.second.dtype != dtype_of<float>(); });
  for (auto& named : weights.tensors) scramble(named.second.bytes.edit<float>(), subkey(1, named.first), 0.25F);
  const auto gradients = [&] {
    learner->start_from(weights);
    learner->clear_losses();
    return learner->gradients(plan.batch(0), 1);
  };
  learner->hold_stopped_values();
  const TensorFile found = gradients();
  for (auto& named : weights.tensors) {
    require_gradient(named.first, named.second.bytes.edit<float>(), found.at(named.first).as<float>(), [&] {
      gradients();
      return total_loss(*learner);
    });
  }
}

/// The states that are scored in a window of a user's events 1 to 8, after those from `first_changed` on have changed.
inline std::vector<Shown> states_after_changes(const Introspection& model, const Settings& settings,
                                               int first_changed) {
  EventLog log = synthetic_shop({.users = 3, .items = 53, .mean_events = 60});
  for (int e = first_changed; e < log.offsets[1]; ++e) log.items[e] = (log.items[e] + 1) % log.item_count();
  const Window window{0, 1, 8, settings.positions == Positions::all ? 8 : 1};
  // What a policy works out beforehand, such as a graph, may count the training targets; so it is kept from this user.
  TrainingEvents events = all_events_of(std::move(log));
  events.end[0] = events.first_target[0];
  std::vector<Shown> shown = model.learner(events, settings, nullptr)->shown({&window, 1}, 1);
  std::erase_if(shown, [](const Shown& one) { return one.name != scored_states; });
  return shown;
}

inline void check_leakage(const Introspection& model, const Settings& settings) {
  const std::vector<Shown> before = states_after_changes(model, settings, 1000);
  if (states_after_changes(model, settings, 1).front().values == before.front().values)
    throw Error("the encoder's states don't depend on the history");
  for (int position = 0; position < 8; ++position) {
    const std::vector<Shown> after = states_after_changes(model, settings, position + 2);
    for (std::size_t view = 0; view < before.size(); ++view) {
      const int width = before[view].width;
      const bool last_only = std::ssize(before[view].values) < 8 * width;
      const auto row = [&](const Shown& states) { return states.values.begin() + (last_only ? 0 : position * width); };
      if ((last_only && position < 7) || std::equal(row(before[view]), row(before[view]) + width, row(after[view])))
        continue;
      throw Error(concat("a target leaks: the state at position ", position + 1, " of the ",
                         view == 0 ? "original" : "view", " changes with its target or with later events. A policy ",
                         "that reads ahead must not claim to be causal or aligned"));
    }
  }
}

}  // namespace detail

/// Checks a small model of this variant, with dropout on: that each weight's gradient agrees with finite differences,
/// and that no state which is scored depends on its target or on later events. Throws Error with the first fault.
/// Of the settings, those for sizes are replaced.
template <class Model>
void check_variant(Settings settings = {}) {
  static_assert(detail::Learned<Model>, "cdib: check_variant needs a model made of policies");
  if (!detail::TrainsAtEveryPosition<typename Model::Encoder>) settings.positions = Positions::last;
  const detail::Introspection model = method_of<Model>().anatomy;
  settings = detail::shrunk(settings);
  settings = detail::completed(settings, model.own_settings(settings));
  detail::check_gradients(model, settings,
                          detail::all_events_of(synthetic_shop({.users = 60, .items = 53, .mean_events = 14})));
  if (!Model::Encoder::causal) settings.positions = Positions::last;  // a cloze reads ahead on purpose
  detail::check_leakage(model, settings);
}

}  // namespace cdib
