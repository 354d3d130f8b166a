#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cdib/model/own_settings.hpp"
#include "cdib/model/slots.hpp"
#include "cdib/model/variants.hpp"
#include "cdib/train/augment.hpp"
#include "cdib/train/gradient_learner.hpp"
#include "cdib/train/job.hpp"
#include "cdib/train/trainer.hpp"

namespace cdib {

template <class Model>
Trained fit(const Split& data, const Settings& settings = {}, const FitOptions& options = {});

namespace detail {

/// Replaces the job's events by longer histories. A resumed run invents them anew, and gets the same.
template <class Model>
void augment(Job& job, const Split& data, const FitOptions& options) {
  if (!options.checkpoint.empty() && rank_in(options.cluster) == 0) require_writable(options.checkpoint);
  const Stopwatch clock;
  const Settings& settings = job.info.settings;
  std::optional<Trained> guide = options.from;
  if (Model::Inventor::needs_recommender && !guide) {
    using Plainer = typename Model::Unaugmented;
    const std::vector<OwnSetting> declared = layout_of<Plainer>(settings, any_size, any_size).own_settings;
    Settings plain = settings;
    // Not the setting epochs, which a resumed run may raise.
    plain.epochs = std::min(static_cast<int>(settings.own.at("inventor_epochs")), usual_epochs(job));
    plain.trend_weight = plain.pair_weight = 0;
    plain.own.clear();
    for (const OwnSetting& own : declared) plain.own[own.name] = settings.own.at(own.name);
    guide = fit<Plainer>(data, plain, {.on_progress = options.on_progress, .stop = options.stop});
  }
  Augmentation<typename Model::Encoder, typename Model::Backend::Device> augmentation(
      job.events, settings, Model::Inventor::needs_recommender ? &file_of(guide.value()) : nullptr);
  job.events = augmentation.run([&](int epoch, int epochs) {
    if (options.on_progress)
      options.on_progress({epoch, epochs, 0, 1, 0, clock.seconds(), nullptr, &settings, &job.valid});
    return !options.stop.stop_requested();
  });
  job.seconds_to_prepare = clock.seconds();
}

}  // namespace detail

/// Trains a model until its NDCG@10 on the validation cases stops rising, and returns it as it was at its best.
template <class Model>
Trained fit(const Split& data, const Settings& settings, const FitOptions& options) {
  ModelInfo info{
      .name = std::string(detail::variant_of<Model>().name), .settings = settings, .row_filter = options.row_filter};
  if constexpr (!detail::Learned<Model>) {
    info.settings = detail::completed(settings, {});
    detail::PopularityLearner<typename Model::Backend> learner;
    return detail::Trainer(detail::plan_job(data, info, options.from), learner, options).run();
  } else if constexpr (detail::policies_fit<Model>()) {
    info.settings = detail::completed(
        settings, detail::layout_of<Model>(settings, detail::any_size, detail::any_size).own_settings);
    info.encoder = Model::Encoder::name;
    info.head = Model::Head::name;
    if (!detail::TrainsAtEveryPosition<typename Model::Encoder>) info.settings.positions = Positions::last;
    if (!detail::HasRepeatBias<typename Model::Head>) info.settings.repeat_bias = false;
    detail::Job job = detail::plan_job(data, info, options.from);
    if constexpr (detail::IsAugmented<Model>) detail::augment<Model>(job, data, options);
    auto blueprint = detail::blueprint_of<Model>(job.info.settings, job.events);
    if (blueprint.layout.serves_users) {
      const auto catalogue = std::make_shared<detail::Catalogue>(*job.catalogue);
      catalogue->users = job.events.log->user_ids;
      job.catalogue = catalogue;
    }
    detail::GradientLearner learner(std::move(blueprint), job.events, job.info.settings, options.cluster);
    return detail::Trainer(job, learner, options).run();
  } else {
    throw Error("unreachable: a policy doesn't fit its slot");
  }
}

}  // namespace cdib
