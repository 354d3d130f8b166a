#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/core/settings.hpp"
#include "cdib/data/time_unit.hpp"
#include "cdib/data/vocabulary.hpp"
#include "cdib/io/file_format.hpp"
#include "cdib/io/safetensors.hpp"
#include "cdib/io/settings_json.hpp"
#include "cdib/io/split_json.hpp"
#include "cdib/nn/weights.hpp"

namespace cdib {

/// What a model file says about its model.
struct ModelInfo {
  std::string name{};     ///< The variant's, or "custom".
  std::string encoder{};  ///< The names of the two policies that serving needs; empty for `popularity`.
  std::string head{};
  Settings settings{};
  bool excludes_seen = false;  ///< What `Seen::automatic` means for this model.
  int epochs = 0;              ///< How many its weights were trained for.

  std::string fingerprint{};  ///< Of the log that it was trained on, before filters.
  SplitRule split{};
  Filters filters{};
  std::string row_filter{};  ///< As `FitOptions` gave it.
  TimeUnit time_unit = TimeUnit::order;
  std::int64_t last_time = 0;                   ///< Of the newest event that it was trained on.
  std::optional<std::int64_t> updated_after{};  ///< The `last_time` of the model that it went on from.

  int vector_width = 0;  ///< Of the item vectors that it was trained with, if any.
  std::string vector_fingerprint{};

  bool excludes(Seen seen) const { return seen == Seen::automatic ? excludes_seen : seen == Seen::exclude; }
  double trend_weight() const { return settings.trend_half_life ? settings.trend_weight.value_or(0) : 0; }
  double pair_weight() const { return settings.trend_half_life ? settings.pair_weight.value_or(0) : 0; }
  bool follows_trends() const { return trend_weight() > 0 || pair_weight() > 0; }
  bool has_repeat_bias() const { return !encoder.empty() && settings.repeat_bias; }
};

namespace detail {

inline nlohmann::json to_json(const ModelInfo& info) {
  std::vector<std::string> own_names;
  for (const auto& own : info.settings.own) own_names.push_back(own.first);
  return {{"name", info.name},
          {"encoder", info.encoder},
          {"head", info.head},
          {"settings", detail::to_json(info.settings)},
          {"own_settings", own_names},
          {"excludes_seen", info.excludes_seen},
          {"epochs", info.epochs},
          {"fingerprint", info.fingerprint},
          {"split", detail::to_json(info.split)},
          {"filters", detail::to_json(info.filters)},
          {"row_filter", info.row_filter},
          {"time_unit", name_of(info.time_unit)},
          {"last_time", info.last_time},
          {"item_vectors", {{"width", info.vector_width}, {"fingerprint", info.vector_fingerprint}}},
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
  if (json.contains("item_vectors")) {
    info.vector_width = integer_at<int>(json["item_vectors"], "width");
    info.vector_fingerprint = json["item_vectors"].at("fingerprint").get<std::string>();
  }
  assign_settings(info.settings, json.at("settings"));
  const auto own_names = json.value("own_settings", std::vector<std::string>());
  for (const auto& own : info.settings.own) {
    if (std::count(own_names.begin(), own_names.end(), own.first) == 0) throw InputError(unknown_setting(own.first));
  }
  check(info.settings);
  return info;
}

template <class T>
void put_list(TensorFile& file, const std::string& name, std::span<const T> values) {
  file.tensors[name] = StoredTensor::of(values, {static_cast<std::int64_t>(values.size())});
}

template <class T>
std::span<const T> list_in(const TensorFile& file, const std::string& name) {
  const StoredTensor& tensor = file.at(name);
  if (tensor.dtype != dtype_of<T>())
    throw InputError(concat(file.source, " is damaged: '", name, "' holds ", tensor.dtype));
  return tensor.as<T>();
}

/// Ids are stored as their bytes, joined, and the offset at which each ends.
inline void put_ids(TensorFile& file, const std::string& name, const Vocabulary& ids) {
  std::vector<std::uint8_t> text;
  std::vector<std::int64_t> ends;
  for (std::int32_t i = 0; i < ids.size(); ++i) {
    text.insert(text.end(), ids[i].begin(), ids[i].end());
    ends.push_back(static_cast<std::int64_t>(text.size()));
  }
  put_list<std::uint8_t>(file, name + ".text", text);
  put_list<std::int64_t>(file, name + ".ends", ends);
}

inline Vocabulary ids_in(const TensorFile& file, const std::string& name) {
  const auto bytes = list_in<std::uint8_t>(file, name + ".text");
  const std::string text(bytes.begin(), bytes.end());
  Vocabulary ids;
  std::int64_t begin = 0;
  for (const std::int64_t end : list_in<std::int64_t>(file, name + ".ends")) {
    const std::int32_t number = ids.size();
    if (end <= begin || end > std::ssize(text) ||
        ids.add(std::string_view(text).substr(begin, end - begin)) != number) {
      throw InputError(
          concat(file.source, " is damaged: entry ", number, " of '", name, "' is empty, cut or repeated"));
    }
    begin = end;
  }
  return ids;
}

inline bool all_finite(std::span<const float> values) {
  int faults = 0;  // a loop that never leaves early is vectorised
  for (const float x : values) faults |= math::is_finite(x) ? 0 : 1;
  return faults == 0;
}

/// A weight's values, checked against its shape. A table may have fewer rows if `may_grow`.
inline std::span<const float> weight_in(const TensorFile& file, const std::string& name, nn::Weight weight,
                                        bool may_grow = false) {
  const auto values = list_in<float>(file, name);
  const std::vector<std::int64_t>& shape = file.at(name).shape;
  if (shape.size() != 2 || shape[1] != weight.cols || (may_grow ? shape[0] > weight.rows : shape[0] != weight.rows)) {
    throw InputError(concat(file.source, ": the weight '", name, "' is not ", weight.rows, " x ", weight.cols));
  }
  if (!all_finite(values)) {
    throw InputError(concat(file.source, ": the weight '", name, "' is not finite"));
  }
  return values;
}

/// Decayed counts, one for each of `items`.
inline std::span<const float> counts_in(const TensorFile& file, const std::string& name, int items) {
  const auto counts = list_in<float>(file, name);
  if (std::ssize(counts) != items || !all_finite(counts) || std::ranges::any_of(counts, [](float x) { return x < 0; }))
    throw InputError(concat(file.source, " is damaged: '", name, "' lacks a sound count for each id"));
  return counts;
}

inline constexpr const char* item_ids_name = "catalogue.ids";
inline constexpr const char* item_counts_name = "catalogue.counts";
inline constexpr const char* item_trends_name = "catalogue.trends";
inline constexpr const char* served_user_ids_name = "catalogue.users";
inline constexpr const char* user_ids_name = "training.user_ids";

inline TensorFile without_training_part(TensorFile file) {
  std::erase_if(file.tensors, [](const auto& named) { return named.first.starts_with(training_part); });
  return file;
}

/// `source` is a path, or a stream and its name.
template <class... Source>
TensorFile read_model_file(bool with_training_part, const std::string& name, Source&&... source) {
  return read_tensor_file(
      source...,
      {.keep = [&](std::string_view tensor) { return with_training_part || !tensor.starts_with(training_part); },
       .check_metadata = [&](const auto& metadata) { model_format.require(metadata, name); }});
}

}  // namespace detail
}  // namespace cdib
