#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

namespace cdib::detail::service {

/// Tells when a file has been replaced or rewritten. An empty path never is.
class WatchedFile {
 public:
  explicit WatchedFile(std::string path) : path_(std::move(path)), seen_(stamp()), taken_(seen_) {}

  /// True once for each change, when two calls in a row have found the file alike, so that a copy can finish.
  bool has_changed() {
    const Stamp now = stamp();
    return std::exchange(seen_, now) == now && std::exchange(taken_, now) != now;
  }

 private:
  using Stamp = std::array<std::int64_t, 3>;

  Stamp stamp() const {
    struct stat facts {};
    if (stat(path_.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return {};
    std::error_code gone;
    return {static_cast<std::int64_t>(facts.st_ino), facts.st_size,
            std::filesystem::last_write_time(path_, gone).time_since_epoch().count()};
  }

  std::string path_;
  Stamp seen_, taken_;
};

}  // namespace cdib::detail::service
