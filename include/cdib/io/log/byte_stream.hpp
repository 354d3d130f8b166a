#pragma once

#include <zlib.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "cdib/core/error.hpp"

namespace cdib::detail {

/// Bytes that come a block at a time.
class ByteStream {
 public:
  static constexpr unsigned block_bytes = 1U << 16U;

  explicit ByteStream(std::string name) : name_(std::move(name)) {}
  virtual ~ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;

  const std::string& name() const { return name_; }

  /// What is left of the block, or else the next one. It is empty only at the end.
  std::string_view peek() {
    if (unread_.empty()) unread_ = {block_.data(), fill(block_.data())};
    return unread_;
  }
  void skip(std::size_t count) { unread_.remove_prefix(count); }

  /// The same, and moves on. The view lasts until the next call.
  std::string_view take() {
    peek();
    return std::exchange(unread_, {});
  }

  /// The size of a regular file, which alone can `seek`; otherwise -1.
  virtual std::int64_t size() const { return -1; }
  virtual std::int64_t seek(std::int64_t /*offset*/, int /*whence*/) { return -1; }

 protected:
  /// Gives less than a block only at the end.
  virtual std::size_t fill(char* block) = 0;

  void drop_block() { unread_ = {}; }

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(concat("can't read ", name_, ": ", cause));
  }

 private:
  std::string name_, block_ = std::string(block_bytes, '\0');
  std::string_view unread_;
};

/// A file, or standard input for "-".
class FileBytes final : public ByteStream {
 public:
  explicit FileBytes(const std::filesystem::path& path)
      : ByteStream(path == "-" ? "standard input" : path.string()),
        file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"),
              [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); }) {
    if (!file_) fail(std::generic_category().message(errno));
    std::error_code is_no_regular_file;
    if (path != "-") size_ = static_cast<std::int64_t>(std::filesystem::file_size(path, is_no_regular_file));
  }

  std::int64_t size() const override { return size_; }
  std::int64_t seek(std::int64_t offset, int whence) override {
    drop_block();
    return fseeko(file_.get(), offset, whence) == 0 ? ftello(file_.get()) : -1;
  }

 private:
  std::size_t fill(char* block) override {
    const std::size_t count = std::fread(block, 1, block_bytes, file_.get());
    if (std::ferror(file_.get()) != 0) fail(std::generic_category().message(errno));
    return count;
  }

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::int64_t size_ = -1;
};

/// zlib's own gzread would drop whatever follows the last whole member without a word.
class GzipBytes final : public ByteStream {
 public:
  static constexpr std::string_view magic = "\x1F\x8B";

  explicit GzipBytes(std::unique_ptr<ByteStream> packed) : ByteStream(packed->name()), packed_(std::move(packed)) {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~GzipBytes() override { inflateEnd(&stream_); }

 private:
  std::size_t fill(char* block) override {
    stream_.next_out = reinterpret_cast<Bytef*>(block);
    stream_.avail_out = block_bytes;
    while (stream_.avail_out > 0 && (!packed_->peek().empty() || is_in_member_))
      packed_->skip(inflate_some(packed_->peek()));
    return block_bytes - stream_.avail_out;
  }

  /// Returns how many bytes it used.
  std::size_t inflate_some(std::string_view input) {
    if (!is_in_member_ && input.front() == 0) return 1;  // padding
    if (!is_in_member_ && input.front() != magic.front())
      fail("other bytes follow its gzip data; were rows appended to it?");
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = static_cast<uInt>(input.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) fail("its gzip data is damaged or cut short");
    is_in_member_ = status == Z_OK;
    if (!is_in_member_) inflateReset(&stream_);
    return input.size() - stream_.avail_in;
  }

  std::unique_ptr<ByteStream> packed_;
  z_stream stream_{};
  bool is_in_member_ = false;
};

}  // namespace cdib::detail
