#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "cdib/cli/caller.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/eval/metrics.hpp"
#include "cdib/io/model_file.hpp"

namespace cdib::detail::cli {

/// How metrics are printed. It must stay in place from `add_to` until parsing is over.
struct ResultOptions {
  std::vector<int> at{5, 10, 20};
  bool json = false;

  void add_to(CLI::App& app);

  nlohmann::json to_json(const Ranks& ranks) const;
  nlohmann::json to_json(const Metrics& metrics) const;

  /// A row for each of the named results that has cases, and further rows for cold cases. Where the cases are cut
  /// `by_time`, they are what a service would meet, and so the first row is over all of them.
  void print_table(const std::vector<std::pair<std::string, Metrics>>& rows, bool by_time) const;

  void print_rows(const std::vector<std::pair<std::string, Ranks>>& rows) const {
    print_head("cases", {"HR", "NDCG", "MRR"});
    for (const auto& [name, ranks] : rows) print_row(name, ranks);
  }

 private:
  std::vector<int> json_cutoffs() const;
  void print_head(const char* cases, std::array<const char*, 3> metrics) const;
  void print_row(const std::string& name, const Ranks& ranks) const;
  void print_row(const std::string& name, const BasketRanks& baskets) const;
};

inline void ResultOptions::add_to(CLI::App& app) {
  app.add_option("--at", at, "The cut-offs of HR, NDCG and MRR")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""))
      ->type_name("K,K,...")
      ->default_str("5,10,20");
  app.add_flag("--json", json, "Print one JSON object");
}

inline std::vector<int> ResultOptions::json_cutoffs() const {
  std::vector<int> cutoffs = at;
  cutoffs.push_back(10);  // scripts rely on it
  return cutoffs;
}

inline nlohmann::json ResultOptions::to_json(const Ranks& ranks) const {
  nlohmann::json values{{"cases", ranks.cases()}, {"unreachable", ranks.unreachable()}};
  for (const int k : json_cutoffs()) {
    values[fmt::format("hr@{}", k)] = ranks.hr(k);
    values[fmt::format("ndcg@{}", k)] = ranks.ndcg(k);
    values[fmt::format("mrr@{}", k)] = ranks.mrr(k);
  }
  return values;
}

inline nlohmann::json ResultOptions::to_json(const Metrics& metrics) const {
  const auto of_baskets = [&](const BasketRanks& baskets) {
    nlohmann::json values{{"cases", baskets.cases()}};
    for (const int k : json_cutoffs()) {
      values[fmt::format("precision@{}", k)] = baskets.precision(k);
      values[fmt::format("recall@{}", k)] = baskets.recall(k);
      values[fmt::format("ndcg@{}", k)] = baskets.ndcg(k);
    }
    return values;
  };
  nlohmann::json values = to_json(Ranks(metrics));
  values["seconds"] = metrics.seconds;
  values["protocol"] = metrics.protocol;
  values["cold"] = to_json(metrics.cold);
  values["all"] = to_json(metrics.all());
  if (metrics.untied) values["untied"] = to_json(*metrics.untied);
  for (const auto& [type, ranks] : metrics.by_type) values["by_type"][type] = to_json(ranks);
  if (metrics.baskets.cases() > 0) {
    values["baskets"] = of_baskets(metrics.baskets);
    values["returning_baskets"] = of_baskets(metrics.returning_baskets);
  }
  return values;
}

inline void ResultOptions::print_head(const char* cases, std::array<const char*, 3> metrics) const {
  fmt::print("{:<22}{:>8}", "", cases);
  for (const int k : at) {
    for (const char* metric : metrics) fmt::print("{:>9}", fmt::format("{}@{}", metric, k));
  }
  fmt::print("\n");
}

inline void ResultOptions::print_row(const std::string& name, const Ranks& ranks) const {
  if (ranks.cases() == 0) return;
  fmt::print("{:<22}{:>8}", name, ranks.cases());
  for (const int k : at) fmt::print("{:>9.4f}{:>9.4f}{:>9.4f}", ranks.hr(k), ranks.ndcg(k), ranks.mrr(k));
  fmt::print("\n");
}

inline void ResultOptions::print_row(const std::string& name, const BasketRanks& baskets) const {
  if (baskets.cases() == 0) return;
  fmt::print("{:<22}{:>8}", name, baskets.cases());
  for (const int k : at)
    fmt::print("{:>9.4f}{:>9.4f}{:>9.4f}", baskets.precision(k), baskets.recall(k), baskets.ndcg(k));
  fmt::print("\n");
}

inline void ResultOptions::print_table(const std::vector<std::pair<std::string, Metrics>>& rows, bool by_time) const {
  if (std::all_of(rows.begin(), rows.end(), [](const auto& row) { return row.second.all().cases() == 0; })) {
    fmt::print("No held-out cases, so no metrics.\n");
    return;
  }
  const auto& [last_name, last] = rows.back();
  if (last.baskets.cases() > 0) {
    print_head("baskets", {"P", "R", "NDCG"});
    for (const auto& [name, metrics] : rows) {
      print_row(name, metrics.baskets);
      if (metrics.returning_baskets.cases() < metrics.baskets.cases())
        print_row(name + ", returning", metrics.returning_baskets);
    }
  }
  print_head("cases", {"HR", "NDCG", "MRR"});
  for (const auto& [name, metrics] : rows) {
    print_row(name, by_time ? metrics.all() : Ranks(metrics));
    if (metrics.cold.cases() == 0) continue;
    if (by_time) print_row(name + ", warm", metrics);
    print_row(name + ", cold", metrics.cold);
    if (!by_time) print_row(name + ", all", metrics.all());
  }
  if (last.untied) print_row(last_name + ", untied", *last.untied);
  for (const auto& [type, ranks] : last.by_type) print_row(fmt::format("{}, {}", last_name, type), ranks);
  fmt::print("Protocol: {}.\n", last.protocol);
  if (last.unreachable() > 0)
    fmt::print("Targets that were excluded as seen, and so count as misses: {}.\n", last.unreachable());
}

inline void warn_of_unreachable(const Metrics& metrics, bool excludes_seen) {
  const Ranks all = metrics.all();
  if (all.cases() == 0 || 10 * all.unreachable() < all.cases()) return;
  const bool any_seen = excludes_seen && metrics.unreachable() > 0, any_new = metrics.cold.unreachable() > 0;
  note("warning: {}% of the targets could not be recommended, and count as misses: they were {}{}{}\n",
       100 * all.unreachable() / all.cases(), any_new ? "new to the model" : "", any_new && any_seen ? ", or " : "",
       any_seen ? "excluded as seen, which --seen keep turns off" : "");
}

/// The "protocol" object. `cases` is a split's name, or "since".
inline nlohmann::json protocol_json(std::string_view cases, const ModelInfo& model, bool excludes_seen,
                                    const Metrics& test) {
  return {{"split", cases},
          {"ranking", "full"},
          {"seen", excludes_seen ? "exclude" : "keep"},
          {"repeat_bias", model.has_repeat_bias()},
          {"positions", model.settings.positions == Positions::all ? "all" : "last"},
          {"negatives", model.encoder.empty() ? 0 : model.settings.negatives.value_or(0)},
          {"trends", test.with_trends},
          {"ranker", test.with_trends && model.has_ranker},
          {"transitions", model.has_transitions()},
          {"trained_on_validation", model.trained_on_validation},
          {"text", test.protocol}};
}

/// One line. Ids that a program stored need not be UTF-8; their stray bytes are replaced.
inline void print_json(const nlohmann::json& json) {
  caller().result(json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace cdib::detail::cli
