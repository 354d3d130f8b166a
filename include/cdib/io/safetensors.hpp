#pragma once

// A safetensors file is an 8-byte length, a JSON header of that length, and the tensors' bytes.
//
// Our headers start with the metadata entry "checksum": "crc32:" and eight lower-case hexadecimal digits, which are
// therefore bytes 43 to 50 of the file. They are the CRC-32 of all its other bytes: zlib.crc32(b[:43] + b[51:]).

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/io/crc32.hpp"
#include "cdib/io/safetensors_header.hpp"
#include "cdib/io/whole_file.hpp"
#include "cdib/model/tensor_file.hpp"

namespace cdib::detail {

struct TensorFileOptions {
  /// False admits files that carry no checksum, as other programs write them. One of ours is always checked.
  bool require_checksum = true;
  /// Which tensors to hold in memory; all by default. The others still count towards the checksum.
  std::function<bool(std::string_view)> keep{};
  /// Sees the metadata before any tensor is read, and throws to refuse the file.
  std::function<void(const std::map<std::string, std::string>&)> check_metadata{};
};

/// The running checksum of a file, started from its header.
class FileChecksum {
 public:
  static constexpr std::string_view prefix = R"({"__metadata__":{"checksum":"crc32:)";
  static constexpr std::size_t digit_count = 8;

  explicit FileChecksum(std::string_view header) {
    const std::uint64_t length = header.size();
    add(std::as_bytes(std::span(&length, 1)));
    add(std::as_bytes(std::span(prefix)));
    add(std::as_bytes(std::span(header).subspan(std::min(prefix.size() + digit_count, header.size()))));
  }

  void add(std::span<const std::byte> bytes) { crc_.add(bytes); }

  std::string digits() const {
    std::string text;
    for (int shift = 28; shift >= 0; shift -= 4) text += "0123456789abcdef"[(crc_.value() >> shift) & 0xF];
    return text;
  }

 private:
  Crc32 crc_;
};

using NamedTensor = std::pair<const std::string, StoredTensor>;

/// Widest elements first, so that every tensor is aligned for a reader that maps the file.
inline std::vector<const NamedTensor*> storage_order(const TensorFile& file) {
  std::vector<const NamedTensor*> order;
  for (const std::uint64_t width : {8, 4, 2, 1, 0}) {
    for (const NamedTensor& named : file.tensors) {
      if (dtype_size(named.second.dtype) == width) order.push_back(&named);
    }
  }
  return order;
}

