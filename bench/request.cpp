// Times single requests to a saved model on one thread, and prints one JSON object. Every request has a history of its
// own. The first few are printed with their answers, so that a peer can check that it gives the same.
#include <algorithm>
#include <cdib/serve.hpp>
#include <chrono>
#include <cstddef>
#include <exception>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int history_length = 50, top = 10;
constexpr int warm_up_requests = 100;
constexpr std::size_t fewest_timed = 200;  // for a 99th percentile, however slow the model

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

cdib::Ids random_history(const cdib::Vocabulary& items, std::mt19937& random) {
  std::uniform_int_distribution<int> any_item(0, items.size() - 1);
  cdib::Ids history;
  for (int i = 0; i < history_length; ++i) history.push_back(items[any_item(random)]);
  return history;
}

nlohmann::json time_requests(const cdib::Recommender& model, double seconds) {
  const cdib::RecommendOptions options{.k = top, .seen = cdib::Seen::exclude};
  std::mt19937 random(1);

  nlohmann::json samples;
  for (int i = 0; i < warm_up_requests; ++i) {
    const cdib::Ids history = random_history(model.items(), random);
    nlohmann::json sample{{"history", std::vector(history.begin(), history.end())}};
    for (const cdib::Hit& hit : model.recommend(history, options)) {
      sample["items"].push_back(hit.id);
      sample["scores"].push_back(hit.score);
    }
    samples.push_back(sample);
  }

  std::vector<double> times;
  for (const auto start = Clock::now(); times.size() < fewest_timed || seconds_since(start) < seconds;) {
    const cdib::Ids history = random_history(model.items(), random);
    const auto asked = Clock::now();
    model.recommend(history, options);
    times.push_back(1e6 * seconds_since(asked));
  }
  std::sort(times.begin(), times.end());
  return {{"items", model.items().size()},
          {"requests", times.size()},
          {"p50_microseconds", times[times.size() / 2]},
          {"p99_microseconds", times[times.size() * 99 / 100]},
          {"samples", samples}};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3) {
    std::cerr << "Usage: request MODEL [SECONDS]\n";
    return 2;
  }
  const double seconds = argc > 2 ? std::stod(argv[2]) : 3;
  std::cout << time_requests(cdib::Recommender::load(argv[1]), seconds) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
