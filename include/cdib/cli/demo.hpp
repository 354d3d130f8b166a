#pragma once

#include <algorithm>
#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cdib/cli/backends.hpp"
#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/compare.hpp"
#include "cdib/cli/data_options.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/cli/model_options.hpp"
#include "cdib/cli/split_options.hpp"
#include "cdib/serve/log_histories.hpp"

namespace cdib::detail::cli {

class DemoCommand {
 public:
  void add_to(CLI::App& command) {
    command.add_option("DATA", path_, "A log of your own, in place of the synthetic shop");
    command.add_option("--out", out_, "The folder for the report")
        ->type_name("DIR")
        ->check(not_empty())
        ->take_last()
        ->capture_default_str();
    model_.add_to(command);
    split_.add_to(command);
    data_.add_to(command);
  }

  void run() {
    survive_failed_writes();
    CompareOptions options{.out = out_, .seeds = 1, .at = {10, 20}};
    if (path_.empty()) {
      note("A synthetic shop, with seasons, new items, trend followers and niche users\n");
      // Small models, which learn its 400 items to the end within seconds.
      options.settings = {.epochs = 40,
                          .patience = 3,
                          .batch = 500,
                          .learning_rate = 5e-3,
                          .averaging = 0.98,
                          .dropout = 0.2,
                          .eval_cases = 0,
                          .width = 32,
                          .feed_forward = 64,
                          .denoiser_width = 64};
      options.seeds = 3;
      if (!split_.chosen()) split_.name = "time";
    }
    options.settings = model_.settings(options.settings);
    Data read = path_.empty() ? Data{synthetic_shop({.new_items = 60}), {}, data_.filters} : data_.load(path_);
    read.describe_in(options.fit);
    const std::vector<std::string> warnings = read.warnings;
    const DataSet data{.name = path_.empty() ? "the synthetic shop" : short_name(path_),
                       .split = split_.apply(std::move(read)),
                       .warnings = warnings};
    const Backend backend = backend_named(model_.backend);
    std::vector<std::string> models{model_.model.empty() ? backend.methods.front().name : model_.model};
    for (const std::string& name : backend.names()) {
      if ((name == "sasrec" || name == "popularity") && name != models.front()) models.push_back(name);
    }

    const Comparison comparison = watched_compare(model_.backend, models, {data}, options);
    const nlohmann::json first_run = nlohmann::json::parse(comparison.json)["runs"][0];
    if (first_run.contains("file")) print_examples(backend.load(first_run["file"].get<std::string>()), data.split.test);
    fmt::print("\n{}\nThe report: {}\n", comparison.summary, (options.out / "report.html").string());
    if (comparison.failures > 0) throw Error(fmt::format("{} of the runs failed", comparison.failures));
  }

 private:
  /// Test cases at even steps through the list, hit or miss.
  static void print_examples(const Recommender& model, const Cases& test) {
    const std::size_t count = std::min<std::size_t>(3, test.warm.size());
    for (std::size_t i = 0; i < count; ++i) {
      const EventLog& log = *test.log;
      const auto [user, target] = test.warm[i * test.warm.size() / count];
      const Ids history = history_of(log, user, history_end(log, user, target), model.info().time_unit);
      std::vector<std::string> recommended;
      for (const Hit& hit : model.recommend(history, {.k = 5})) recommended.push_back(hit.id);
      fmt::print("\nUser {}\n  chose lately  {}\n  we recommend  {}\n  chose next    {}\n", log.user_ids[user],
                 fmt::join(history.end() - std::min<std::ptrdiff_t>(5, std::ssize(history)), history.end(), ", "),
                 fmt::join(recommended, ", "), log.item_ids[log.items[target]]);
    }
  }

  std::string path_;
  std::string out_ = "cdib-demo";
  ModelOptions model_;
  SplitOptions split_;
  DataOptions data_;
};

CDIB_COMMAND void add_demo(CLI::App& app) {
  add_command<DemoCommand>(app, "demo", "Compare CDIB with SASRec and popularity, and show some recommendations");
}

}  // namespace cdib::detail::cli
