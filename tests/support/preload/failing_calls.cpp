// For LD_PRELOAD: of the calls that write, flush or rename a file, number CDIB_FAILING_CALL fails. It then makes the
// file call-failed.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>

namespace {

std::atomic<long> calls = 0;

template <class Result, class... Arguments>
Result call_or_fail(const char* name, bool counts, Arguments... arguments) {
  static const char* failing = std::getenv("CDIB_FAILING_CALL");
  if (counts && failing != nullptr && ++calls == std::strtol(failing, nullptr, 10)) {
    creat("call-failed", 0600);
    errno = EIO;
    return -1;
  }
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

// Under names of their own, since the system's headers may declare these in their own way.
ssize_t failing_write(int file, const void* bytes, std::size_t count) asm("write");
int failing_fsync(int file) asm("fsync");
int failing_rename(const char* from, const char* to) asm("rename");

ssize_t failing_write(int file, const void* bytes, std::size_t count) {
  return call_or_fail<ssize_t>("write", file > 2, file, bytes, count);
}
int failing_fsync(int file) { return call_or_fail<int>("fsync", true, file); }
int failing_rename(const char* from, const char* to) { return call_or_fail<int>("rename", true, from, to); }
