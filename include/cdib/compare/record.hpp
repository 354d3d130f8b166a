#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cdib/io/model_file.hpp"
#include "cdib/serve/query.hpp"

namespace cdib::detail::comparing {

using Json = nlohmann::json;

/// All that a report needs of one finished run.
struct Record {
  Json facts = Json::object();              // its identity, build, settings, epochs, times and sizes
  std::vector<std::int32_t> ranks{};        // in the order of its study's facts
  std::vector<std::int32_t> recommended{};  // how often each item is among a warm test case's first ten
  std::vector<std::int32_t> windows{};      // a user, a first event and a length for each that was shown
  std::map<std::string, Vectors> shown{};   // what the policies showed of those windows, and the crowds' states
};

/// A grid's values, as they were typed, by setting.
using Point = std::map<std::string, std::string>;

/// One model on one data set, at one point of the grid, with one seed.
struct Run {
  std::string model{};
  Point point{};
  Settings settings{};
  std::optional<Record> record{};
  std::string error{};                   // without a record or an error, it has not been run
  std::optional<Settings> trained_as{};  // where its point only changes how another run's model ranks
  std::optional<std::pair<Settings, Settings>> first_release{};  // what that release had for those two settings
};

inline std::string crowd_name(std::size_t crowd) { return concat("crowd.", crowd); }

inline std::string describe(const Point& point) {
  std::string text;
  for (const auto& [name, value] : point) text += concat(text.empty() ? "" : ", ", name, "=", value);
  return text;
}

/// Names that a program stored need not be UTF-8; their stray bytes are replaced.
inline std::string dumped(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline constexpr FileFormat record_format{"cdib run", 1};
inline constexpr std::string_view shown_prefix = "shown.";

inline void write_record(const std::filesystem::path& path, const Record& record) {
  TensorFile file;
  put_list<std::int32_t>(file, "ranks", record.ranks);
  put_list<std::int32_t>(file, "recommended", record.recommended);
  put_list<std::int32_t>(file, "windows", record.windows);
  for (const auto& [name, vectors] : record.shown) {
    file.tensors[concat(shown_prefix, name)] =
        StoredTensor::of<float>(vectors.values, {std::ssize(vectors.values) / vectors.width, vectors.width});
  }
  record_format.stamp(file, dumped(record.facts));
  write_tensor_file(path, file);
}

inline Record read_record(const std::filesystem::path& path) {
  const TensorFile file = read_tensor_file(
      path, {.check_metadata = [&](const auto& found) { record_format.require(found, path.string()); }});
  const auto list = [&](const char* name) {
    const auto values = list_in<std::int32_t>(file, name);
    return std::vector(values.begin(), values.end());
  };
  Record record{.ranks = list("ranks"), .recommended = list("recommended"), .windows = list("windows")};
  record.facts = read_description(file, [](const Json& facts) { return facts; });
  for (const auto& [name, tensor] : file.tensors) {
    if (!name.starts_with(shown_prefix)) continue;
    const auto values = list_in<float>(file, name);
    record.shown[name.substr(shown_prefix.size())] = {static_cast<int>(tensor.shape.at(1)),
                                                      {values.begin(), values.end()}};
  }
  return record;
}

}  // namespace cdib::detail::comparing
