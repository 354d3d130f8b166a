#pragma once

#include <doctest/doctest.h>

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "support/models.hpp"

namespace cdib::test {

/// A model's generator, past any warm-up. Item i's vector is made to start with i, and the blank with -1.
template <class Model>
struct ViewRig {
  Settings settings;
  std::unique_ptr<detail::GradientLearner<Host::Device>> learner;
  int items, users;

  ViewRig(const TrainingEvents& events, std::map<std::string, double> own)
      : settings(tiny({.dropout = 0, .own = std::move(own)})),
        items(events.log->item_count()),
        users(events.log->user_count()) {
    settings.max_length = 10;
    learner = learner_for<Model>(events, settings);
    learner->start_epoch(learner->warm_up() + 1, events, false);
    detail::TensorFile weights = learner->weights();
    for (int item = 0; item < items; ++item)
      values_of(weights.tensors.at("items"))[item * 12] = static_cast<float>(item);
    if (weights.tensors.contains("training.generator.blank"))
      values_of(weights.tensors.at("training.generator.blank"))[0] = -1;
    learner->start_from(weights);
  }

  template <class Look>
  void look(const std::vector<detail::Window>& windows, int step, const Look& at_views) {
    detail::WeightLayout layout;
    const nn::Builder builder(layout, settings, items, users);
    const detail::Backbone<Transformer, Softmax> backbone(builder);
    const typename Model::Generator generator(builder / "training" / "generator");
    learner->with_batch(windows, step, [&](const detail::StepContext<Host::Device>& context) {
      const std::vector<int> inputs(context.batch.items.data, context.batch.items.data + context.batch.items.count);
      Step in_step(context, backbone);
      at_views(generator(in_step, None{}));
      CHECK(std::equal(inputs.begin(), inputs.end(), context.batch.items.data));
    });
  }
};

/// The item ids of each view of each window, with -1 for a masked one.
template <class Model>
std::vector<std::vector<std::vector<int>>> views_of(const TrainingEvents& events,
                                                    const std::vector<detail::Window>& windows, int step,
                                                    std::map<std::string, double> own = {}) {
  std::vector<std::vector<std::vector<int>>> all;
  ViewRig<Model>(events, std::move(own)).look(windows, step, [&](const auto& views) {
    for (const auto& view : views) {
      auto& ids = all.emplace_back(windows.size());
      CHECK(view.windows.offsets[view.windows.count] == view.inputs.rows);
      for (int w = 0; w < view.windows.count; ++w) {
        CHECK(view.windows.length(w) <= view.windows.longest);
        for (int r = view.windows.offsets[w]; w < std::ssize(ids) && r <= view.windows.last[w]; ++r)
          ids[w].push_back(static_cast<int>(view.inputs.view()(r, 0)));
      }
    }
  });
  return all;
}

}  // namespace cdib::test
