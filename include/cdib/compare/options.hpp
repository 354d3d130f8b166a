#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "cdib/train/method.hpp"

namespace cdib {

struct DataSet {
  std::string name{};
  Split split{};
  ItemAttributes items{};  ///< Every model ranks the log's items alone, so that all rank the same.
  std::string
      title{};  ///< The column that names items in the report; by default the first of text, or "title" or "name".
  std::vector<std::string> warnings{};  ///< A `ReadReport`'s, for the report.
};

/// The values to try for one setting, as `set` takes them.
struct Sweep {
  std::string setting{};
  std::vector<std::string> values{};
};

struct CompareOptions {
  std::vector<Method> methods{};
  std::filesystem::path out{};     ///< The folder for the tables and the report.
  Settings settings{};             ///< Each goes to the models that have it.
  int seeds = 3;                   ///< Counted up from `settings.seed`.
  std::vector<Sweep> grid{};       ///< Every combination is run; each model gets its best on the validation cases.
  std::string baseline{};          ///< What the others are tested against; by default sasrec, or else the first.
  std::vector<int> at{5, 10, 20};  ///< The metrics' cut-offs.

  std::filesystem::path
      runs{};           ///< Where runs are kept, by default `out/runs`. Comparisons may share it, even at once.
  std::string build{};  ///< By default a hash of this program's file.
  bool reuse_other_builds = false;
  bool train = true;  ///< If not, the report is of the runs that have finished.
  /// How many runs train at once, each on a thread that calls `fit.on_progress`. If several, `threads` of 0 means 1.
  int jobs = 1;

  std::function<void(const std::string&)> on_note{};  ///< A line for each run that starts or fails.
  FitOptions fit{};                                   ///< For every run, which has a checkpoint of its own.
};

struct Comparison {
  std::string json{};     ///< As in results.json.
  std::string summary{};  ///< The accuracy tables and which model won, as text.
  int failures = 0;       ///< Of runs. The report gives each one's cause.
  bool stopped = false;   ///< On request. No report was written, and the same call goes on from here.
};

}  // namespace cdib
