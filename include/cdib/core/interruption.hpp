#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/cluster.hpp"
#include "cdib/core/error.hpp"

namespace cdib {

/// How far some long work other than training steps has come, such as 300 of 1200 "cases ranked".
struct Activity {
  std::string_view what{};
  std::int64_t done = 0;
  std::int64_t total = 0;  ///< 0 where it is unknown.
};

namespace detail {

class Interrupted : public Error {
 public:
  Interrupted() : Error("the work was interrupted") {}
};

/// While it is the innermost, its function is called at this thread's interruption points, and may throw.
class InterruptionScope {
 public:
  explicit InterruptionScope(std::function<void(const Activity&)> check)
      : check_(std::move(check)), outer_(std::exchange(innermost_, this)) {}
  ~InterruptionScope() { innermost_ = outer_; }
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;

  void pass_on(const Activity& activity) const {
    if (outer_ != nullptr) outer_->check_(activity);
  }

  /// A long loop calls this several times a second. Short work never does, so its result depends on no clock.
  friend void interruption_point(const Activity& activity);

 private:
  static inline thread_local const InterruptionScope* innermost_ = nullptr;
  std::function<void(const Activity&)> check_;
  const InterruptionScope* outer_;
};

inline void interruption_point(const Activity& activity) {
  if (InterruptionScope::innermost_ != nullptr) InterruptionScope::innermost_->check_(activity);
}

/// For a loop's every turn: each `stride`-th is an interruption point.
inline void interruption_point(std::int64_t stride, std::string_view what, std::size_t done, std::size_t total) {
  if (done > 0 && done % stride == 0)
    interruption_point({what, static_cast<std::int64_t>(done), static_cast<std::int64_t>(total)});
}

/// Runs work that each rank does alone. If any is interrupted, all throw.
template <class Work>
void on_all_ranks_or_none(const Cluster* cluster, const Work& work) {
  int interrupted = 0;
  try {
    work();
  } catch (const Interrupted&) {
    interrupted = 1;
  }
  for (const int one : gathered(cluster, std::vector{interrupted})) {
    if (one != 0) throw Interrupted();
  }
}

}  // namespace detail
}  // namespace cdib
