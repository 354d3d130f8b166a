#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "cdib/io/log/byte_stream.hpp"

#ifdef CDIB_WITH_LIBARCHIVE
#include "cdib/io/log/archive_bytes.hpp"
#endif

// From a path to its unpacked bytes. An archive is like a folder: data.zip/logs/day-1.csv names one of its members.
namespace cdib::detail {

inline std::unique_ptr<ByteStream> gunzipped(std::unique_ptr<ByteStream> bytes) {
  if (bytes->peek().starts_with(GzipBytes::magic)) return std::make_unique<GzipBytes>(std::move(bytes));
  return bytes;
}

#ifdef CDIB_WITH_LIBARCHIVE

/// The file that a path is or lies in, and the rest of the path.
inline std::pair<std::filesystem::path, std::filesystem::path> file_and_member(const std::filesystem::path& path) {
  std::error_code absent;
  std::filesystem::path file = path, member;
  for (; file.has_relative_path() && !std::filesystem::exists(file, absent); file = file.parent_path())
    member = member.empty() ? file.filename() : file.filename() / member;
  if (std::filesystem::is_regular_file(file, absent)) return {file, member};
  return {path, {}};
}

/// Takes the bytes if they are an archive's, and is null otherwise.
inline std::unique_ptr<ArchiveBytes> as_archive(std::unique_ptr<ByteStream>& bytes, std::string name) {
  const std::int64_t size = bytes->size();
  bytes = gunzipped(std::move(bytes));
  if (!ArchiveBytes::recognises(bytes->peek())) return nullptr;
  return std::make_unique<ArchiveBytes>(std::move(bytes), std::move(name), size);
}

inline std::unique_ptr<ByteStream> open_bytes(const std::filesystem::path& path) {
  const auto [file, member] = file_and_member(path);
  std::unique_ptr<ByteStream> bytes = std::make_unique<FileBytes>(file);
  std::unique_ptr<ArchiveBytes> archive = as_archive(bytes, member.empty() ? bytes->name() : path.string());
  if (!archive && !member.empty())
    throw InputError(concat("can't read ", path.string(), ": ", file.string(), " is neither a folder nor an archive"));
  if (!archive) return bytes;
  archive->open(member);
  return archive;
}

/// The data files below a path that is an archive or a folder in one, relative to it. Otherwise none.
inline std::vector<std::filesystem::path> members_below(const std::filesystem::path& path) {
  const auto [file, folder] = file_and_member(path);
  std::error_code absent;
  if (path == "-" || !std::filesystem::is_regular_file(file, absent)) return {};
  std::unique_ptr<ByteStream> bytes = std::make_unique<FileBytes>(file);
  const std::unique_ptr<ArchiveBytes> archive = as_archive(bytes, file.string());
  std::vector<std::filesystem::path> members;
  for (std::optional<std::filesystem::path> one; archive && (one = archive->next_member()) && !one->empty();) {
    std::filesystem::path below = one->lexically_relative(folder);
    if (below.empty() || is_no_data_member(below)) continue;  // which "." and ".." are too
    if (std::ranges::count(members, below) > 0)
      throw InputError(concat("can't read ", file.string(), ": it holds ", shown(one->string()), " twice"));
    members.push_back(std::move(below));
  }
  if (archive) archive->limit_passes(members.size());
  return members;
}

#else

inline std::unique_ptr<ByteStream> open_bytes(const std::filesystem::path& path) {
  return gunzipped(std::make_unique<FileBytes>(path));
}

inline std::vector<std::filesystem::path> members_below(const std::filesystem::path& /*path*/) { return {}; }

#endif

}  // namespace cdib::detail
