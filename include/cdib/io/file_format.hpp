#pragma once

#include <map>
#include <string>
#include <string_view>

#include "cdib/core/error.hpp"
#include "cdib/model/tensor_file.hpp"

namespace cdib::detail {

/// One of our kinds of safetensors file. Its metadata holds "format", "version" and a JSON "description".
struct FileFormat {
  std::string_view name;
  int version;

  void stamp(TensorFile& file, std::string description) const {
    file.metadata = {
        {"format", std::string(name)}, {"version", std::to_string(version)}, {"description", std::move(description)}};
  }

  void require(const std::map<std::string, std::string>& metadata, const std::string& source) const {
    const auto entry = [&](const char* key) { return metadata.contains(key) ? metadata.at(key).substr(0, 40) : ""; };
    if (entry("format") != name) {
      const std::string found = entry("format").starts_with("cdib ") ? entry("format") : "foreign safetensors file";
      throw InputError(concat(source, " is a ", found, ", not a ", name));
    }
    bool is_known = false;
    for (int known = 1; known <= version; ++known) is_known = is_known || entry("version") == std::to_string(known);
    if (!is_known) {
      throw InputError(concat(source, " has version '", entry("version"),
                              "' of the format, and this release reads up to ", version, ": it needs a newer cdib"));
    }
    if (!metadata.contains("description")) throw InputError(concat(source, " is damaged: it has no description"));
  }
};

inline constexpr FileFormat model_format{"cdib model", 2};
inline constexpr FileFormat checkpoint_format{"cdib checkpoint", 1};
inline constexpr FileFormat trends_format{"cdib trends file", 2};

}  // namespace cdib::detail