/// The header of `file`, with zeros for its checksum. It is joined as text because the order of its fields matters.
inline std::string tensor_header_text(const TensorFile& file, const std::filesystem::path& path) {
  const auto refuse = [&](const auto&... reason) {
    return InputError(concat("cannot write ", path.string(), ": ", reason...));
  };
  const auto field = [&](const std::string& key, const nlohmann::json& value) {
    if (key == "checksum" || key == "__metadata__") throw refuse("the name '", key, "' is reserved");
    try {
      return ',' + nlohmann::json(key).dump() + ':' + value.dump();
    } catch (const nlohmann::json::exception&) {
      throw refuse("the entry '", key, "' is not valid UTF-8");
    }
  };

  std::string text = concat(FileChecksum::prefix, std::string(FileChecksum::digit_count, '0'), '"');
  for (const auto& [key, value] : file.metadata) text += field(key, value);
  text += '}';
  std::uint64_t begin = 0;
  for (const NamedTensor* named : storage_order(file)) {
    const auto& [name, tensor] = *named;
    if (tensor_size(tensor.dtype, tensor.shape) != tensor.bytes.size()) {
      throw refuse("the shape of the tensor '", name, "' does not match its size");
    }
    const std::uint64_t end = begin + tensor.bytes.size();
    text += field(name, {{"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {begin, end}}});
    begin = end;
  }
  text += '}';
  text.resize((text.size() + 7) / 8 * 8, ' ');
  if (text.size() > TensorHeader::max_size) throw refuse("its header is over ", TensorHeader::max_size, " bytes");
  return text;
}

/// Equal contents give equal bytes. `path` is for messages.
inline void put_tensor_file(std::ostream& out, const std::filesystem::path& path, const TensorFile& file) {
  const auto order = storage_order(file);
  std::string header = tensor_header_text(file, path);
  FileChecksum checksum(header);
  for (const NamedTensor* named : order) checksum.add(named->second.bytes);
  header.replace(FileChecksum::prefix.size(), FileChecksum::digit_count, checksum.digits());

  const auto put = [&](const void* data, std::size_t size) {
    out.write(static_cast<const char*>(data), static_cast<std::streamsize>(size));
  };
  const std::uint64_t length = header.size();
  put(&length, sizeof length);
  put(header.data(), header.size());
  for (const NamedTensor* named : order) put(named->second.bytes.data(), named->second.bytes.size());
}

/// Writes `file` whole or not at all.
inline void write_tensor_file(const std::filesystem::path& path, const TensorFile& file) {
  write_whole(path, [&](std::ostream& out) { put_tensor_file(out, path, file); });
}

/// A stream of known size, so that what a file claims can be checked before anything is allocated for it.
class TensorStream {
 public:
  TensorStream(std::istream& in, std::string source) : in_(in), source_(std::move(source)) {
    const std::streamoff start = in.tellg();
    const std::streamoff end = in.seekg(0, std::ios::end).tellg();
    if (start < 0 || !in.seekg(start)) throw InputError(concat("cannot read ", source_, ": not a regular file"));
    remaining_ = static_cast<std::uint64_t>(end - start);
  }

  std::string read_header() {
    std::uint64_t length = 0;
    if (remaining_ == 0) throw InputError(concat(source_, " is empty"));
    read(&length, sizeof length);
    require(1);
    if (length > TensorHeader::max_size || in_.peek() != '{') {
      throw InputError(concat(source_, " is not a safetensors file"));
    }
    require(length);
    std::string text(length, ' ');
    read(text.data(), length);
    return text;
  }

  void require_exactly(std::uint64_t size) const {
    require(size);
    if (remaining_ > size) throw TensorHeader::damaged(source_, remaining_ - size, " bytes follow its last tensor");
  }

  Bytes read_data(std::uint64_t size, FileChecksum& checksum) {
    Bytes bytes(size);
    read(bytes.edit().data(), size);
    checksum.add(bytes);
    return bytes;
  }

  void skip_data(std::uint64_t size, FileChecksum& checksum) {
    constexpr std::uint64_t piece = std::uint64_t{1} << 16;
    for (std::uint64_t done = 0; done < size; done += piece) read_data(std::min(piece, size - done), checksum);
  }

  void require(std::uint64_t size) const {
    if (size <= remaining_) return;
    throw InputError(concat(source_, " is truncated: at least ", size - remaining_, " bytes are missing"));
  }

  void read(void* data, std::uint64_t size) {
    require(size);
    if (size > 0 && !in_.read(static_cast<char*>(data), static_cast<std::streamsize>(size))) {
      throw InputError(concat("cannot read ", source_, " to its end"));
    }
    remaining_ -= size;
  }

 private:
  std::istream& in_;
  std::string source_;
  std::uint64_t remaining_ = 0;
};

/// Reads a seekable stream, or throws InputError with the reason. The checksum is left out of the metadata.
inline TensorFile read_tensor_file(std::istream& in, std::string source, const TensorFileOptions& options = {}) {
  TensorStream stream(in, source);
  const std::string text = stream.read_header();
  TensorHeader header = TensorHeader::parse(text, source);
  TensorFile file{.source = std::move(source), .metadata = std::move(header.metadata)};

  // Another program's file may use that key in its own way.
  const bool has_checksum =
      file.metadata.erase("checksum") > 0 && (options.require_checksum || text.starts_with(FileChecksum::prefix));
  try {
    if (options.check_metadata) options.check_metadata(file.metadata);
  } catch (const nlohmann::json::exception& error) {
    throw TensorHeader::damaged(file.source, error.what());
  }
  if (options.require_checksum && !has_checksum) {
    throw InputError(concat(file.source, " has no checksum: it is damaged, or was not written by cdib"));
  }
  stream.require_exactly(header.data_size());

  FileChecksum checksum(text);
  for (auto& [name, dtype, shape, begin, end] : header.entries) {
    if (!options.keep || options.keep(name)) {
      file.tensors[name] = {std::move(dtype), std::move(shape), stream.read_data(end - begin, checksum)};
    } else {
      stream.skip_data(end - begin, checksum);
    }
  }
  if (has_checksum && !text.starts_with(concat(FileChecksum::prefix, checksum.digits()))) {
    throw TensorHeader::damaged(file.source, "its checksum does not match, so it has changed since it was written");
  }
  return file;
}

inline std::ifstream opened(const std::filesystem::path& path) {
  const auto cannot_read = [&](int error) {
    return InputError(concat("cannot read ", path.string(), ": ", std::generic_category().message(error)));
  };
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) throw cannot_read(EISDIR);
  std::ifstream in(path, std::ios::binary);
  if (!in) throw cannot_read(errno);
  return in;
}

inline TensorFile read_tensor_file(const std::filesystem::path& path, const TensorFileOptions& options = {}) {
  std::ifstream in = opened(path);
  return read_tensor_file(in, path.string(), options);
}

}  // namespace cdib::detail
