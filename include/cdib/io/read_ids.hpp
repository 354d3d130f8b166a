#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/core/compiled.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/io/log/line_reader.hpp"
#include "cdib/io/log/text.hpp"
#endif

namespace cdib {

/// A list of ids, one a line. Empty lines, and spaces or quotes around an id, are ignored.
/// Within quotes, a doubled quote stands for one, as in a log.
CDIB_ENGINE std::vector<std::string> read_ids(const std::filesystem::path& path);

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE std::vector<std::string> read_ids(const std::filesystem::path& path) {
  detail::LineReader lines(path);
  lines.stream();
  std::vector<std::string> ids;
  for (std::string_view line; lines.next(line);) {
    line = detail::trimmed(line);
    const bool quoted = line.size() > 1 && line.starts_with('"') && line.ends_with('"');
    if (quoted) line = line.substr(1, line.size() - 2);
    if (line.empty()) continue;
    std::string& id = ids.emplace_back();
    for (; !line.empty(); line.remove_prefix(quoted && line.starts_with("\"\"") ? 2 : 1)) id += line.front();
  }
  return ids;
}

#endif

}  // namespace cdib
