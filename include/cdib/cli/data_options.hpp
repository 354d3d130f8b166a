#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/cli/progress.hpp"
#include "cdib/data/sessions.hpp"
#include "cdib/data/split.hpp"
#include "cdib/io/log/ids.hpp"
#include "cdib/io/log/text.hpp"
#include "cdib/io/model_file.hpp"
#include "cdib/io/read_events.hpp"
#include "cdib/io/read_options.hpp"
#include "cdib/io/time_text.hpp"

namespace cdib::detail::cli {

#ifdef CDIB_WITH_SERVER
/// Null unless the file is an SQLite database.
std::shared_ptr<Table> store_as_table(const std::string& path);
#endif

/// A log as read, before any filter.
struct Data {
  EventLog log{};
  std::optional<GivenSplit> given{};
  Filters filters{};
  ItemVectors item_vectors{};
  ReadOptions applied{};
  double session_gap = 0;
  std::vector<std::string> warnings{};  // the reader's

  /// The options that changed which events the file gave, as they would be typed.
  std::string row_filter() const;

  /// So that the model keeps them.
  void describe_in(FitOptions& options) const {
    options.row_filter = row_filter();
    options.reading = std::make_shared<const ReadOptions>(applied);
    options.session_gap = session_gap;
  }

  /// Warns if a model was trained on a log that was filtered in another way.
  void compare_filters(const ModelInfo& model) const;
};

/// What a model's later log is read for. Only the first may lose rare users and items, and the last keeps every user.
enum class Purpose { training, recent_events, histories };

/// Unless the options said otherwise, a log has a model's baskets and targets.
inline void follow(const ModelInfo& model, EventLog& log) {
  if (!log.baskets) log.baskets = model.baskets;
  if (log.target_types.empty() && !log.types.empty()) log.target_types = model.target_types;
}

/// The options of every subcommand that reads DATA. It must stay in place from `add_to` until parsing is over.
struct DataOptions {
  ReadOptions read{};
  Filters filters{};
  double session_gap = 0;  // in seconds; 0: users stay whole
  bool reads_afresh = false;

  /// Adds the options, but not DATA itself, which subcommands take in different ways.
  void add_to(CLI::App& app);

  /// Reads a file, a folder or "-", and says on standard error how.
  Data load(const std::string& path) const;

