#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "cdib/cli/data_options.hpp"
#include "cdib/data/split.hpp"
#include "cdib/io/time_text.hpp"

namespace cdib::detail::cli {

/// Splits by `data.filters` and a rule, such as a model's recorded one, and prints the counts on standard error.
/// A given split takes its parts from `data`.
inline Split split_and_report(Data data, SplitRule rule) {
  if (std::holds_alternative<GivenSplit>(rule)) {
    if (!data.given) throw InputError("a given split needs a folder with a train file and a valid or test file");
    rule = std::move(*data.given);
  }
  const bool baskets_chosen = data.log.baskets.has_value();
  Split result = split(std::move(data.log), rule, data.filters, data.item_vectors);
  const auto* at_time = std::get_if<AtTime>(&result.rule);
  print_steps(result.steps, at_time != nullptr ? 0 : 1);
  if (!baskets_chosen && result.log->has_baskets()) {
    note(
        "  {:.0f}% of the cases are tied, so a user's events of one time are a basket; --basket none takes the "
        "rows' order\n",
        100 * tie_share(*result.log));
  }
  note("Split ({}): {} training targets, {} validation and {} test cases\n", name_of(rule), result.train_targets(),
       result.valid.warm.size(), result.test.warm.size());
  if (at_time != nullptr) {
    note("  validation from {}, test from {}\n", format_time(at_time->valid_from.value(), result.log->time_unit),
         format_time(at_time->test_from.value(), result.log->time_unit));
  }
  if (!result.valid.cold.empty() || !result.test.cold.empty()) {
    note("  and cold cases, with a new target or no history: {} in validation, {} in the test\n",
         result.valid.cold.size(), result.test.cold.size());
  }
  return result;
}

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

inline void SplitOptions::add_to(CLI::App& app) {
  const std::string group = "Splitting";
  app.add_option("--split", name, "What to hold out; by default ratio, or a folder's own train, valid and test files")
      ->check(CLI::IsMember({"ratio", "leave-one-out", "time", "users", "none", "given"}))
      ->group(group);
  app.add_option("--valid-share", valid_share, "Held out for validation: 0.1, or 0.05 under time")->group(group);
  app.add_option("--test-share", test_share, "Held out for the test: 0.1, or 0.25 under time")->group(group);
  app.add_option("--valid-from", valid_from, "Under time, when validation starts")->type_name("TIME")->group(group);
  app.add_option("--test-from", test_from, "Under time, when the test starts")->type_name("TIME")->group(group);
  app.add_option("--shuffle-users", shuffle, "Under users, draw them at random")->type_name("SEED")->group(group);
}

inline bool SplitOptions::chosen() const {
  return !name.empty() || valid_share || test_share || !valid_from.empty() || !test_from.empty() || shuffle;
}

inline Split SplitOptions::apply(Data data) const {
  const bool dated = !valid_from.empty() || !test_from.empty();
  SplitRule rule = PerUserRatio{};
  if (data.given) rule = GivenSplit{};
  if (dated) rule = AtTime{};
  if (!name.empty()) rule = split_rule_named(name);

  const auto set_shares = [&](auto& with_shares) {
    if constexpr (requires { with_shares.test; }) {
      with_shares.valid = valid_share.value_or(with_shares.valid);
      with_shares.test = test_share.value_or(with_shares.test);
    } else if (valid_share || test_share) {
      throw InputError("--valid-share and --test-share need --split ratio, users or time");
    }
  };
  std::visit(set_shares, rule);
  if (auto* at_time = std::get_if<AtTime>(&rule)) {
    if (!valid_from.empty()) at_time->valid_from = parse_time(valid_from, data.log.time_unit);
    if (!test_from.empty()) at_time->test_from = parse_time(test_from, data.log.time_unit);
  } else if (dated) {
    throw InputError("--valid-from and --test-from need --split time");
  }
  if (auto* of_users = std::get_if<HeldOutUsers>(&rule)) {
    of_users->shuffle = shuffle;
  } else if (shuffle) {
    throw InputError("--shuffle-users needs --split users");
  }
  return split_and_report(std::move(data), std::move(rule));
}

}  // namespace cdib::detail::cli
