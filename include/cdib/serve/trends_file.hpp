#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "cdib/io/model_file.hpp"
#include "cdib/live/state_file.hpp"

namespace cdib::detail {

inline void write_trends(const std::filesystem::path& path, const live::SharedState& shared) {
  TensorFile file;
  shared.read_at_length([&](const live::State& state) {
    live::put_state(file, state);
    trends_format.stamp(file, nlohmann::json{{"time_unit", name_of(state.counts.unit)}}.dump());
  });
  write_tensor_file(path, file);
}

/// It has counts on one time scale, and recent pairs.
inline live::State first_format_trends(const TensorFile& file, TimeUnit unit) {
  const auto [half_life, now] = read_description(file, [](const nlohmann::json& json) {
    const auto days = json.at("half_life").get<double>();
    check_range(days, {"trend_half_life", "", shortest_half_life, 1e9});
    return std::pair(days, integer_at<std::int64_t>(json, "now"));
  });
  live::State state{live::EventCounts(half_life, unit)};
  const Vocabulary ids = ids_in(file, "ids");
  state.counts.start_from(ids, counts_in(file, "counts", ids.size()), now);
  live::read_pairs<std::int64_t>(file, "pairs", ids.size(), now, state.counts.pairs[0]);
  return state;
}

inline live::State read_trends(const std::filesystem::path& path) {
  const TensorFile file = read_tensor_file(
      path, {.check_metadata = [&](const auto& found) { trends_format.require(found, path.string()); }});
  const TimeUnit unit = read_description(file, [](const nlohmann::json& json) {
    const TimeUnit named = time_unit_named(json.at("time_unit").get<std::string>());
    if (named == TimeUnit::order) throw InputError("trends need times, and not only an order");
    return named;
  });
  return file.metadata.at("version") == "1" ? first_format_trends(file, unit) : live::state_in(file, unit);
}

}  // namespace cdib::detail
