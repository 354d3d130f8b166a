#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>

#include "cdib/core/error.hpp"
#include "support/skipping.hpp"

namespace cdib::test {

/// A data set or reference result, which live outside the repository. A test returns early when there is none.
inline std::optional<std::filesystem::path> shared_file(const std::filesystem::path& relative) {
  auto path = std::filesystem::path(CDIB_SHARED_DIR) / relative;
  if (std::filesystem::exists(path)) return path;
  std::cout << "Skipping a test: it needs " << path.string() << ", which is not part of the repository\n";
  skipped_a_case = true;
  return std::nullopt;
}

inline std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

/// A new folder, removed with all that it holds.
class TempDir {
 public:
  TempDir() {
    std::string name = (std::filesystem::temp_directory_path() / "cdib-test-XXXXXX").string();
    if (::mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
    path_ = name;
  }
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  /// Writes a file, and the folders that lead to it.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view text) const {
    auto file = path_ / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << text;
    return file;
  }

 private:
  std::filesystem::path path_;
};

/// The message of the error that `action` throws, or "" if it throws none. Other exceptions fail the test.
template <class Expected = Error, class Action>
std::string error_of(Action&& action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  return "";
}

}  // namespace cdib::test
