#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cdib/cli/backends.hpp"
#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/data_options.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/cli/item_options.hpp"
#include "cdib/cli/ranks.hpp"
#include "cdib/cli/results.hpp"
#include "cdib/cli/split_options.hpp"
#include "cdib/compare/ranked_events.hpp"
#include "cdib/eval/affordable.hpp"
#include "cdib/io/time_text.hpp"

namespace cdib::detail::cli {

class EvaluateCommand {
 public:
  void add_to(CLI::App& command) {
    command.add_option("MODEL", model_path_, "A saved model")->required();
    command.add_option("DATA", path_, "A file, a folder that is one log, or - for standard input")->required();
    command.add_option("--since", since_, "Score every event from this time on: a date, or a number in the log's unit")
        ->type_name("TIME");
    command
        .add_option("--cases", most_cases_,
                    "Score a fixed sample of this many, or with 0 all; by default as in training")
        ->check(CLI::NonNegativeNumber.description(""));
    command.add_option("--against", other_path_, "Test the difference from this model, on the same cases")
        ->type_name("OTHER")
        ->check(not_empty());
    command.add_flag("--gate", gate_, "Exit with 3 if MODEL is worse than that, at p < 0.05")->needs("--against");
    command.add_flag("--by-day", by_day_, "Also give the figures of each day, in UTC");
    add_seen_option(command, options_.seen);
    command.add_flag_callback(
        "--no-trends", [this] { options_.trends = false; }, "Turn every live term off, and score the network alone");
    items_.add_to(command);
    add_threads_option(command, options_.threads);
    add_backend_option(command, backend_);
    results_.add_to(command);
    split_.add_to(command);
    data_.add_to(command);
  }

  void run() {
    run_as_rank([this](const Rank& rank) {
      options_.cluster = rank.cluster;
      score();
    });
  }

 private:
  void score() const {
    if (!since_.empty() && split_.chosen())
      throw InputError("--since and --split each choose the cases: give one of them");
    const Backend backend = backend_named(backend_);
    if (options_.cluster != nullptr) backend.claim_processor(*options_.cluster);
    const ItemMetadata table = items_.load().table;
    const Recommender model = items_.with_new_items(backend.load(model_path_), table, backend, options_.threads);
    const ModelInfo& info = model.info();
    auto other = other_path_.empty() ? std::nullopt : std::optional(backend.load(other_path_));
    if (other && items_.suit(other->info())) other = items_.with_new_items(*other, table, backend, options_.threads);
    Data data = load_as_in_training(model);
    const std::string log_key = other ? fingerprint(data.log) : "";
    auto [kind, cases] = choose_cases(info, std::move(data));
    const bool by_time = kind == "time" || kind == "since";
    if (other) keep_fair_cases(cases, by_time, log_key, info, other->info());
    if (by_day_ && cases.log->time_unit == TimeUnit::order) throw InputError("--by-day needs a log with times");
    if (gate_ && cases.warm.empty() && cases.cold.empty())
      throw InputError("there are no cases for the gate to judge by");

    const Metrics test = watched([&, &scored = cases] { return evaluate(model, scored, options_); });
    warn_of_unreachable(test, info.excludes(options_.seen));
    nlohmann::json json{{"data", counts_json(*cases.log)},
                        {"model", info.name},
                        {"protocol", protocol_json(kind, info, info.excludes(options_.seen), test)},
                        {"test", results_.to_json(test)}};
    if (!results_.json) results_.print_table({{"test", test}}, by_time);
    if (by_day_) json["days"] = show_days({cases, model.items(), test});
    if (other) json["against"] = show_difference(model, test, *other, cases, by_time);
    if (gate_ && std::isnan(json["against"]["p"].get<double>()))
      throw InputError("the gate needs the cases of at least two users");
    if (results_.json) print_json(json);

    if (!gate_ || !(json["against"]["difference"] < 0 && json["against"]["p"] < 0.05)) return;
    note("The gate refuses {}: it is worse than {}.\n", model_path_, other_path_);
    throw Exit{3};
  }

  /// A model would win on cases that it has learned, or lose its live terms on them.
  void keep_fair_cases(Cases& cases, bool by_time, const std::string& log_key, const ModelInfo& one,
                       const ModelInfo& other) const {
    if (other.row_filter != one.row_filter || other.baskets != one.baskets || other.target_types != one.target_types)
      note("warning: {} was trained with other filters, baskets or types than {}\n", other_path_, model_path_);
    if (by_time) {
      const std::size_t before = cases.warm.size() + cases.cold.size();
      const auto last_of = [&](const ModelInfo& info) {
        return convert_time(info.last_time, info.time_unit, cases.log->time_unit);
      };
      Cases later = cases_after(cases, std::max(last_of(one), last_of(other)));
      if (later.warm.size() + later.cold.size() == before) return;
      cases = std::move(later);
      note("  Only the {} cases that are later than both models count.\n", cases.warm.size() + cases.cold.size());
    } else if (split_.chosen() || other.fingerprint != log_key || other.split != one.split ||
               other.filters != one.filters) {
      constexpr const char* doubt =
          "the cases are not those that both models held out, so one may have learned them; give --since";
      if (gate_) throw InputError(doubt);
      note("warning: {}\n", doubt);
    }
  }

