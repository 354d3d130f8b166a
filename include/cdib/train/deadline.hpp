#pragma once

#include <limits>

#include "cdib/core/interruption.hpp"
#include "cdib/core/stopwatch.hpp"
#include "cdib/train/options.hpp"

namespace cdib::detail {

/// When a fit, or a stage of it, must end: at a time, or on request. The options must outlive it.
class Deadline {
 public:
  explicit Deadline(const FitOptions& options)
      : options_(&options), end_(options.time_limit > 0 ? options.time_limit : never) {
    if (!(options.time_limit >= 0)) throw InputError(concat("the time limit is ", options.time_limit, " seconds"));
  }

  bool has_passed() const { return seconds_left() <= 0; }

  /// One that comes after this fraction of the time that is left.
  Deadline part(double fraction) const {
    Deadline earlier = *this;
    if (end_ != never && !has_passed()) earlier.end_ -= (1 - fraction) * seconds_left();
    return earlier;
  }

  /// As the `time_limit` of a fit that starts now.
  double as_time_limit() const { return end_ == never ? 0 : has_passed() ? 1e-9 : seconds_left(); }

  /// Runs work that may be left undone. False if a stop interrupted it, or if it overran by a second.
  template <class Work>
  bool completes(const Work& work) const {
    const InterruptionScope scope([&](const Activity& activity) {
      if (options_->on_activity) options_->on_activity(activity);
      if (options_->stop.stop_requested() || seconds_left() < -1) throw Interrupted();
    });
    try {
      work();
      return true;
    } catch (const Interrupted&) {
      return false;
    }
  }

  /// The same for work that each rank does alone. All get the same answer.
  template <class Work>
  bool completes_on_each_rank(const Work& work) const {
    return completes([&] { on_all_ranks_or_none(options_->cluster, work); });
  }

 private:
  static constexpr double never = std::numeric_limits<double>::max();

  double seconds_left() const { return end_ - clock_.seconds(); }

  const FitOptions* options_;
  Stopwatch clock_;
  double end_;
};

}  // namespace cdib::detail
