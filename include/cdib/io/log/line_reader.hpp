#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "cdib/core/error.hpp"
#include "cdib/io/log/byte_source.hpp"
#include "cdib/io/log/text.hpp"

namespace cdib::detail {

inline constexpr std::size_t max_line_bytes = std::size_t{16} << 20U;

/// The lines of a file or of standard input ("-"), packed or not. Until `stream` is called it can go back to the
/// start, so that even a pipe can be looked at before it is read.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path) : source_(open_bytes(path)), name_(source_->name()) {
    fill();
    // Old Macs, and Excel on new ones, end lines with a carriage return alone.
    if (buffer_.find('\n') == std::string::npos && buffer_.find('\r') != std::string::npos) line_end_ = '\r';
  }

  /// The view, without the line's end or a byte-order mark, lasts until the next call.
  bool next(std::string_view& line) {
    std::size_t length = 0;
    while (true) {
      const std::size_t end = std::string_view(buffer_).find(line_end_, position_ + length);
      length = std::min(end, buffer_.size()) - position_;
      if (length > max_line_bytes) {
        throw InputError(concat(place(line_number_ + 1), ": the line is longer than ", max_line_bytes >> 20U, " MiB"));
      }
      if (end != std::string::npos) break;
      if (fill()) continue;
      if (length == 0) return false;
      break;
    }
    line = std::string_view(buffer_).substr(position_, length);
    position_ = std::min(position_ + length + 1, buffer_.size());
    ++line_number_;
    take(line, "\xEF\xBB\xBF");
    if (line.ends_with('\r')) line.remove_suffix(1);
    return true;
  }

  void rewind() {
    position_ = 0;
    line_number_ = 0;
  }

  /// Goes to the start of line `first`, and from there on forgets what it has read.
  void stream(std::int64_t first = 1) {
    rewind();
    for (std::string_view line; line_number_ + 1 < first && next(line);) {
    }
    streaming_ = true;
  }

  /// Whether enough has been seen to judge the file by.
  bool past_sample() const { return position_ > 16 * std::size_t{ByteStream::block_bytes}; }

  std::int64_t line_number() const { return line_number_; }
  const std::string& name() const { return name_; }
  std::string place(std::int64_t line) const { return concat(name_, ", line ", line); }

 private:
  bool fill() {
    if (streaming_) {
      buffer_.erase(0, position_);
      position_ = 0;
    }
    const std::size_t kept = buffer_.size();
    buffer_ += source_->take();
    if (!streaming_ && kept == 0) refuse_other_formats();
    if (buffer_.find('\0', kept) != std::string::npos) {
      throw InputError(concat(name_, " holds NUL bytes, so it is binary or UTF-16; it must be UTF-8 text"));
    }
    return buffer_.size() > kept;
  }

  void refuse_other_formats() const {
    const auto refuse = [&](std::string_view start, const auto&... advice) {
      if (buffer_.starts_with(start)) throw InputError(concat(name_, " is ", advice...));
    };
    refuse("PAR1\x15",
           "a Parquet file. With pandas and pyarrow installed, convert it with:\n  python3 -c \"import sys, ",
           "pandas; pandas.read_parquet(sys.argv[1]).to_csv(sys.argv[2])\" '", name_, "' events.csv");
    for (const std::string_view mark : {"\xFF\xFE", "\xFE\xFF"}) {
      refuse(mark, "UTF-16 text. Save it as UTF-8, or convert it with: iconv -f UTF-16 -t UTF-8");
    }
    // Without libarchive, or within an archive.
    refuse("PK\x03\x04", "a zip archive or a spreadsheet. Unpack it, or save the sheet as CSV");
    refuse("\x28\xB5\x2F\xFD", "compressed with zstd. Pipe it through zstdcat and read -");
    refuse("\xFD\x37zXZ", "compressed with xz. Pipe it through xzcat and read -");
    refuse("BZh91AY", "compressed with bzip2. Pipe it through bzcat and read -");
    refuse(GzipBytes::magic, "packed twice. Unpack the outer file");
  }

  std::unique_ptr<ByteStream> source_;
  std::string name_;
  std::string buffer_;
  std::size_t position_ = 0;
  std::int64_t line_number_ = 0;
  char line_end_ = '\n';
  bool streaming_ = false;
};

}  // namespace cdib::detail
