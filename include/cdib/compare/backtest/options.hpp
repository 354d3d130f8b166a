#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cdib/train/method.hpp"

namespace cdib {

struct BacktestOptions {
  Method method{};
  double every = 0;  ///< The length of a period, in seconds.
  int periods = 0;   ///< 0: as many as hold the last quarter of the events, and at most 14.
  std::optional<std::int64_t>
      since{};  ///< When the first period starts, in the log's unit; by default the last ends the log.
  Settings settings{};
  bool retrain = true;  ///< False leaves out that policy, which takes most of the time.

  std::filesystem::path out{};  ///< The folder for the report, and for the runs from which it resumes. It may be empty.
  std::string build{};          ///< By default a hash of this program's file.
  bool reuse_other_builds = false;

  std::function<void(const std::string&)> on_note{};  ///< A line for each training that starts.
  FitOptions fit{};                                   ///< For every training.
  std::vector<std::string> warnings{};                ///< A `ReadReport`'s, for the report.
};

struct Backtest {
  std::string json{};     ///< As in backtest.json.
  std::string summary{};  ///< The recommendation and the table, as text.
  bool stopped = false;   ///< On request. No report was written, and the same call goes on from here.
};

}  // namespace cdib
