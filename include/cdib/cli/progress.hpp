#pragma once

#include <string>
#include <utility>

#include "cdib/cli/caller.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/core/interruption.hpp"
#include "cdib/core/stopwatch.hpp"
#include "cdib/train/options.hpp"

namespace cdib::detail::cli {

/// A line on a terminal, which the next one replaces. Elsewhere there is one a minute, as a sign of life.
class ProgressDisplay {
 public:
  ProgressDisplay() = default;
  ~ProgressDisplay() { clear(); }
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void show(const Progress& progress) {
    is_drawn_ = true;
    since_activity_ = {};
    if (progress.epochs == 0) return show_trial(progress);
    if (!std::exchange(introduced_, true)) introduce(progress);
    if (progress.result != nullptr) summary_ = summary(progress);
    // Without a terminal, a long epoch still shows signs of life.
    if (progress.result == nullptr && progress.seconds < shown_at_ + (terminal_ ? 0.1 : 60)) return;
    shown_at_ = progress.seconds;
    if (terminal_) {
      constexpr int width = 12;
      const int done = width * progress.batch / progress.batches;
      note("\r\033[Kepoch {} [{:#<{}}{:.<{}}] {:.0f} s  {}", progress.epoch, "", done, "", width - done,
           progress.seconds, summary_);
    } else if (progress.result != nullptr) {
      note("epoch {:>3}  {:>6.1f} s  {}\n", progress.epoch, progress.seconds, summary_);
    } else {
      note("epoch {:>3}  {:>6.1f} s  step {} of {}\n", progress.epoch, progress.seconds, progress.batch,
           progress.batches);
    }
  }

  void show(const Activity& activity) {
    if (since_activity_.seconds() < (terminal_ ? 0.25 : 60)) return;
    since_activity_ = {};
    is_drawn_ = true;
    note("{}{}{} {}{}", terminal_ ? "\r\033[K" : "", activity.done,
         activity.total > 0 ? fmt::format(" of {}", activity.total) : "", activity.what, terminal_ ? "" : "\n");
  }

  void clear() {
    if (std::exchange(is_drawn_, false) && terminal_) note("\r\033[K");
  }

 private:
  void show_trial(const Progress& progress) {
    if (progress.seconds < shown_at_ + (terminal_ ? 0.1 : 60)) return;
    shown_at_ = progress.seconds;
    note("{}tuning, trial {}  {:.0f} s{}", terminal_ ? "\r\033[K" : "", progress.epoch, progress.seconds,
         terminal_ ? "" : "\n");
  }

  static void introduce(const Progress& progress) {
    if (const int negatives = progress.settings->negatives.value_or(0); negatives > 0) {
      note(
          "Training with a sampled softmax: each batch's targets and {} uniform draws (--set negatives=0 for "
          "all items)\n",
          negatives);
    }
    if (!progress.valid->warm.empty()) note("Choosing the epoch on the {}\n", progress.valid->protocol);
  }

  static std::string summary(const Progress& progress) {
    const EpochResult& result = *progress.result;
    std::string text = result.losses.empty() ? "" : fmt::format("loss {:.3f}", result.losses.front().value);
    if (!result.valid_ndcg) return text;
    return fmt::format("{}  valid NDCG@10 {:.4f}  best: {}", text, *result.valid_ndcg, progress.best_epoch);
  }

  bool terminal_ = caller().redraws_lines();
  bool introduced_ = false, is_drawn_ = false;
  Stopwatch since_activity_;
  double shown_at_ = 0;
  std::string summary_;
};

/// Runs work other than a fit with its progress shown. A program may stop it, as a signal ends the command.
template <class Work>
auto watched(const Work& work) {
  ProgressDisplay display;
  const InterruptionScope scope([&](const Activity& activity) {
    display.show(activity);
    if (caller().wants_stop()) throw Exit{130};
    scope.pass_on(activity);
  });
  return work();
}

}  // namespace cdib::detail::cli
