#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/cli/format.hpp"
#include "cdib/io/npy.hpp"
#include "cdib/io/whole_file.hpp"

namespace cdib::detail::cli {

/// The file of ids that goes with a file of vectors, if one is given.
inline std::string ids_of(const std::string& vectors) { return vectors.empty() ? "" : ids_path_of(vectors).string(); }

/// Fails before any long work if `path`, unless it is empty, can't be written or is one of the command's other files.
inline void require_output(std::string_view option, const std::string& path, const std::vector<std::string>& others) {
  if (path.empty()) return;
  detail::require_writable(path);
  const auto resolved = [](const std::string& file) {
    std::error_code unresolvable;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(file), unresolvable);
  };
  for (const std::string& other : others) {
    if (other.empty()) continue;
    if (resolved(other) / "" == resolved(path).parent_path() / "") {
      throw InputError(
          fmt::format("{} {} lies in the folder {}, all of whose files are read as the log", option, path, other));
    }
    if (resolved(other) != resolved(path)) continue;
    throw InputError(fmt::format("{} {} would overwrite a file that this command needs", option, path));
  }
}

}  // namespace cdib::detail::cli
