#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "cdib/core/compiled.hpp"
#include "cdib/data/split.hpp"
#include "cdib/eval/evaluate.hpp"
#include "cdib/train/introspection.hpp"
#include "cdib/train/options.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/train/refit.hpp"
#endif

namespace cdib {

namespace detail {

CDIB_ENGINE Trained fit_model(const Introspection& model, std::string_view name, const Split& data,
                              const Settings& settings, const FitOptions& options);

/// Of the model that a checkpoint's run is training.
CDIB_ENGINE ModelInfo checkpoint_info(const std::filesystem::path& path);

/// For `ranker_from`: the model with its ranker fed a split's later training events.
CDIB_ENGINE Recommender with_state_caught_up(const Recommender& model, const Split& data);

#if CDIB_DEFINES_ENGINE
CDIB_ENGINE Recommender with_state_caught_up(const Recommender& model, const Split& data) {
  const ServedModel& old = served(model);
  if (!old.info.has_ranker) return model;
  return Recommender(std::make_shared<const ServedModel>(old.info, old.catalogue, old.scorers, old.trends,
                                                         std::make_shared<const live::State>(caught_up(old, data))));
}

CDIB_ENGINE ModelInfo checkpoint_info(const std::filesystem::path& path) { return model_info_in(path); }

CDIB_ENGINE Trained fit_model(const Introspection& model, std::string_view name, const Split& data,
                              const Settings& settings, const FitOptions& options) {
  return (options.train_on_validation ? fit_with_validation : run_fit)(model, name, data, settings, options);
}
#endif

}  // namespace detail

/// Trains a model until its NDCG@10 on the validation cases stops rising, and returns it as it was at its best.
template <class Model>
Trained fit(const Split& data, const Settings& settings = {}, const FitOptions& options = {}) {
  return detail::fit_model(detail::introspection_of<Model>(), detail::variant_of<Model>().name, data, settings,
                           options);
}

}  // namespace cdib
