#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/serve/servable.hpp"
#include "cdib/serve/served_model.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/io/model_file.hpp"
#include "cdib/live/state_file.hpp"
#include "cdib/serve/probe.hpp"
#endif

namespace cdib::detail {

CDIB_ENGINE TensorFile read_model(const std::filesystem::path& path, bool with_training_part);
CDIB_ENGINE void write_model(const std::filesystem::path& path, const TensorFile& file);

/// Serves a file as one of these types that has its policies' names and gives its probe's scores.
CDIB_ENGINE std::shared_ptr<const ServedModel> serve(const TensorFile& file, std::span<const Servable> types);

template <class... Models, class Default = Host>
std::shared_ptr<const ServedModel> serve(const TensorFile& file) {
  return serve(file, servables<Default, Models...>());
}

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE TensorFile read_model(const std::filesystem::path& path, bool with_training_part) {
  return read_model_file(with_training_part, path.string(), path);
}

CDIB_ENGINE void write_model(const std::filesystem::path& path, const TensorFile& file) {
  write_tensor_file(path, file);
}

CDIB_ENGINE std::shared_ptr<const ServedModel> serve(const TensorFile& file, std::span<const Servable> types) {
  const ModelInfo info = read_description(file, model_info_from_json);
  const auto catalogue = catalogue_in(file);
  const Probe probe =
      read_description(file, [&](const nlohmann::json& json) { return Probe(json, catalogue->ids.size()); });

  const std::shared_ptr<const live::State> state = live::state_of(file, info);

  std::vector<Servable> likeliest_first(types.begin(), types.end());
  std::stable_partition(likeliest_first.begin(), likeliest_first.end(),
                        [&](const Servable& type) { return type.classes == probe.classes(); });
  std::string refusal;
  for (const Servable& type : likeliest_first) {
    if (type.encoder != info.encoder || type.head != info.head) continue;
    try {
      auto model = std::make_shared<const ServedModel>(info, catalogue, type.scorers(file, info.settings, catalogue),
                                                       trends_in(file, *catalogue), state);
      if (info.has_live_rule && !model->scorers.live_rule)
        throw InputError(concat(file.source, " is damaged: a ", info.name, " model has no live rule"));
      if (probe.agrees_with(*model, type)) return model;
      if (type.classes == probe.classes())
        throw InputError(concat(file.source,
                                " doesn't give the scores that it was saved with: its weights, or the code of '",
                                type.classes, "', have changed"));
      throw InputError(concat(file.source, " was trained with the encoder and head '", probe.classes(), "', and '",
                              type.classes, "' doesn't give its scores: name its type, as in load<ThatModel>(path)"));
    } catch (const InputError& error) {
      if (refusal.empty()) refusal = error.what();
    }
  }
  if (!refusal.empty()) throw InputError(refusal);
  const std::string parts = concat(" with the encoder '", info.encoder, "' and the head '", info.head, "'");
  throw InputError(concat(file.source, " holds a '", info.name, "' model", info.encoder.empty() ? "" : parts,
                          ": name its type, as in load<ThatModel>(path)"));
}

#endif

}  // namespace cdib::detail
