#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/model/tensor_file.hpp"

namespace cdib::detail {

/// The JSON at the start of a safetensors file. Parsing trusts nothing in it.
struct TensorHeader {
  static constexpr std::uint64_t max_size = std::uint64_t{16} << 20;
  static constexpr int max_depth = 3;  // the header, a tensor, its shape

  struct Entry {
    std::string name;
    std::string dtype;
    std::vector<std::int64_t> shape;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  std::map<std::string, std::string> metadata;
  std::vector<Entry> entries;  ///< in the order of their data, with no gap and no overlap

  std::uint64_t data_size() const { return entries.empty() ? 0 : entries.back().end; }

  static TensorHeader parse(std::string_view text, const std::string& source) {
    if (nested_too_deeply(text)) throw damaged(source, "its header is nested too deeply");
    const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!json.is_object()) throw damaged(source, "its header is not a JSON object");

    TensorHeader header;
    for (auto field = json.begin(); field != json.end(); ++field) {
      if (field.key() == "__metadata__") {
        if (!field->is_null()) header.metadata = parse_metadata(*field, source);
      } else {
        header.entries.push_back(parse_entry(field.key(), *field, source));
      }
    }

    std::sort(header.entries.begin(), header.entries.end(),
              [](const Entry& a, const Entry& b) { return std::tie(a.begin, a.end) < std::tie(b.begin, b.end); });
    std::uint64_t next = 0;
    for (const Entry& entry : header.entries) {
      if (entry.begin != next) throw damaged(source, "the tensor '", entry.name, "' leaves a gap or overlaps another");
      next = entry.end;
    }
    return header;
  }

  template <class... Parts>
  static InputError damaged(const std::string& source, const Parts&... reason) {
    return InputError{concat(source, " is damaged: ", reason...)};
  }

 private:
  /// Checked ahead of parsing, which would spend memory on every level.
  static bool nested_too_deeply(std::string_view text) {
    int depth = 0;
    bool quoted = false;
    for (std::size_t i = 0; i < text.size() && depth <= max_depth; ++i) {
      const char c = text[i];
      if (c == '\\') ++i;
      if (c == '"') quoted = !quoted;
      if (!quoted && (c == '{' || c == '[')) ++depth;
      if (!quoted && (c == '}' || c == ']')) --depth;
    }
    return depth > max_depth;
  }

  static std::map<std::string, std::string> parse_metadata(const nlohmann::json& json, const std::string& source) {
    if (!json.is_object() || !std::all_of(json.begin(), json.end(), [](const auto& x) { return x.is_string(); })) {
      throw damaged(source, "its metadata is not a map of strings");
    }
    return json.get<std::map<std::string, std::string>>();
  }

  static bool has_counts(const nlohmann::json& json, const char* key) {
    const auto list = json.find(key);
    return list != json.end() && list->is_array() &&
           std::all_of(list->begin(), list->end(), [](const auto& x) { return x.is_number_unsigned(); });
  }

  static Entry parse_entry(const std::string& name, const nlohmann::json& json, const std::string& source) {
    if (!json.contains("dtype") || !json["dtype"].is_string() || !has_counts(json, "shape") ||
        !has_counts(json, "data_offsets") || json["data_offsets"].size() != 2) {
      throw damaged(source, "the tensor '", name, "' lacks a valid dtype, shape or data_offsets");
    }
    Entry entry{.name = name,
                .dtype = json["dtype"].get<std::string>(),
                .shape = json["shape"].get<std::vector<std::int64_t>>(),
                .begin = json["data_offsets"][0].get<std::uint64_t>(),
                .end = json["data_offsets"][1].get<std::uint64_t>()};
    if (dtype_size(entry.dtype) == 0) throw damaged(source, "the tensor '", name, "' has an unknown dtype");
    if (entry.end < entry.begin || tensor_size(entry.dtype, entry.shape) != entry.end - entry.begin) {
      throw damaged(source, "the shape of the tensor '", name, "' does not match its size");
    }
    return entry;
  }
};

}  // namespace cdib::detail
