#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <deque>
#include <filesystem>
#include <functional>
#include <ostream>
#include <streambuf>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"

namespace cdib::detail {

inline std::string cannot_write(const std::filesystem::path& path, int error) {
  return concat("cannot write ", path.string(), ": ", std::generic_category().message(error));
}

/// Owns a POSIX file descriptor. Standard streams can neither lock nor sync a file.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

/// A stream buffer over a descriptor that remembers why writing stopped.
class DescriptorBuffer : public std::streambuf {
 public:
  explicit DescriptorBuffer(int descriptor) : descriptor_(descriptor), buffer_(std::size_t{1} << 16) { rewind(); }

  int error() const { return error_; }

 protected:
  int sync() override {
    for (const char* next = pbase(); next < pptr() && error_ == 0;) {
      const auto written = ::write(descriptor_, next, static_cast<std::size_t>(pptr() - next));
      if (written >= 0) {
        next += written;
      } else if (errno != EINTR) {
        error_ = errno;
      }
    }
    rewind();
    return error_ == 0 ? 0 : -1;
  }

  int_type overflow(int_type next) override {
    if (sync() != 0) return traits_type::eof();
    return next == traits_type::eof() ? traits_type::not_eof(next) : sputc(traits_type::to_char_type(next));
  }

 private:
  void rewind() { setp(buffer_.data(), buffer_.data() + buffer_.size()); }

  int descriptor_;
  std::vector<char> buffer_;
  int error_ = 0;
};

/// The temporary that will replace a file, removed unless it is committed.
///
/// Its name is fixed, so the next writer takes over whatever a killed one left behind. A lock, which dies with its
/// process, makes living writers take turns.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path path)
      : path_(std::move(path)),
        target_(resolve(path_)),
        temporary_(target_.parent_path() / ("." + target_.filename().string() + ".partial")),
        file_(open_locked()) {}

  ~PendingFile() {
    if (!committed_) ::unlink(temporary_.c_str());
  }

  void write(const std::function<void(std::ostream&)>& contents) {
    check(::ftruncate(file_.get(), 0));
    // A private file stays private. Some file systems have no permissions, so failing here is no error.
    if (struct stat previous{}; ::stat(target_.c_str(), &previous) == 0) ::fchmod(file_.get(), previous.st_mode & 0777);

    DescriptorBuffer buffer(file_.get());
    std::ostream out(&buffer);
    contents(out);
    if (!out.flush()) throw Error(cannot_write(path_, buffer.error() != 0 ? buffer.error() : EIO));
    check(::fsync(file_.get()));
  }

  void commit() {
    check(::rename(temporary_.c_str(), target_.c_str()));
    committed_ = true;
    // Makes the new name survive a power cut, on the file systems that can sync a folder.
    const Descriptor folder(::open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    if (folder.get() >= 0) ::fsync(folder.get());
  }

  /// Replaces this file, and then calls `commit_others`. If that fails, this one is put back as it was.
  void commit_before(const std::function<void()>& commit_others) {
    const std::filesystem::path old = std::filesystem::path(temporary_).replace_extension(".old");
    std::error_code unwanted;
    std::filesystem::remove(old, unwanted);
    const bool existed = std::filesystem::exists(target_, unwanted);
    if (existed && ::link(target_.c_str(), old.c_str()) != 0) std::filesystem::copy_file(target_, old);
    try {
      commit();
      commit_others();
    } catch (...) {
      if (committed_ && (existed ? ::rename(old.c_str(), target_.c_str()) : ::unlink(target_.c_str())) != 0) throw;
      ::unlink(old.c_str());
      throw;
    }
    ::unlink(old.c_str());
  }

 private:
  /// Renaming onto a link or a device would replace that, rather than write to what it stands for.
  static std::filesystem::path resolve(const std::filesystem::path& path) {
    namespace fs = std::filesystem;
    if (path.empty()) throw InputError("cannot write a file whose name is empty");
    std::error_code error;
    auto target = fs::absolute(path, error);
    if (!error) target = fs::weakly_canonical(target, error);
    if (error) throw InputError(cannot_write(path, error.value()));

    const auto status = fs::status(target, error);
    if (fs::is_directory(status) || !target.has_filename()) throw InputError(cannot_write(path, EISDIR));
    if (fs::is_other(status)) throw InputError(concat("cannot write ", path.string(), ": not a regular file"));
    return target;
  }

  Descriptor open_locked() const {
    while (true) {
      Descriptor file(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
      if (file.get() < 0) throw InputError(cannot_write(path_, errno));
      if (::flock(file.get(), LOCK_EX) != 0 && errno == EINTR) continue;

      // The writer that we waited for has renamed or removed the file that we opened, unless it was killed.
      struct stat opened = {};
      struct stat named = {};
      check(::fstat(file.get(), &opened));
      if (::stat(temporary_.c_str(), &named) == 0 && named.st_ino == opened.st_ino) return file;
    }
  }

  void check(int result) const {
    if (result != 0) throw Error(cannot_write(path_, errno));
  }

  std::filesystem::path path_;  // as the caller spelled it, for messages
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  Descriptor file_;
  bool committed_ = false;
};

/// Files that belong together. None is replaced until all are on the disk.
class PendingFiles {
 public:
  void add(const std::filesystem::path& path, const std::function<void(std::ostream&)>& contents) {
    files_.emplace_back(path).write(contents);
  }

  void commit() {
    std::function<void()> all = [] {};
    for (PendingFile& file : files_) all = [&file, others = std::move(all)] { file.commit_before(others); };
    all();
  }

 private:
  std::deque<PendingFile> files_;
};

/// Replaces the file at `path` by what `contents` writes. Whatever fails, readers find the old file or the new, whole.
inline void write_whole(const std::filesystem::path& path, const std::function<void(std::ostream&)>& contents) {
  PendingFile file(path);
  file.write(contents);
  file.commit();
}

/// Throws InputError now, ahead of a long job, if `write_whole` could not start. Leaves an existing file untouched.
inline void require_writable(const std::filesystem::path& path) { const PendingFile trial(path); }

}  // namespace cdib::detail
