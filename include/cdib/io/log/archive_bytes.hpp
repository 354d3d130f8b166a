#pragma once

// zip, tar, zstd, xz and bzip2. This is the only header that needs libarchive.

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "cdib/core/interruption.hpp"
#include "cdib/io/log/byte_stream.hpp"
#include "cdib/io/log/data_files.hpp"

namespace cdib::detail {

/// One member of an archive after another. A compressed file is an archive of one member without a name.
class ArchiveBytes final : public ByteStream {
 public:
  static constexpr std::int64_t most_members = 4096, most_expansion = 500, free_bytes = 16 << 20;

  static bool recognises(std::string_view start) {
    return start.starts_with("PK\x03\x04") || start.starts_with("\x28\xB5\x2F\xFD") ||
           start.starts_with("\xFD\x37zXZ") || has_at(start, 1, "\x2A\x4D\x18") ||  // pzstd's first frame
           (start.starts_with("BZh") && has_at(start, 4, "1AY&SY")) || has_at(start, 257, {"ustar\0", 6}) ||
           has_at(start, 257, {"ustar  \0", 8});
  }

  /// `file_size` is that of the file as it is stored, or -1.
  ArchiveBytes(std::unique_ptr<ByteStream> packed, std::string name, std::int64_t file_size)
      : ByteStream(std::move(name)), packed_(std::move(packed)), file_size_(file_size) {
    if (!archive_) throw std::bad_alloc();
    for (const auto support :
         {archive_read_support_filter_zstd, archive_read_support_filter_xz, archive_read_support_filter_bzip2,
          archive_read_support_format_zip, archive_read_support_format_tar, archive_read_support_format_raw})
      support(archive_.get());
    // This also reads on to the end, and so to a checksum around the whole.
    archive_read_set_format_option(archive_.get(), "tar", "read_concatenated_archives", "1");
    if (packed_->size() >= 0) archive_read_set_seek_callback(archive_.get(), seek_packed);
    check(archive_read_open(archive_.get(), this, nullptr, read_packed, nullptr));
  }

  /// Moves to the next regular file, and gives its path. None at the end.
  std::optional<std::filesystem::path> next_member() {
    for (archive_entry* entry = nullptr;;) {
      const Utf8Locale names_in_utf8;
      const int status = archive_read_next_header(archive_.get(), &entry);
      if (status == ARCHIVE_EOF) return std::nullopt;
      check(status == ARCHIVE_WARN ? ARCHIVE_OK : status);  // warnings are about the names' encodings
      if (is_one_stream()) return "";
      if (++members_ > most_members) fail(concat("it has more than ", most_members, " members; unpack it"));
      declared_ += static_cast<double>(archive_entry_size(entry));
      if (file_size_ >= 0) limit_expansion(declared_, file_size_);

      const char* name = archive_entry_pathname(entry);
      if (name == nullptr) fail("a member's name can't be read; unpack it");
      std::filesystem::path path = std::filesystem::path(name).lexically_normal().relative_path();
      if (path == "[Content_Types].xml" || path == "mimetype" || path.string().starts_with("xl/worksheets/"))
        fail("it is a spreadsheet; save the sheet as CSV");
      if ((archive_entry_symlink(entry) != nullptr || archive_entry_hardlink(entry) != nullptr) &&
          !is_no_data_member(path))
        fail(concat("its member ", shown(path.string()), " is a link; unpack it"));
      if (archive_entry_filetype(entry) == AE_IFREG && !path.empty()) return path;
    }
  }

  std::optional<std::filesystem::path> next_data_member() {
    std::optional<std::filesystem::path> member;
    while ((member = next_member()) && is_no_data_member(*member)) {
    }
    return member;
  }

  /// Once all members have been seen: a tar has no index, so each of its `files` costs a pass.
  void limit_passes(std::size_t files) const {
    const bool is_tar = (archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    if (is_tar && files > 32 && static_cast<double>(files) * declared_ > 1e8)
      fail(concat("as a tar, it would be unpacked anew for each of its ", files, " files; unpack it"));
  }

  /// Moves to that member, or else to the only one with data.
  void open(const std::filesystem::path& wanted) {
    std::optional<std::filesystem::path> member = wanted.empty() ? next_data_member() : next_member();
    while (member && !wanted.empty() && *member != wanted) member = next_member();
    if (!member) fail(wanted.empty() ? "it holds no file with data" : "the archive has no such member");
    must_be_last_ = wanted.empty();
  }

 private:
  /// libarchive converts names to the thread's locale, and gives none where that is "C".
  struct Utf8Locale {
    locale_t outer = uselocale(utf8());

    ~Utf8Locale() { uselocale(outer); }
    static locale_t utf8() {
      static locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
      return locale;
    }
  };

  static bool has_at(std::string_view text, std::size_t place, std::string_view part) {
    return text.size() >= place && text.substr(place).starts_with(part);
  }

  static la_ssize_t read_packed(archive* /*archive*/, void* data, const void** bytes) {
    auto& self = *static_cast<ArchiveBytes*>(data);
    try {
      interruption_point(16, "blocks unpacked", self.blocks_++, 0);
      const std::string_view block = self.packed_->take();
      *bytes = block.data();
      self.packed_bytes_ += std::ssize(block);
      return std::ssize(block);
    } catch (...) {
      self.fault_ = std::current_exception();  // it must not pass through C
      return ARCHIVE_FATAL;
    }
  }

  static la_int64_t seek_packed(archive* /*archive*/, void* data, la_int64_t offset, int whence) {
    const std::int64_t place = static_cast<ArchiveBytes*>(data)->packed_->seek(offset, whence);
    return place >= 0 ? place : ARCHIVE_FATAL;
  }

  bool is_one_stream() const { return archive_format(archive_.get()) == ARCHIVE_FORMAT_RAW; }

  void check(std::int64_t status) const {
    if (fault_) std::rethrow_exception(fault_);
    if (status >= ARCHIVE_OK) return;
    const char* cause = archive_error_string(archive_.get());
    fail(concat("it is damaged, cut short or encrypted", cause != nullptr ? " (" + shown(cause) + ')' : ""));
  }

  void limit_expansion(double unpacked, std::int64_t packed) const {
    if (unpacked > static_cast<double>(free_bytes + most_expansion * packed))
      fail(concat("it expands to more than ", most_expansion, " times its size; if that is right, unpack it"));
  }

  std::size_t fill(char* block) override {
    std::size_t filled = 0;
    while (filled < block_bytes && !is_finished_) {
      const la_ssize_t count = archive_read_data(archive_.get(), block + filled, block_bytes - filled);
      check(count);
      filled += count;
      if (count == 0) finish();
    }
    limit_expansion(unpacked_ += static_cast<double>(filled), packed_bytes_);
    return filled;
  }

  /// Nothing may go unread without a word.
  void finish() {
    is_finished_ = true;
    if (is_one_stream()) {
      if (archive_filter_bytes(archive_.get(), -1) < packed_bytes_ || !packed_->peek().empty())
        fail("other bytes follow its compressed data; were rows appended to it?");
    } else if (const auto other = must_be_last_ ? next_data_member() : std::nullopt) {
      fail(concat("it holds several files; name one, as in ", (name() / *other).string()));
    }
  }

  std::unique_ptr<ByteStream> packed_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
  std::exception_ptr fault_;
  std::int64_t file_size_, packed_bytes_ = 0, members_ = 0;
  std::size_t blocks_ = 0;
  double declared_ = 0, unpacked_ = 0;
  bool must_be_last_ = false, is_finished_ = false;
};

}  // namespace cdib::detail
