#pragma once

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/cli/format.hpp"
#include "cdib/io/table.hpp"
#include "cdib/train/method.hpp"

namespace cdib::detail::cli {

/// Thrown to leave with an exit code, once the reason has been printed.
struct Exit {
  int code;
};

/// Whoever runs a subcommand. By default that is a shell, with files and standard streams. The Python package runs the
/// same subcommands in its own process, on frames and models in memory.
class Caller {
 public:
  virtual ~Caller() = default;

  /// Progress and warnings. A full or closed log costs no result.
  virtual void note(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }
  virtual bool redraws_lines() const { return isatty(STDERR_FILENO) != 0; }

  /// What --json prints.
  virtual void result(const std::string& json) { fmt::print("{}\n", json); }

  /// Such a caller keeps its signal handlers, says when to stop, and takes the trained model and a report's summary.
  virtual bool is_program() const { return false; }
  virtual bool wants_stop() { return false; }
  virtual void take(const Trained& /*model*/) {}
  virtual void take_summary(const std::string& /*text*/) {}

  /// Where a stopped run is saved without --checkpoint and --out.
  virtual std::filesystem::path spare_checkpoint() const { return {}; }

  /// What an argument names, where that is no text file or no model's file.
  virtual std::shared_ptr<Table> table(const std::string& /*path*/) { return nullptr; }
  virtual std::optional<Trained> model(const std::string& /*path*/) const { return std::nullopt; }

  /// Further models for a comparison.
  virtual std::vector<Method> methods() { return {}; }

  /// The file that holds this build.
  virtual std::filesystem::path program() const { return "/proc/self/exe"; }
};

/// Makes a caller this thread's, for its lifetime.
class CalledBy {
 public:
  explicit CalledBy(Caller& caller) : outer_(std::exchange(current_, &caller)) {}
  ~CalledBy() { current_ = outer_; }
  CalledBy(const CalledBy&) = delete;
  CalledBy& operator=(const CalledBy&) = delete;

  static Caller& current() { return *current_; }

 private:
  static inline Caller shell_;
  static inline thread_local Caller* current_ = &shell_;
  Caller* outer_;
};

inline Caller& caller() { return CalledBy::current(); }

template <class... Values>
void note(fmt::format_string<Values...> format, Values&&... values) {
  caller().note(fmt::format(format, std::forward<Values>(values)...));
}

}  // namespace cdib::detail::cli
