#pragma once

#include <algorithm>
#include <filesystem>
#include <string>

#include "cdib/io/log/text.hpp"

namespace cdib::detail {

/// Whether a file or folder beside the data is there for people or for other programs.
inline bool is_not_data(const std::filesystem::path& path) {
  const std::string name = lowered(path.filename().string());
  return name.starts_with('.') || name.starts_with('_') || name.starts_with("readme") || name.starts_with("license") ||
         name.ends_with(".md") || name.starts_with("~$") || name == "desktop.ini" || name == "thumbs.db";
}

/// The same for a path within an archive.
inline bool is_no_data_member(const std::filesystem::path& member) {
  return std::any_of(member.begin(), member.end(), is_not_data);
}

}  // namespace cdib::detail
