#pragma once

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "cdib/eval/metrics.hpp"
#include "cdib/io/model_file.hpp"

namespace cdib::cli {

/// How metrics are printed. It must stay in place from `add_to` until parsing is over.
struct ResultOptions {
  std::vector<int> at{5, 10, 20};
  bool json = false;

  void add_to(CLI::App& app);

  nlohmann::json to_json(const Metrics& metrics) const;

  /// A row for each of the named results that has cases, and further rows for cold cases.
  void print_table(const std::vector<std::pair<std::string, Metrics>>& rows) const;
};

/// The "protocol" object. `cases` is a split's name, or "since".
nlohmann::json protocol_json(std::string_view cases, const ModelInfo& model, bool excludes_seen, const Metrics& test);

/// One line. Ids that a program stored need not be UTF-8; their stray bytes are replaced.
void print_json(const nlohmann::json& json);

}  // namespace cdib::cli
