// What the live ranker costs, on one thread. Each mode prints one JSON object.
//   live requests MODEL LOG   a request without trends, with them, and with them while a tenth of the calls add events.
//                             The calls are the log's events after the model, with their real histories.
//   live memory [EVENTS]      the resident memory while ten million events with ever-new ids pass, ten a second.
#include <unistd.h>

#include <algorithm>
#include <cdib/io/read_events.hpp>
#include <cdib/serve.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace {

struct Call {
  std::string item;
  std::int64_t time;
  cdib::Ids history;
};

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Users' first events are left out, since without trends those need no network.
std::vector<Call> calls_after(const cdib::EventLog& log, std::int64_t since) {
  std::vector<std::pair<std::int32_t, std::int32_t>> events;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user] + 1; e < log.offsets[user + 1]; ++e) {
      if (log.times[e] > since) events.emplace_back(user, e);
    }
  }
  std::ranges::stable_sort(events, {}, [&](auto event) { return log.times[event.second]; });
  events.resize(std::min<std::size_t>(events.size(), 10'000));
  std::vector<Call> calls;
  for (const auto& [user, end] : events) {
    Call& call = calls.emplace_back(Call{std::string(log.item_ids[log.items[end]]), log.times[end], {}});
    for (std::int32_t e = log.offsets[user]; e < end; ++e) call.history.push_back(log.item_ids[log.items[e]]);
    call.history.at_times({log.times.begin() + log.offsets[user], log.times.begin() + end});
  }
  return calls;
}

/// The three kinds take turns, a block of calls each, so that a change in the machine's speed meets all alike.
nlohmann::json time_requests(const cdib::Recommender& model, const cdib::EventLog& log) {
  constexpr std::size_t block = 100;
  const std::vector<Call> calls = calls_after(log, model.info().last_time);
  if (calls.size() < block) throw cdib::InputError("the log has too few events after the model's last");
  cdib::Trends still = model.trends(), fed = model.trends();
  const cdib::RecommendOptions with_still{.trends = still}, with_fed{.trends = fed};
  std::vector<double> plain, ranked, mixed;
  for (std::size_t first = 0; first + block <= calls.size(); first += block) {
    const auto some = std::span(calls).subspan(first, block);
    const auto each = [&](const auto& make) {
      return 1e6 / block * seconds_of([&] { std::ranges::for_each(some, make); });
    };
    plain.push_back(each([&](const Call& call) { model.recommend(call.history); }));
    ranked.push_back(each([&](const Call& call) { model.recommend(call.history, with_still); }));
    std::size_t made = first;
    mixed.push_back(each([&](const Call& call) {
      model.recommend(call.history, with_fed);
      if (++made % 9 == 0) fed.add(call.item, call.time, call.history);
    }));
    for (const Call& call : some) still.add(call.item, call.time, call.history);
  }
  const auto median = [](std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
  };
  const auto ratio = [&](std::vector<double> values) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] /= plain[i];
    return median(values);
  };
  return {
      {"items", model.items().size()},
      {"microseconds", {{"plain", median(plain)}, {"ranker", median(ranked)}, {"ranker_and_events", median(mixed)}}},
      {"ratio", {{"ranker", ratio(ranked)}, {"ranker_and_events", ratio(mixed)}}}};
}

double resident_megabytes() {
  double size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
}

/// Sessions of five events, too quick for any id to fade, which is the worst case.
nlohmann::json watch_memory(std::int64_t events) {
  cdib::Trends trends(30);
  nlohmann::json peaks;
  double peak = 0;
  const double seconds = seconds_of([&] {
    cdib::Ids history;
    for (std::int64_t e = 0; e < events; ++e) {
      if (e % 5 == 0) history = {};
      const std::string id = "item-" + std::to_string(e);
      trends.add(id, 1'700'000'000 + e / 10, history);
      history.push_back(id);
      if (e % 1000 == 0) peak = std::max(peak, resident_megabytes());
      if ((e + 1) % std::max<std::int64_t>(events / 10, 1) == 0) peaks.push_back(std::exchange(peak, 0));
    }
  });
  return {{"events", events}, {"peak_megabytes_in_each_tenth", peaks}, {"seconds", seconds}};
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 3 && arguments[0] == "requests") {
    std::cout << time_requests(cdib::Recommender::load(arguments[1]), cdib::read_events(arguments[2])) << '\n';
  } else if (!arguments.empty() && arguments.size() <= 2 && arguments[0] == "memory") {
    std::cout << watch_memory(arguments.size() > 1 ? std::stoll(arguments[1]) : 10'000'000) << '\n';
  } else {
    std::cerr << "Usage: live requests MODEL LOG\n       live memory [EVENTS]\n";
    return 2;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
