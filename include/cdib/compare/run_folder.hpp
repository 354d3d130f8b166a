#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <optional>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>

#include "cdib/core/random.hpp"
#include "cdib/io/item_metadata.hpp"
#include "cdib/io/whole_file.hpp"

namespace cdib::detail::comparing {

/// Changes with any cell that a model would read.
inline std::uint64_t key_of(const ItemAttributes& items) {
  const ItemRows& table = items.table.rows();
  std::uint64_t key = 1;
  for (const std::vector<std::string>& names : {items.columns, items.text}) {
    key = subkey(key, names.size());
    for (const std::string& name : names) {
      const std::size_t column = table.column(name);
      for (std::int32_t row = 0; row < table.ids.size(); ++row)
        key = subkey(subkey(key, table.ids[row]), table.cell(row, column));
    }
  }
  return key;
}

inline std::string hexadecimal(std::uint64_t number, int digits) {
  std::string text;
  for (int i = 0; i < digits; ++i, number >>= 4) text += "0123456789abcdef"[number & 15];
  return text;
}

/// Only what is safe in any file name and on any command line.
inline std::string plain_name(std::string name) {
  for (char& c : name) {
    if ((c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '-') c = '_';
  }
  return name.substr(0, 60);
}

/// A hash of a program's files, which any change to a policy or to the compiler's flags alters.
inline std::string build_of(std::initializer_list<std::filesystem::path> files) {
  std::ostringstream bytes;
  for (const std::filesystem::path& file : files) {
    if (!(bytes << std::ifstream(file, std::ios::binary).rdbuf()))
      throw InputError(concat("cannot read ", file.string(), " to tell this build from others; give the build a name"));
  }
  return hexadecimal(subkey(1, bytes.view()), 10);
}

inline constexpr const char* this_program = "/proc/self/exe";

inline void make_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw InputError(cannot_write(path, error.value()));
}

/// One run's files. Each is named after the build that made it, so no build replaces another's work.
class RunFolder {
 public:
  RunFolder(std::filesystem::path path, std::string build) : path_(std::move(path)), build_(std::move(build)) {}

  std::filesystem::path own(const std::string& extension) const { return path_ / (build_ + extension); }

  /// This build's file, or else, if `any_build`, the newest of another's.
  std::optional<std::filesystem::path> find(const std::string& extension, bool any_build) const {
    namespace fs = std::filesystem;
    if (fs::exists(own(extension))) return own(extension);
    if (!any_build || !fs::exists(path_)) return std::nullopt;
    std::optional<fs::path> newest;
    for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
      if (entry.path().extension() != extension) continue;
      if (!newest || entry.last_write_time() > fs::last_write_time(*newest)) newest = entry.path();
    }
    return newest;
  }

  /// False while another comparison is at this run. The claim ends with this object, or with its process.
  bool claim() {
    make_folder(path_);
    lock_.emplace(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    return ::flock(lock_->get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;  // some file systems have no locks
  }

 private:
  std::filesystem::path path_;
  std::string build_;
  std::optional<Descriptor> lock_;
};

}  // namespace cdib::detail::comparing