  nlohmann::json show_days(const comparing::RankedEvents& ranked) const {
    nlohmann::json days = nlohmann::json::array();
    std::vector<std::pair<std::string, Ranks>> rows;
    for (const auto& [start, ranks] : ranked.by_day()) {
      const std::string time = format_time(start, TimeUnit::seconds), day = time.substr(0, time.find('T'));
      days.emplace_back(results_.to_json(ranks))["day"] = day;
      rows.emplace_back(day, ranks);
    }
    if (!results_.json) results_.print_rows(rows);
    return days;
  }

  /// Both models treat seen items as MODEL does.
  nlohmann::json show_difference(const Recommender& model, const Metrics& ours, const Recommender& other,
                                 const Cases& cases, bool by_time) const {
    EvaluateOptions alike = options_;
    alike.seen = model.info().excludes(options_.seen) ? Seen::exclude : Seen::keep;
    const Metrics theirs = watched([&] { return evaluate(other, cases, alike); });
    const comparing::Gains gains = comparing::RankedEvents(cases, model.items(), ours).gains();
    const comparing::PairedTest test =
        comparing::paired_test(gains, comparing::RankedEvents(cases, other.items(), theirs).gains());
    if (!results_.json) {
      results_.print_table({{"against", theirs}}, by_time);
      fmt::print(
          "NDCG@10 over all {} {} differs by {:+.4f}, with a standard error of {:.4f}: p = {:.2g}, paired by user.\n",
          gains.users.size(), cases.log->has_baskets() ? "baskets" : "cases", test.difference, test.error, test.p);
    }
    return {{"difference", test.difference},
            {"error", test.error},
            {"p", test.p},
            {"model", other.info().name},
            {"test", results_.to_json(theirs)}};
  }

  /// The first release kept stray dates, and its models don't say how their logs were read.
  Data load_as_in_training(const Recommender& model) const {
    const ModelInfo& info = model.info();
    Data data = data_.load_for(info, model.items(), path_, Purpose::training);
    const bool lost_dates = std::ranges::any_of(data.warnings, [](const std::string& warning) {
      return warning.find("--keep-stray-dates") != std::string::npos;
    });
    if (!lost_dates || info.reading || !since_.empty() || split_.chosen() || path_ == "-" ||
        fingerprint(data.log) == info.fingerprint)
      return data;
    DataOptions options = data_;
    options.read.keep_stray_dates = true;
    return options.load(path_);
  }

  std::pair<std::string_view, Cases> choose_cases(const ModelInfo& info, Data data) const {
    follow(info, data.log);
    Settings settings = info.settings;
    if (most_cases_) settings.eval_cases = most_cases_;
    if (!since_.empty() || split_.chosen() || info.row_filter != data.row_filter()) data.compare_filters(info);
    if (!since_.empty()) {
      const std::int64_t since = parse_time(since_, data.log.time_unit);
      Cases cases = cases_since(filter_and_report(std::move(data)), since);
      warn_of_old_cases(info, cases);
      return {"since", sample(std::move(cases), settings.eval_cases.value_or(0))};
    }
    if (split_.chosen()) {
      const Split split = split_.apply(std::move(data));
      if (split.fingerprint != info.fingerprint) {
        warn_of_old_cases(info, split.test);
      } else if (name_of(split.rule) != name_of(info.split) || split.filters != info.filters ||
                 (!std::holds_alternative<GivenSplit>(split.rule) && split.rule != info.split)) {
        note("warning: the model was trained on another split of this log, so it may have learned these cases\n");
      }
      return {name_of(split.rule), affordable(split.test, split, settings)};
    }
    if (fingerprint(data.log) != info.fingerprint) {
      throw InputError(
          fmt::format("{} is not the log that {} was trained on, or was read with other options; say which cases to "
                      "score: --since TIME or --split NAME",
                      path_, model_path_));
    }
    if (std::holds_alternative<NoSplit>(info.split)) {
      throw InputError(fmt::format(
          "{} was trained on all of this log; score newer events with --since TIME, or give --split", model_path_));
    }
    if (data.filters != Filters{} && data.filters != info.filters) {
      throw InputError("the stored split has other filters; leave the filters out, or give --split");
    }
    data.filters = info.filters;
    const Split split = split_and_report(std::move(data), info.split);
    const Cases test = info.updated_after ? cases_after(split.test, *info.updated_after) : split.test;
    return {name_of(info.split), affordable(test, split, settings)};
  }

  static void warn_of_old_cases(const ModelInfo& info, const Cases& cases) {
    const TimeUnit unit = cases.log->time_unit;
    if (unit == TimeUnit::order || info.time_unit == TimeUnit::order) return;
    const std::string last = format_time(info.last_time, info.time_unit);
    const std::int64_t last_time = unit == info.time_unit ? info.last_time : parse_time(last, unit);
    if (const auto old = cases.warm.size() - cases_after(cases, last_time).warm.size(); old > 0) {
      note("warning: {} cases are no later than the model's last training event, at {}, so it may have learned them\n",
           old, last);
    }
  }

  std::string model_path_, other_path_, path_, since_;
  ItemOptions items_;
  bool gate_ = false, by_day_ = false;
  std::string backend_ = "host";
  std::optional<int> most_cases_;
  EvaluateOptions options_;
  ResultOptions results_;
  SplitOptions split_;
  DataOptions data_;
};

inline void add_evaluate(CLI::App& app) {
  add_command<EvaluateCommand>(app, "evaluate", "Score a saved model on a log");
}

}  // namespace cdib::detail::cli
