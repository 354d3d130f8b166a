#pragma once

#include <csignal>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "cdib/cli/backends.hpp"
#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/cli/progress.hpp"
#include "cdib/cli/signals.hpp"

namespace cdib::detail::cli {

inline void print_warning(const std::string& warning) { note("warning: {}\n", warning); }

/// With the code of the signal that was received, or that another rank got.
[[noreturn]] inline void exit_as_stopped() {
  throw Exit{caller().is_program() ? 130 : 128 + (SignalWatch::received() != 0 ? SignalWatch::received() : SIGTERM)};
}

inline bool is_told_to_stop() { return SignalWatch::received() != 0 || caller().wants_stop(); }

/// Trains with progress on standard error: a bar on a terminal, a line an epoch elsewhere. On SIGINT or SIGTERM it
/// lets the trainer write its checkpoint, and throws Exit. Several threads may call it.
inline Trained watched_fit(const Backend& backend, const std::string& model, const Split& data,
                           const Settings& settings, FitOptions options = {}, bool shows_progress = true) {
  const bool takes_steps = backend.method(model).anatomy.learns;
  std::optional<SignalWatch> signals;
  if (!caller().is_program()) signals.emplace();
  ProgressDisplay display;
  std::stop_source stop;
  options.stop = stop.get_token();
  const auto leave_unsaved = [&] {
    display.clear();
    if (!caller().is_program()) note("Stopped. Nothing was saved, since {} has no checkpoints.\n", model);
    exit_as_stopped();
  };
  const auto watch = [&](const auto& news) {
    if (shows_progress) display.show(news);
    if (!is_told_to_stop()) return;
    if (!takes_steps && options.cluster == nullptr) leave_unsaved();
    stop.request_stop();
  };
  options.on_progress = watch;
  options.on_activity = watch;
  if (options.on_warning) {
    options.on_warning = [&, warn = options.on_warning](const std::string& warning) {
      display.clear();
      warn(warning);
    };
  }
  Trained trained = backend.method(model).fit(data, settings, options);
  display.clear();
  if (trained.report().out_of_time && !takes_steps) {
    note("The time limit ended the tuning; the model has the best settings so far.\n");
  } else if (trained.report().out_of_time) {
    note("The time limit ended training; the model is that of epoch {}.\n", trained.report().best_epoch);
    if (std::filesystem::exists(options.checkpoint))
      note("With --resume, training goes on from {}.\n", options.checkpoint.string());
  }
  if (!trained.report().stopped) return trained;
  if (caller().is_program()) exit_as_stopped();  // which says how to go on in its own terms
  if (!takes_steps) leave_unsaved();
  if (options.checkpoint.empty()) {
    note("Stopped. Nothing was saved, since there is neither --checkpoint nor --out.\n");
  } else {
    note("Stopped, and saved {}. {} to go on.\n", options.checkpoint.string(),
         options.resume ? "Run the same command again" : "Add --resume to the same command");
  }
  exit_as_stopped();
}

}  // namespace cdib::detail::cli
