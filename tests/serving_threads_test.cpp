// Also built alone, under ThreadSanitizer.
#include <doctest/doctest.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "cdib/backend/host/cpu_quota.hpp"
#include "cdib/live/state.hpp"
#include "cdib/serve.hpp"
#include "support/files.hpp"

namespace cdib::test {
namespace {

TEST_CASE("eight threads get whole answers while the model is swapped under them") {
  const auto load = [](int which) {
    return Recommender::load(which % 2 == 0 ? CDIB_FIXTURE_DIR "/model-v1.safetensors"
                                            : CDIB_FIXTURE_DIR "/popularity-v1.safetensors");
  };
  const Recommender first = load(0);
  const Ids history{first.items()[1], first.items()[2], "unknown"};
  const RecommendOptions options{.k = 5, .deny = ItemSet({first.items()[0]})};
  const std::vector<Recommendations> expected{load(0).recommend(history, options), load(1).recommend(history, options)};
  REQUIRE(expected[0] != expected[1]);
  const Recommendations expected_similar = load(0).similar(first.items()[1]);

  LiveRecommender live(first);
  std::atomic<int> answers = 0, wrong = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++answers) {
        const Recommender model = live.current();
        const bool popular = model.info().name == "popularity";
        if (model.recommend(history, options) != expected[popular ? 1 : 0]) ++wrong;
        if (!popular && model.similar(first.items()[1]) != expected_similar) ++wrong;
        std::this_thread::yield();
      }
    });
  }
  for (int swap = 1; swap <= 20; ++swap) {
    for (const int until = answers + 50; answers < until;) std::this_thread::yield();
    live.replace(load(swap));
  }
  threads.clear();
  CHECK(wrong == 0);
}

TEST_CASE("trends lose no event while threads add and ask at once") {
  const auto saved = detail::served(Recommender::load(CDIB_FIXTURE_DIR "/popularity-v1.safetensors")).catalogue;
  const ModelInfo info{.settings = {.trend_weight = 1, .trend_half_life = 1, .pair_weight = 0.5}};
  const Recommender model(
      std::make_shared<const detail::ServedModel>(info, saved, detail::scorers_of<Popularity>({}, {}, saved)));
  Trends trends(1);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 200; ++i) {
        trends.add(model.items()[i % 4 == 0 ? 2 : 5], 1000, {model.items()[i % 3]});
        model.recommend({model.items()[1]}, {.trends = trends});
      }
    });
  }
  threads.clear();
  CHECK(trends.count(model.items()[5]) == 600);
  const Recommendations hits = model.recommend({}, {.k = 2, .trends = trends});
  CHECK((hits[0].id == model.items()[5] && hits[1].id == model.items()[2]));
}

TEST_CASE("a ranker learns, forgets and is saved while threads ask") {
  const TempDir folder;
  const auto load = [] { return Recommender::load(CDIB_FIXTURE_DIR "/model-with-ranker.safetensors"); };
  const Recommender model = load(), twin = load();
  const Ids history{model.items()[1], "new7"};
  const auto feed = [&](Trends& trends) {
    for (int e = 0; e < 1500; ++e)
      trends.add(e % 4 == 0 ? std::string(model.items()[e % 7]) : "new" + std::to_string(e), model.info().last_time + e,
                 history);
  };
  Trends shared = model.trends(), alone = model.trends();
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> threads;
  for (const Recommender* asked : {&model, &twin}) {
    threads.emplace_back([&, asked](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::yield())
        wrong += asked->recommend(history, {.trends = shared}).size() != 10;
    });
  }
  threads.emplace_back([&] {
    for (int save = 0; save < 3; ++save) shared.save(folder / "trends");
  });
  feed(shared);
  threads.clear();
  feed(alone);
  CHECK(wrong == 0);
  CHECK(model.recommend(history, {.trends = shared}) == model.recommend(history, {.trends = alone}));
  CHECK(Trends::load(folder / "trends").now() >= model.info().last_time);
}

TEST_CASE("a request goes on while the state is being copied, though an event waits") {
  detail::live::SharedState shared(detail::live::State{{1, TimeUnit::seconds}});
  const auto events = [&] {
    return shared.read([](const auto& state, auto /*versions*/) { return state.counts.ids.size(); });
  };
  const std::string_view tea = "tea";
  std::jthread feeder;
  shared.read_at_length([&](const auto& /*state*/) {
    feeder = std::jthread([&] { shared.add({{&tea, 1}, 0}, nullptr, [] { return detail::live::NetworkScores(); }); });
    std::jthread([&] {
      for (int request = 0; request < 1000; ++request, std::this_thread::yield()) CHECK(events() == 0);
    }).join();
  });
  feeder.join();
  CHECK(events() == 1);
}

TEST_CASE("each member of a team works exactly once, whether its helper is awake, asleep or new") {
  std::vector<int> calls(5), expected(5);
  for (int job = 0; job < 3000; ++job) {
    const int team = 2 + job / 1000 * 3 / 2;
    detail::host::as_team(team, [&](detail::host::Member member) {
      if (job % 7 == member.index) std::this_thread::yield();
      calls[member.index] += member.team;
    });
    for (int index = 0; index < team; ++index) expected[index] += team;
    if (job % 250 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  CHECK(calls == expected);
}

TEST_CASE("helpers do take shares") {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> helped = false;
  for (int job = 0; job < 20'000 && !helped; ++job) {
    detail::host::as_team(2, [&](detail::host::Member /*member*/) {
      if (std::this_thread::get_id() != caller) helped = true;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    });
  }
  CHECK(helped);
}

TEST_CASE("the quota is the least of a control group's and its ancestors', in either version") {
  const TempDir root;
  root.write("proc/self/cgroup", "0::/pods/one\n");
  root.write("sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
  CHECK(detail::host::cores_in_quota(root.path()) > 1'000'000);
  root.write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  CHECK(detail::host::cores_in_quota(root.path()) == 3);

  root.write("proc/self/cgroup", "3:cpuset:/pods\n2:cpu,cpuacct:/docker/abc\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  CHECK(detail::host::cores_in_quota(root.path()) == 1);
}

}  // namespace
}  // namespace cdib::test
