#pragma once

#include <string>

#include "cdib/model/own_settings.hpp"
#include "cdib/model/slots.hpp"
#include "cdib/model/variants.hpp"
#include "cdib/train/gradient_learner.hpp"
#include "cdib/train/job.hpp"
#include "cdib/train/trainer.hpp"

namespace cdib {

/// Trains a model until its NDCG@10 on the validation cases stops rising, and returns it as it was at its best.
template <class Model>
Trained fit(const Split& data, const Settings& settings = {}, const FitOptions& options = {}) {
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
    if (!Model::Encoder::causal) info.settings.positions = Positions::last;
    const detail::Job job = detail::plan_job(data, info, options.from);
    detail::GradientLearner learner(detail::blueprint_of<Model>(info.settings, *job.events.log), job.events,
                                    info.settings, options.cluster);
    return detail::Trainer(job, learner, options).run();
  } else {
    throw Error("unreachable: a policy doesn't fit its slot");
  }
}

}  // namespace cdib
