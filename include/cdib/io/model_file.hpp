#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/data/time_unit.hpp"
#include "cdib/io/file_format.hpp"
#include "cdib/io/model_info.hpp"
#include "cdib/io/model_tensors.hpp"
#include "cdib/io/reading_json.hpp"
#include "cdib/io/safetensors.hpp"
#include "cdib/io/settings_json.hpp"
#include "cdib/io/split_json.hpp"

namespace cdib::detail {

inline nlohmann::json to_json(const ModelInfo& info) {
  std::vector<std::string> own_names;
  for (const auto& own : info.settings.own) own_names.push_back(own.first);
  return {
      {"name", info.name},
      {"encoder", info.encoder},
      {"head", info.head},
      {"policies", info.policies},
      {"settings", detail::to_json(info.settings)},
      {"own_settings", own_names},
      {"excludes_seen", info.excludes_seen},
      {"epochs", info.epochs},
      {"has_ranker", info.has_ranker},
      {"has_live_rule", info.has_live_rule},
      {"trained_on_validation", info.trained_on_validation},
      {"baskets", info.baskets},
      {"target_types", info.target_types},
      {"fingerprint", info.fingerprint},
      {"split", detail::to_json(info.split)},
      {"filters", detail::to_json(info.filters)},
      {"row_filter", info.row_filter},
      {"reading", info.reading ? reading_json(*info.reading) : nlohmann::json()},
      {"session_gap", info.session_gap},
      {"time_unit", name_of(info.time_unit)},
      {"last_time", info.last_time},
      {"item_vectors", {{"width", info.vector_width}, {"fingerprint", info.vector_fingerprint}}},
      {"item_text",
       {{"columns", info.item_text.columns}, {"prefix", info.item_text.prefix}, {"encoder", info.item_text.encoder}}},
      {"attributes",
       {{"columns", info.attribute_columns}, {"text", info.text_columns}, {"fingerprint", info.attribute_fingerprint}}},
      {"updated_after", info.updated_after ? nlohmann::json(*info.updated_after) : nlohmann::json()}};
}

/// Runs `read` on a file's description, and names the file in any error.
template <class Read>
auto read_description(const TensorFile& file, const Read& read) {
  try {
    return read(parse_json(file.metadata.at("description")));
  } catch (const nlohmann::json::exception& error) {
    throw InputError(concat(file.source, " is damaged: ", error.what()));
  } catch (const InputError& error) {
    throw InputError(concat(file.source, " is damaged, or needs a newer cdib: ", error.what()));
  }
}

inline ModelInfo model_info_from_json(const nlohmann::json& json) {
  // Settings that a file predates take the values of the frozen preset.
  ModelInfo info{.name = json.at("name").get<std::string>(),
                 .encoder = json.at("encoder").get<std::string>(),
                 .head = json.at("head").get<std::string>(),
                 .settings = preset("fast"),
                 .excludes_seen = json.at("excludes_seen").get<bool>(),
                 .epochs = integer_at<int>(json, "epochs"),
                 .fingerprint = json.at("fingerprint").get<std::string>(),
                 .split = split_rule_from_json(json.at("split")),
                 .filters = filters_from_json(json.at("filters")),
                 .row_filter = json.at("row_filter").get<std::string>(),
                 .time_unit = time_unit_named(json.at("time_unit").get<std::string>()),
                 .last_time = integer_at<std::int64_t>(json, "last_time")};
  if (!json.at("updated_after").is_null()) info.updated_after = integer_at<std::int64_t>(json, "updated_after");
  info.has_ranker = json.value("has_ranker", false);
  info.has_live_rule = json.value("has_live_rule", false);
  info.trained_on_validation = json.value("trained_on_validation", false);
  info.baskets = json.value("baskets", false);
  info.target_types = json.value("target_types", std::vector<std::string>());
  if (json.contains("item_vectors")) {
    info.vector_width = integer_at<int>(json["item_vectors"], "width");
    info.vector_fingerprint = json["item_vectors"].at("fingerprint").get<std::string>();
  }
  if (json.contains("item_text")) {
    const nlohmann::json& text = json["item_text"];
    info.item_text = {text.at("columns").get<std::vector<std::string>>(), text.at("prefix").get<std::string>(),
                      text.at("encoder").get<std::string>()};
  }
  if (json.contains("attributes")) {
    info.attribute_columns = json["attributes"].at("columns").get<std::vector<std::string>>();
    info.text_columns = json["attributes"].at("text").get<std::vector<std::string>>();
    info.attribute_fingerprint = json["attributes"].at("fingerprint").get<std::string>();
  }
  if (json.contains("reading") && !json["reading"].is_null())
    info.reading = std::make_shared<const ReadOptions>(reading_from_json(json["reading"]));
  info.session_gap = json.value("session_gap", 0.);
  info.policies = json.value("policies", "");
  assign_settings(info.settings, json.at("settings"));
  const auto own_names = json.value("own_settings", std::vector<std::string>());
  for (const auto& own : info.settings.own) {
    if (std::count(own_names.begin(), own_names.end(), own.first) == 0) throw InputError(unknown_setting(own.first));
  }
  check(info.settings);
  return info;
}

/// `source` is a path, or a stream and its name.
template <class... Source>
TensorFile read_model_file(bool with_training_part, const std::string& name, Source&&... source) {
  return read_tensor_file(
      source...,
      {.keep = [&](std::string_view tensor) { return with_training_part || !tensor.starts_with(training_part); },
       .check_metadata = [&](const auto& metadata) { model_format.require(metadata, name); }});
}

}  // namespace cdib::detail
