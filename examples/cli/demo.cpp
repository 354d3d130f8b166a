#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "backends.hpp"
#include "commands.hpp"
#include "data_options.hpp"
#include "histories.hpp"
#include "model_options.hpp"
#include "results.hpp"
#include "watched_fit.hpp"

namespace cdib::cli {
namespace {

class DemoCommand {
 public:
  void add_to(CLI::App& command) {
    command.add_option("DATA", path_, "A log of your own, in place of the synthetic shop");
    model_.add_to(command);
    split_.add_to(command);
    data_.add_to(command);
  }

  void run() const {
    Settings settings = model_.settings();
    if (path_.empty()) {
      fmt::print(stderr, "A synthetic shop, with seasons, trend followers and niche users\n");
      settings.epochs = settings.epochs.value_or(30);
    }
    const Backend backend = backend_named(model_.backend);
    const Split split = split_.apply(path_.empty() ? Data{synthetic_shop(), {}, data_.filters} : data_.load(path_));
    const Trained model = watched_fit(backend, model_.model.empty() ? "cdib" : model_.model, split, settings);
    const Trained popularity = backend.fit("popularity", split, settings, {});

    fmt::print("\nTrained {} for {} epochs in {:.0f} s.\n\n", model.info().name, model.report().epochs.size(),
               model.report().seconds);
    const EvaluateOptions options{.threads = settings.threads};
    ResultOptions{.at = {10, 20}}.print_table({{"popularity", evaluate(popularity, split.test, options)},
                                               {model.info().name, evaluate(model, split.test, options)}});
    print_examples(model, split.test);
  }

 private:
  /// Test cases at even steps through the list, hit or miss.
  static void print_examples(const Recommender& model, const Cases& test) {
    const std::size_t count = std::min<std::size_t>(3, test.warm.size());
    for (std::size_t i = 0; i < count; ++i) {
      const EventLog& log = *test.log;
      const auto [user, target] = test.warm[i * test.warm.size() / count];
      const Ids history = history_of(log, user, target);
      std::vector<std::string> recommended;
      for (const Hit& hit : model.recommend(history, {.k = 5})) recommended.push_back(hit.id);
      fmt::print("\nUser {}\n  chose lately  {}\n  we recommend  {}\n  chose next    {}\n", log.user_ids[user],
                 fmt::join(history.end() - std::min<std::ptrdiff_t>(5, std::ssize(history)), history.end(), ", "),
                 fmt::join(recommended, ", "), log.item_ids[log.items[target]]);
    }
  }

  std::string path_;
  ModelOptions model_;
  SplitOptions split_;
  DataOptions data_;
};

}  // namespace

void add_demo(CLI::App& app) {
  add_command<DemoCommand>(app, "demo", "Train CDIB, set it beside popularity, and recommend");
}

}  // namespace cdib::cli
