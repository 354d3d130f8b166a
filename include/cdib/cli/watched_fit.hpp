#pragma once

#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "cdib/cli/backends.hpp"
#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/format.hpp"

namespace cdib::detail::cli {

inline void print_warning(const std::string& warning) { note("warning: {}\n", warning); }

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

class ProgressDisplay {
 public:
  ProgressDisplay() = default;
  ~ProgressDisplay() { clear(); }
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void show(const Progress& progress) {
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

  void clear() const {
    if (terminal_) note("\r\033[K");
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
  bool introduced_ = false;
  double shown_at_ = 0;
  std::string summary_;
};

/// Trains with progress on standard error: a bar on a terminal, a line an epoch elsewhere. On SIGINT or SIGTERM it
/// lets the trainer write its checkpoint, and throws Exit. Several threads may call it.
inline Trained watched_fit(const Backend& backend, const std::string& model, const Split& data,
                           const Settings& settings, FitOptions options = {}, bool shows_progress = true) {
  std::optional<SignalWatch> signals;
  if (!caller().is_program()) signals.emplace();
  ProgressDisplay display;
  std::stop_source stop;
  options.stop = stop.get_token();
  options.on_progress = [&](const Progress& progress) {
    if (shows_progress) display.show(progress);
    if (SignalWatch::received() != 0 || caller().wants_stop()) stop.request_stop();
  };
  Trained trained = backend.method(model).fit(data, settings, options);
  display.clear();
  const bool takes_steps = backend.method(model).anatomy.learns;
  if (trained.report().out_of_time && !takes_steps) {
    note("The time limit ended the tuning; the model has the best settings so far.\n");
  } else if (trained.report().out_of_time) {
    note("The time limit ended training; the model is that of epoch {}.\n", trained.report().best_epoch);
    if (std::filesystem::exists(options.checkpoint))
      note("With --resume, training goes on from {}.\n", options.checkpoint.string());
  }
  if (!trained.report().stopped) return trained;
  if (caller().is_program()) throw Exit{130};  // which says how to go on in its own terms
  if (!takes_steps) {
    note("Stopped. Nothing was saved, since {} has no checkpoints.\n", model);
  } else if (options.checkpoint.empty()) {
    note("Stopped. Nothing was saved, since there is neither --checkpoint nor --out.\n");
  } else {
    note("Stopped, and saved {}. {} to go on.\n", options.checkpoint.string(),
         options.resume ? "Run the same command again" : "Add --resume to the same command");
  }
  throw Exit{128 + (SignalWatch::received() != 0 ? SignalWatch::received() : SIGTERM)};  // or another rank got it
}

}  // namespace cdib::detail::cli
