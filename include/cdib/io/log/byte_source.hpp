#pragma once

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <new>
#include <string>
#include <system_error>
#include <vector>

#include "cdib/core/error.hpp"

namespace cdib::detail {

/// The bytes of a file or of standard input ("-"), gzipped or not. zlib's own gzread would drop whatever follows the
/// last whole member without a word.
class ByteSource {
 public:
  explicit ByteSource(const std::filesystem::path& path)
      : name_(path == "-" ? "standard input" : path.string()),
        file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"),
              [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); }) {
    if (!file_) fail(std::generic_category().message(errno));
    is_gzip_ = has_input() && stream_.avail_in >= 2 && input_[0] == 0x1F && input_[1] == 0x8B;
    if (is_gzip_ && inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~ByteSource() { inflateEnd(&stream_); }
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;

  const std::string& name() const { return name_; }

  /// Gives fewer only at the end.
  std::size_t read(char* to, unsigned count) {
    stream_.next_out = reinterpret_cast<Bytef*>(to);
    stream_.avail_out = count;
    while (stream_.avail_out > 0 && (has_input() || is_in_member_)) is_gzip_ ? inflate_some() : copy_some();
    return count - stream_.avail_out;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(concat("can't read ", name_, ": ", cause));
  }

  bool has_input() {
    if (stream_.avail_in > 0) return true;
    stream_.next_in = input_.data();
    stream_.avail_in = static_cast<uInt>(std::fread(input_.data(), 1, input_.size(), file_.get()));
    if (std::ferror(file_.get()) != 0) fail(std::generic_category().message(errno));
    return stream_.avail_in > 0;
  }

  void skip(uInt count) {
    stream_.next_in += count;
    stream_.avail_in -= count;
  }

  void copy_some() {
    const uInt count = std::min(stream_.avail_in, stream_.avail_out);
    stream_.next_out = std::copy_n(stream_.next_in, count, stream_.next_out);
    stream_.avail_out -= count;
    skip(count);
  }

  void inflate_some() {
    if (!is_in_member_ && *stream_.next_in == 0) return skip(1);  // padding
    if (!is_in_member_ && *stream_.next_in != 0x1F) fail("other bytes follow its gzip data; were rows appended to it?");
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) fail("its gzip data is damaged or cut short");
    is_in_member_ = status == Z_OK;
    if (!is_in_member_) inflateReset(&stream_);
  }

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::vector<Bytef> input_ = std::vector<Bytef>(1U << 16U);
  z_stream stream_{};
  bool is_gzip_ = false, is_in_member_ = false;
};

}  // namespace cdib::detail
