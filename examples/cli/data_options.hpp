#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "cdib/data/split.hpp"
#include "cdib/io/model_file.hpp"
#include "cdib/io/read_options.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): declared here because its header is slow to compile.
class App;
}

namespace cdib::cli {

/// A log as read, before any filter.
struct Data {
  EventLog log{};
  std::optional<GivenSplit> given{};
  Filters filters{};
  ItemVectors item_vectors{};
};

/// The options of every subcommand that reads DATA. It must stay in place from `add_to` until parsing is over.
struct DataOptions {
  ReadOptions read{};
  Filters filters{};

  /// Adds the options, but not DATA itself, which subcommands take in different ways.
  void add_to(CLI::App& app);

  /// Reads a file, a folder or "-", and says on standard error how.
  Data load(const std::string& path) const;

  /// --where and --min-rating, as they would be typed.
  std::string row_filter() const;

  /// Warns if a model was trained on a log that was filtered in another way.
  void compare_filters(const ModelInfo& model) const;
};

/// --split and its options. It must stay in place from `add_to` until parsing is over.
struct SplitOptions {
  std::string name{};
  std::optional<double> valid_share{}, test_share{};
  std::string valid_from{}, test_from{};
  std::optional<std::int64_t> shuffle{};

  void add_to(CLI::App& app);

  /// Whether the user asked for any particular split.
  bool chosen() const;

  /// Splits as asked. The default is the split that came with the data, or else `ratio`.
  Split apply(Data data) const;
};

/// Splits by `data.filters` and a rule, such as a model's recorded one, and prints the counts on standard error.
/// A given split takes its parts from `data`.
Split split_and_report(Data data, SplitRule rule);

/// Reads item vectors, if there is a path, and says so on standard error.
ItemVectors load_item_vectors(const std::string& path);

/// --new-items, for the subcommands that open a model.
void add_new_items_option(CLI::App& app, std::string& path);

template <class Model>
Model with_new_items(const Model& model, const std::string& path) {
  if (path.empty()) return model;
  Model larger = model.with_items(load_item_vectors(path));
  fmt::print(stderr, "  {} of them are new to the model.\n", larger.items().size() - model.items().size());
  return larger;
}

/// The log after `data.filters`, for subcommands that don't split it. Prints the counts on standard error.
EventLog filter_and_report(Data data);

/// The "data" object of --json.
nlohmann::json counts_json(const EventLog& log);

}  // namespace cdib::cli
