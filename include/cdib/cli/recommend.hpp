#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/cli/backends.hpp"
#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/data_options.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/cli/hits.hpp"
#include "cdib/cli/item_options.hpp"
#include "cdib/cli/results.hpp"
#include "cdib/cli/rule_options.hpp"
#include "cdib/io/time_text.hpp"
#include "cdib/live/pair_counts.hpp"
#include "cdib/serve/log_histories.hpp"

namespace cdib::detail::cli {

class RecommendCommand {
 public:
  void add_to(CLI::App& command) {
    command.add_option("MODEL", model_path_, "A saved model")->required();
    CLI::App& query = *command.add_option_group("Query")->require_option(1);
    // With no upper bound, the parser would read an id in square brackets as a list.
    query.add_option("--history", history_, "Item ids, oldest first")
        ->type_name("ID")
        ->expected(0, 1 << 20)
        ->allow_extra_args(false);
    query.add_option("--histories", histories_path_, "A log, for all of whose users to recommend")->type_name("DATA");
    query.add_option("--similar-to", similar_to_, "An item, to find those most like it")->type_name("ID");
    command.add_option("-k", options_.k, "How many items")
        ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""))
        ->capture_default_str();
    add_seen_option(command, options_.seen);
    command.add_option("--unknown", unknown_, "What to do with an id that the model doesn't know")
        ->check(CLI::IsMember({"skip", "fail"}))
        ->capture_default_str();
    command.add_option("--recent", recent_path_, "A log of the latest events, which feed the live ranker")
        ->type_name("DATA")
        ->excludes("--similar-to");
    command.add_flag("--no-trends", no_trends_, "Turn every live term off, whatever --recent says");
    items_.add_to(command);
    add_columns_option(command, "--show", show_, "Its columns to print beside each item");
    rules_.add_to(command);
    add_threads_option(command, options_.threads);
    add_backend_option(command, backend_);
    command.add_flag("--json", json_, "Print JSON: one object, or one a line for --histories");
    data_.add_to(command);
  }

  void run() {
    const ItemMetadata table = items_.load().table;
    const HitPrinter printer(table, show_);
    const Backend backend = backend_named(backend_);
    const Recommender model = items_.with_new_items(backend.load(model_path_), table, backend, options_.threads);
    warn_of_missing_rows(model, table);
    if (recent_path_ && !no_trends_) {
      options_.trends = trends_for(
          model, filter_and_report(data_.load_for(model.info(), model.items(), *recent_path_, Purpose::recent_events)));
    } else if (!no_trends_ && model.info().needs_trends()) {
      options_.trends = model.trends();
    }
    rules_.apply(options_, model, table, histories_path_.has_value());
    options_.unknown = unknown_ == "fail" ? Unknown::fail : Unknown::skip;
    if (histories_path_)
      return print_for_each_user(
          model, filter_and_report(data_.load_for(model.info(), model.items(), *histories_path_, Purpose::histories)),
          printer);

    std::erase(history_, "");
    const Recommendations result =
        similar_to_ ? model.similar(*similar_to_, options_) : model.recommend(history_, options_);
    if (result.unknown > 0) note("warning: the model doesn't know {} of the {} ids\n", result.unknown, history_.size());
    if (result.unknown > 0 && history_.size() == 1 && history_.front().find(',') != std::string::npos)
      note("warning: --history takes ids between spaces, not commas\n");
    if (result.fell_back) note("warning: with no known history, these are the most popular items\n");
    if (json_) return print_json(printer.json(result));
    printer.print_lines(result);
  }

 private:
  static void warn_of_missing_rows(const Recommender& model, const ItemMetadata& table) {
    std::vector<std::int32_t> missing;
    for (std::int32_t item = 0; table.ids().size() > 0 && item < model.items().size(); ++item) {
      if (!table.ids().find(model.items()[item])) missing.push_back(item);
    }
    if (!missing.empty()) note("warning: {}\n", describe_missing_rows(table.rows(), model.items(), missing));
  }

  static Trends trends_for(const Recommender& model, const EventLog& log) {
    warn_of_missing_types(model, log);
    Trends trends = model.trends();
    const std::int64_t before = trends.now().value_or(0);
    trends.catch_up(log);
    const ModelInfo& info = model.info();
    warn_of_outlier(log, trends.now().value_or(0), info.time_unit);
    warn_of_faded_counts(log, info, before, trends.now().value_or(0));
    if (!info.follows_trends())
      note("warning: trends didn't help this model on its validation cases, so --recent changes nothing\n");
    return trends;
  }

  static void warn_of_outlier(const EventLog& log, std::int64_t now, TimeUnit unit) {
    const auto last = std::ranges::max_element(log.times);
    if (last == log.times.end() || convert_time(*last, log.time_unit, unit) <= now) return;
    const auto event = last - log.times.begin();
    const auto user = static_cast<std::int32_t>(std::ranges::upper_bound(log.offsets, event) - log.offsets.begin()) - 1;
    note(
        "warning: in --recent, the event of user '{}' on item '{}' is dated {}, far after all others, so it "
        "counts as of {}\n",
        log.user_ids[user], log.item_ids[log.items[event]], format_time(*last, log.time_unit), format_time(now, unit));
  }

  static void warn_of_faded_counts(const EventLog& log, const ModelInfo& info, std::int64_t trained, std::int64_t now) {
    const double day = ticks_per_day(info.time_unit), days = live::ticks_between(trained, now) / day;
    const double half_life = info.settings.trend_half_life.value_or(days);
    if (days <= 10 * half_life) return;
    const bool has_pairs = info.has_ranker || info.pair_weight() > 0;
    const double needed = std::min(days, 3 * (has_pairs ? live::recent_pairs.memory : 1) * half_life);
    const std::int64_t first = convert_time(std::ranges::min(log.times), log.time_unit, info.time_unit);
    if (info.ranks_new_items() && live::ticks_between(first, now) / day > needed - half_life) return;
    note(
        "warning: --recent ends {:.1f} days after training, so the model's own counts have faded; it must hold "
        "all events of its last {:.1f} days, and no wrong date\n",
        days, needed);
  }

  static void warn_of_missing_types(const Recommender& model, const EventLog& log) {
    if (log.types.empty() && served(model).catalogue->types.size() > 0)
      note("warning: the model reads event types; without --type, every event counts as the commonest\n");
  }

  void print_for_each_user(const Recommender& model, const EventLog& log, const HitPrinter& printer) const {
    warn_of_missing_types(model, log);
    rules_.warn_of_users_without_candidates(log.user_ids);
    std::int64_t unknown = 0;
    std::int64_t fell_back = 0;
    if (!json_) printer.print_csv_header();
    for_each_group_of_users(log, model.info().time_unit, options_.k, [&](std::int32_t user, std::span<Ids> histories) {
      for (Ids& history : histories) rules_.add_candidates(history);
      for (const Recommendations& result : model.recommend_many(histories, options_)) {
        if (json_) {
          nlohmann::json line = printer.json(result);
          line["user"] = log.user_ids[user++];
          print_json(line);
        } else {
          printer.print_csv(log.user_ids[user++], result);
        }
        unknown += result.unknown;
        fell_back += result.fell_back ? 1 : 0;
      }
    });
    if (unknown > 0) {
      note(
          "warning: skipped {} events on items that the model doesn't know; {} users had no others, and got the "
          "most popular\n",
          unknown, fell_back);
    }
  }

  std::string model_path_;
  ItemOptions items_;
  RuleOptions rules_;
  std::vector<std::string> history_, show_;
  std::optional<std::string> histories_path_, recent_path_, similar_to_;
  std::string unknown_ = "skip";
  std::string backend_ = "host";
  RecommendOptions options_{.threads = 0};
  bool json_ = false;
  bool no_trends_ = false;
  DataOptions data_;
};

inline void add_recommend(CLI::App& app) {
  add_command<RecommendCommand>(app, "recommend", "Recommend items with a saved model");
}

}  // namespace cdib::detail::cli
