#pragma once

#include <mutex>
#include <shared_mutex>

namespace cdib::detail::live {

/// A readers-writer lock that prefers the writer. glibc's prefers readers, so steady requests would starve events.
class WriterFirstMutex {
 public:
  void lock() {
    const std::lock_guard pass(turnstile_);
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

  void lock_shared() {
    const std::lock_guard pass(turnstile_);
    mutex_.lock_shared();
  }
  void unlock_shared() { mutex_.unlock_shared(); }

 private:
  std::mutex turnstile_;
  std::shared_mutex mutex_;
};

}  // namespace cdib::detail::live