  /// The same with the columns and filters of a model's own log, unless these options say otherwise.
  Data load_for(const ModelInfo& model, const Vocabulary& items, const std::string& path, Purpose purpose) const;
};

/// An option that takes one of a few names.
template <class Value, class Target>
void add_choice(CLI::App& app, const std::string& option, Target& target,
                const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  const auto choose = [&target, choices](const std::string& chosen) {
    for (const auto& [name, value] : choices) {
      if (name == chosen) target = value;
    }
  };
  app.add_option_function<std::string>(option, choose, help)->check(CLI::IsMember(names));
}

/// A plain = makes an equality, whatever else its two sides hold.
inline void add_condition(ReadOptions& read, std::string_view text) {
  if (!is_utf8(text)) throw InputError("--where is not UTF-8, and so could not be kept in a model");
  const auto side = [&](std::size_t first, std::size_t count) {
    return std::string(trimmed(text.substr(first, count)));
  };
  const std::size_t equals = text.find('='), sign = text.find_first_of("<>");
  const bool has_equals = equals != std::string::npos && equals > 0;
  if (has_equals && std::string_view("!<>").find(text[equals - 1]) == std::string::npos)
    return read.where.push_back({side(0, equals), side(equals + 1, text.size())});

  const std::size_t at = has_equals ? equals - 1 : sign, length = has_equals ? 2 : 1;
  if (at == std::string::npos || at == 0 || equals == 0) {
    throw InputError(concat("--where takes COLUMN=VALUE, or one of != < <= > >= in place of the =, not '", text,
                            "'; in a shell, put it in quotes"));
  }
  const auto symbol = std::ranges::find(relation_symbols, text.substr(at, length));
  read.inequalities.push_back(
      {side(0, at), static_cast<Relation>(symbol - relation_symbols.begin()), side(at + length, text.size())});
}

inline void add_reading_options(CLI::App& app, ReadOptions& read) {
  app.add_option("--user", read.user, "The user's column: a name, or a number from 1")->type_name("COLUMN");
  app.add_option("--item", read.item, "The item's column")->type_name("COLUMN");
  app.add_option("--time", read.time, "The time's column, or none for the order of the rows")->type_name("COLUMN");
  app.add_option("--rating", read.rating, "The column that --min-rating reads")->type_name("COLUMN");
  app.add_option("--type", read.type, "The column of event types, such as view and purchase")->type_name("COLUMN");
  app.add_option("--target", read.target_types, "The types to predict and score; all types are history")
      ->type_name("TYPE,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--basket", read.basket,
                 "What makes events one basket, without an order; by default time, if 70% of the cases are tied")
      ->type_name("COLUMN|time|none");
  add_choice<LogFormat>(app, "--format", read.format,
                        {{"auto", LogFormat::automatic},
                         {"table", LogFormat::table},
                         {"csv", LogFormat::csv},
                         {"tsv", LogFormat::tsv},
                         {"jsonl", LogFormat::json_lines},
                         {"sequences", LogFormat::sequences}},
                        "The format, where the guess is wrong");
  add_choice<std::string>(app, "--separator", read.separator,
                          {{",", ","}, {";", ";"}, {"|", "|"}, {"::", "::"}, {"tab", "\t"}, {"space", " "}},
                          "What stands between fields");
  app.add_flag_callback(
      "--header", [&read] { read.header = true; }, "The first row names the columns");
  app.add_flag_callback(
      "--no-header", [&read] { read.header = false; }, "The first row is an event");
  app.add_option_function<std::string>(
         "--time-unit", [&read](const std::string& name) { read.time_unit = time_unit_named(name); },
         "s, ms, us, ns or order; by default judged by the size of the times")
      ->type_name("UNIT");
  add_choice<DateOrder>(app, "--date-order", read.date_order,
                        {{"day-first", DateOrder::day_first}, {"month-first", DateOrder::month_first}},
                        "How to read 01/02/2024");
  app.add_flag_callback(
      "--no-quotes", [&read] { read.quotes = false; }, "A quote is plain text, and starts no field");
  app.add_flag("--keep-stray-dates", read.keep_stray_dates,
               "Keep the few events that are in the future, far after all others");
  app.add_flag("--skip-bad-rows", read.skip_bad_rows, "Skip and count bad rows instead of stopping");
}

inline void add_filter_options(CLI::App& app, ReadOptions& read, Filters& filters) {
  const auto set_conditions = [&read](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) add_condition(read, text);
  };
  app.add_option_function<std::vector<std::string>>("--where", set_conditions,
                                                    "Keep only such rows; != < <= > >= work too; may be repeated")
      ->type_name("COLUMN=VALUE")
      ->allow_extra_args(false);
  app.add_option("--min-rating", read.min_rating, "Keep only rows rated at least this");
  app.add_flag("--drop-repeats", filters.drop_repeats, "Keep only a user's first event on each item");
  const auto add_count = [&](const char* option, std::int32_t& count, const char* help) {
    app.add_option(option, count, help)
        ->type_name("N")
        ->check(CLI::Range(0, std::numeric_limits<std::int32_t>::max()).description(""));
  };
  add_count("--max-user-events", filters.max_user_events, "Drop users with more events, such as bots");
  add_count("--min-user-events", filters.min_user_events, "Drop users with fewer events, until none is left");
  add_count("--min-item-events", filters.min_item_events, "Drop items with fewer events, until none is left");
}

inline void print_steps(const std::vector<FilterStep>& steps, std::size_t first) {
  for (std::size_t i = first; i < steps.size(); ++i) note("  {}\n", detail::describe(steps[i]));
}

inline void DataOptions::add_to(CLI::App& app) {
  const std::string outer = app.option_defaults()->get_group();
  app.option_defaults()->group("Reading");
  add_reading_options(app, read);
  add_duration_option(app, "--session-gap", session_gap,
                      "Cut histories into sessions at longer idle gaps, as 30m; each is then a user");
  app.add_flag("--read-afresh", reads_afresh, "Ignore the columns and filters that a model keeps of its own log");
  app.option_defaults()->group("Filtering");
  add_filter_options(app, read, filters);
  app.option_defaults()->group(outer);
}

