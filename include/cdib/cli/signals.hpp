#pragma once

#include <atomic>
#include <csignal>
#include <mutex>

#include "cdib/cli/caller.hpp"

namespace cdib::detail::cli {

/// Notes SIGINT, SIGTERM and SIGHUP while any lives. A second of the first two ends the program at once.
class SignalWatch {
 public:
  SignalWatch() {
    const std::lock_guard lock(mutex_);
    if (watches_++ == 0) handle_with(keep);
  }
  ~SignalWatch() {
    const std::lock_guard lock(mutex_);
    if (--watches_ == 0) handle_with(SIG_DFL);
  }
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;

  static int received() { return received_; }

 private:
  static void handle_with(void (*handler)(int)) {
    std::signal(SIGINT, handler);
    std::signal(SIGTERM, handler);
    if (std::signal(SIGHUP, handler) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // as under nohup
  }

  static void keep(int signal) {
    received_ = signal;
    if (signal != SIGHUP) std::signal(signal, SIG_DFL);  // a closed terminal sends that twice
  }

  static inline std::atomic<int> received_ = 0;
  static inline std::mutex mutex_;
  static inline int watches_ = 0;
};

/// A closed log, or a checkpoint past the limit of a file's size, then fails as a write and doesn't cost the model.
inline void survive_failed_writes() {
  if (caller().is_program()) return;
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace cdib::detail::cli
