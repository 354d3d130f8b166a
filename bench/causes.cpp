// causes: prints a synthetic shop in which each event is caused by taste or by fashion.
// causes MODEL...: for each `cdib` that was trained on it under a split by time, how well its mask tells the causes
// apart.
#include <algorithm>
#include <cdib/data/synthetic_shop.hpp>
#include <cdib/methods/cdib.hpp>
#include <cdib/train/fit.hpp>
#include <cdib/train/job.hpp>
#include <cstdint>
#include <exception>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace {

// Frozen before any method was tuned on it.
constexpr cdib::ShopSettings shop{.users = 8000, .items = 800, .fashion_items = 8};

/// A score, and whether its event was caused by fashion.
using Labelled = std::vector<std::pair<float, bool>>;

/// The area under the ROC curve. Ties count half.
double auc(const Labelled& events) {
  std::map<float, std::pair<double, double>> counts;
  for (const auto& [score, is_fashion] : events) ++(is_fashion ? counts[score].first : counts[score].second);
  double fashion = 0, taste = 0, wins = 0;
  for (const auto& [score, tied] : counts) {
    wins += tied.first * (taste + tied.second / 2);
    fashion += tied.first;
    taste += tied.second;
  }
  return wins / (fashion * taste);
}

auto key_of(const cdib::EventLog& log, std::int32_t user, std::int32_t event) {
  return std::tuple(std::string(log.user_ids[user]), log.times[event], std::string(log.item_ids[log.items[event]]));
}

void print_aucs(const cdib::Trained& model, const cdib::EventLog& whole) {
  const std::vector<bool> causes = cdib::caused_by_fashion(shop);
  std::set<decltype(key_of(whole, 0, 0))> fashion;
  for (std::int32_t user = 0; user < whole.user_count(); ++user) {
    for (std::int32_t e = whole.offsets[user]; e < whole.offsets[user + 1]; ++e) {
      if (causes[e]) fashion.insert(key_of(whole, user, e));
    }
  }

  const cdib::TrainingEvents events = cdib::detail::first_job(split(whole, model.info().split), model.info()).events;
  const cdib::EventLog& log = *events.log;
  if (log.item_ids != model.items()) throw cdib::InputError("the model was not trained on this shop, split by time");
  cdib::Settings settings = model.info().settings;
  settings.dropout = 0;
  const auto learner = cdib::detail::learner_of<cdib::Cdib>(events, settings, nullptr);
  learner->start_from(cdib::detail::file_of(model));

  const std::vector<std::int64_t> counts = events.target_counts();
  std::map<std::string, Labelled> scores;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    const std::int32_t first = log.offsets[user], length = std::min(events.end[user] - 1 - first, +settings.max_length);
    if (length <= 0) continue;
    const cdib::detail::Window window{user, first, length, length};
    const std::vector<cdib::detail::Shown> shown = learner->shown({&window, 1}, 1);
    for (std::int32_t at = 0; at < length; ++at) {
      const bool is_fashion = fashion.contains(key_of(log, user, first + at));
      scores["popularity"].emplace_back(static_cast<float>(counts[log.items[first + at]]), is_fashion);
      for (const auto& [name, width, values] : shown) {
        if (width == 1) scores[name].emplace_back(values[at], is_fashion);
      }
    }
  }
  std::cout << "AUC on " << scores["mask"].size() << " training events:";
  for (const auto& [name, labelled] : scores) std::cout << ' ' << name << ' ' << auc(labelled);
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const cdib::EventLog log = cdib::synthetic_shop(shop);
  for (const std::string& path : std::vector<std::string>(argv + 1, argv + argc))
    print_aucs(cdib::Trained::load<cdib::Cdib>(path), log);
  if (argc > 1) return 0;
  std::cout << "user,item,time\n";
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e)
      std::cout << log.user_ids[user] << ',' << log.item_ids[log.items[e]] << ',' << log.times[e] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << "causes: " << error.what() << '\n';
  return 1;
}
