#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "cdib/cli/format.hpp"
#include "cdib/cli/results.hpp"
#include "cdib/io/time_text.hpp"
#include "cdib/serve/open_model.hpp"

namespace cdib::detail::cli {

/// Our tensor files start with a length and then their metadata, as no log does.
inline bool is_tensor_file(const std::string& path) {
  constexpr std::string_view mark = R"({"__metadata__":)";
  if (!std::filesystem::is_regular_file(path)) return false;  // a pipe can be read only once
  std::string start(8 + mark.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start.ends_with(mark);
}

/// It needs no scorer, and so describes a variant that this program lacks too.
inline void describe_model(const std::string& path, bool json) {
  const TensorFile file = read_model(path, true);
  const ModelInfo info = read_description(file, model_info_from_json);
  const auto catalogue = catalogue_in(file);
  const bool has_training_part = without_training_part(file).tensors.size() < file.tensors.size();
  if (json) {
    nlohmann::json model = detail::to_json(info);
    model.update({{"items", catalogue->ids.size()}, {"has_training_part", has_training_part}});
    return print_json({{"model", model}});
  }

  const auto row = [](const char* name, const auto& value) { fmt::print("{:<17}{}\n", name, value); };
  const auto list = [&](const char* name, const std::string& text) { text.empty() ? void() : row(name, text); };
  row("model", info.name);
  row("items", catalogue->ids.size());
  if (info.time_unit != TimeUnit::order) row("learned until", format_time(info.last_time, info.time_unit));
  if (info.updated_after) row("updated after", format_time(*info.updated_after, info.time_unit));
  row("split", name_of(info.split));
  list("read with", info.row_filter);
  row("fingerprint", info.fingerprint);
  row("predicts", info.baskets ? "the next basket" : "the next event");
  list("event types", listed_types(catalogue->types));
  list("targets", fmt::format("{}", fmt::join(info.target_types, ", ")));
  list("attributes", fmt::format("{}", fmt::join(info.attribute_columns, ", ")));
  list("text", fmt::format("{}", fmt::join(info.text_columns, ", ")));
  if (const ItemText& text = info.item_text; !text.encoder.empty())
    row("encoded text",
        fmt::format("{} after '{}', by the encoder {}", fmt::join(text.columns, ", "), text.prefix, text.encoder));
  row("seen items", info.excludes_seen ? "excluded" : "kept");
  row("live terms", info.has_ranker         ? "a learned ranker"
                    : info.has_live_rule    ? "a fixed rule"
                    : info.follows_trends() ? "hand-weighted"
                                            : "none");
  if (!info.encoder.empty()) row("epochs", info.epochs);
  row("training part", has_training_part ? "yes; export leaves it out" : "none");
  row("settings", detail::to_json(info.settings).dump());
}

}  // namespace cdib::detail::cli
