#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "cdib/core/cluster.hpp"
#include "cdib/core/interruption.hpp"
#include "cdib/data/cases.hpp"
#include "cdib/io/item_metadata.hpp"
#include "cdib/train/trained.hpp"

namespace cdib {

/// Reported after each step, and once more when an epoch has been validated. An `Augmented` model's first
/// stages report their epochs too. A count baseline reports each trial of its settings as an epoch of 0 at most.
struct Progress {
  int epoch = 0;   ///< From 1.
  int epochs = 0;  ///< At most.
  int batch = 0;   ///< How many of the epoch's are done.
  int batches = 0;
  int best_epoch = 0;
  double seconds = 0;
  const EpochResult* result = nullptr;  ///< Only at the end of an epoch.
  const Settings* settings = nullptr;   ///< With `negatives` as it was chosen.
  const Cases* valid = nullptr;         ///< Those that choose the epoch, which may be a sample.
};

/// How a run is watched and kept. Only `from`, `items`, `time_limit`, `cluster` and `train_on_validation` change what
/// the network learns.
struct FitOptions {
  std::function<void(const Progress&)> on_progress{};
  std::stop_token stop{};              ///< On request, `fit` writes the checkpoint and returns the best model so far.
  std::filesystem::path checkpoint{};  ///< Written after each epoch, each minute, on a stop and at the time limit.
  bool checkpoint_only_on_stop = false;
  bool resume = false;            ///< Go on from the checkpoint, if there is one yet.
  std::optional<Trained> from{};  ///< Go on from this model, with the events that are newer than it as targets.
  std::string row_filter{};       ///< How the log's rows were chosen, in words, for the model file to keep.
  /// In seconds from this call; 0: none. With a tenth of it left, training ends as if the epoch had, and the checkpoint
  /// can go on later.
  double time_limit = 0;
  /// A `cdib::Mpi`. Every rank makes the same call and gets the same model; rank 0 alone writes the checkpoint.
  const detail::Cluster* cluster = nullptr;
  std::function<void(const std::string&)> on_warning{};  ///< Before training; the report has them too.
  /// Without a split by time, a ranker needs a short auxiliary network. False saves that, and leaves it untrained.
  bool for_serving = true;
  std::optional<Recommender> ranker_from{};            ///< Keep this model's ranker, or the weights of its transitions.
  ItemAttributes items{};                              ///< An item source of the network, and features of the ranker.
  std::shared_ptr<const ReadOptions> reading{};        ///< A `ReadReport`'s `applied`, for the model to keep.
  double session_gap = 0;                              ///< The same for what `sessions_of` was given.
  std::function<void(const Activity&)> on_activity{};  ///< Several times a second during long validation and counting.
  /// Once validation has chosen the epochs, train again for as many with the validation events too, as some published
  /// figures do. That has the checkpoint's name with ".refit" added.
  bool train_on_validation = false;
};

}  // namespace cdib
