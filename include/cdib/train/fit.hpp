#pragma once

#include <filesystem>
#include <string_view>

#include "cdib/core/compiled.hpp"
#include "cdib/data/split.hpp"
#include "cdib/eval/evaluate.hpp"
#include "cdib/train/introspection.hpp"
#include "cdib/train/options.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/train/run_fit.hpp"
#endif

namespace cdib {

namespace detail {

CDIB_ENGINE Trained fit_model(const Introspection& model, std::string_view name, const Split& data,
                              const Settings& settings, const FitOptions& options);

/// Of the model that a checkpoint's run is training.
CDIB_ENGINE ModelInfo checkpoint_info(const std::filesystem::path& path);

#if CDIB_DEFINES_ENGINE
CDIB_ENGINE ModelInfo checkpoint_info(const std::filesystem::path& path) {
  return read_description(read_checkpoint(path),
                          [](const nlohmann::json& json) { return model_info_from_json(json.at("model")); });
}

CDIB_ENGINE Trained fit_model(const Introspection& model, std::string_view name, const Split& data,
                              const Settings& settings, const FitOptions& options) {
  return run_fit(model, name, data, settings, options);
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