inline Data DataOptions::load(const std::string& path) const {
  std::shared_ptr<Table> table = caller().table(path);
#ifdef CDIB_WITH_SERVER
  if (!table) table = store_as_table(path);
#endif
  auto [log, given, report] = watched([&] { return table ? read_log_from(*table, read) : read_log(path, read); });
  note("Read {}{}{}\n", path == "-" ? "standard input" : path,
       report.files > 1 ? fmt::format(", {} files", report.files) : "", given ? ", already split" : "");
  for (const std::string& layout : report.layouts) note("  {}\n", layout);
  if (log.time_unit != TimeUnit::order) note("  times in {}\n", name_of(log.time_unit));
  print_steps(report.steps, 0);
  if (report.skipped_rows > 0) note("warning: bad rows skipped: {}, starting with\n", report.skipped_rows);
  for (const std::string& row : report.first_skipped) note("  {}\n", row);
  for (const std::string& warning : report.warnings) note("warning: {}\n", warning);
  if (session_gap > 0) {
    if (given)
      throw InputError("--session-gap would break up the split that this folder gives; read its files as one log");
    const std::int32_t users = log.user_count();
    log = sessions_of(std::move(log), session_gap);
    note("  {} sessions of {} users, which count as the users from here on\n", log.user_count(), users);
  }
  if (report.skipped_rows > 0) report.warnings.push_back(concat("bad rows skipped: ", report.skipped_rows));
  return {std::move(log), std::move(given),          filters, {}, std::move(report.applied),
          session_gap,    std::move(report.warnings)};
}

/// Without what a spreadsheet or a frame does to ids.
inline std::string plain_id(std::string_view id) {
  if (id.ends_with(".0")) id.remove_suffix(2);
  return lowered(id.substr(std::min(id.find_first_not_of('0'), id.size())));
}

inline void warn_of_respelled_items(const Vocabulary& known, const Vocabulary& items) {
  std::map<std::string, std::string_view> unknown;
  for (std::int32_t item = 0; item < items.size(); ++item) {
    if (!known.find(items[item])) unknown.emplace(plain_id(items[item]), items[item]);
  }
  std::string pair;
  std::size_t respelled = 0;
  for (std::int32_t item = 0; item < known.size() && !unknown.empty(); ++item) {
    const auto found = items.find(known[item]) ? unknown.end() : unknown.find(plain_id(known[item]));
    if (found != unknown.end() && respelled++ == 0)
      pair = concat(shown(found->second), " for the model's ", shown(known[item]));
  }
  if (respelled > 0)
    note("warning: {} of the {} items are new, and {} seem only respelled, such as {}\n", unknown.size(), items.size(),
         respelled, pair);
}

inline Data DataOptions::load_for(const ModelInfo& model, const Vocabulary& items, const std::string& path,
                                  Purpose purpose) const {
  DataOptions options = *this;
  if (model.reading && !reads_afresh) {
    options.read.earlier = model.reading;
    if (session_gap == 0 && purpose != Purpose::histories) options.session_gap = model.session_gap;
    if (filters == Filters{}) {
      options.filters = model.filters;
      if (purpose != Purpose::training) options.filters.min_user_events = options.filters.min_item_events = 0;
      if (purpose == Purpose::histories) options.filters.max_user_events = 0;
    }
  }
  Data data = options.load(path);
  warn_of_respelled_items(items, data.log.item_ids);
  return data;
}

inline std::string Data::row_filter() const {
  const ReadOptions& read = applied;
  std::string options;
  for (const auto& [column, value] : read.where) options += fmt::format(" --where {}={}", column, value);
  for (const Inequality& one : read.inequalities) options += fmt::format(" --where '{}'", describe(one));
  if (!read.type.empty()) options += fmt::format(" --type {}", read.type);
  if (has_basket_column(read)) options += fmt::format(" --basket {}", read.basket);
  if (session_gap > 0) options += fmt::format(" --session-gap {}", session_gap);
  if (read.min_rating) options += fmt::format(" --min-rating {}", *read.min_rating);
  return options.empty() ? options : options.substr(1);
}

inline void Data::compare_filters(const ModelInfo& model) const {
  if (model.row_filter == row_filter() && model.filters == filters) return;
  std::string options = model.row_filter.empty() ? "" : " " + model.row_filter;
  if (model.filters.drop_repeats) options += " --drop-repeats";
  for (const auto& [name, count] :
       {std::pair("max-user", model.filters.max_user_events), std::pair("min-user", model.filters.min_user_events),
        std::pair("min-item", model.filters.min_item_events)}) {
    if (count > 0) options += fmt::format(" --{}-events {}", name, count);
  }
  note("warning: this log is filtered differently from the model's, which had{}\n",
       options.empty() ? " no filters" : options);
}

/// The log after `data.filters`, for subcommands that don't split it. Prints the counts on standard error.
inline EventLog filter_and_report(Data data) {
  if (data.filters == Filters{}) return std::move(data.log);
  Filtered filtered = filter(data.log, data.filters);
  print_steps(filtered.steps, 1);
  return std::move(filtered.log);
}

/// The "data" object of --json.
inline nlohmann::json counts_json(const EventLog& log) {
  return {{"users", log.user_count()}, {"items", log.item_count()}, {"events", log.event_count()}};
}

}  // namespace cdib::detail::cli
