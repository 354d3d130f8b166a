#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/live.hpp"

namespace cdib::test {
namespace {

/// Half of the stream's items are new to the network, and some of the network's have no event.
struct RankerRig {
  HashNetwork network{300};
  EventStream stream = random_stream(1500, 600);
  live::State state = state_with_ranker(10);

  RankerRig() {
    for (std::size_t e = 0; e < stream.size(); ++e) count_event(state, stream[e]);
  }
};

/// One in so many of the ids "0" to "599".
struct RandomIds {
  Vocabulary ids;
  std::vector<std::uint8_t> flags;

  RandomIds(int one_in, int seed, const Vocabulary& catalogue) : flags(catalogue.size()) {
    for (int item = 0; item < 600; ++item) {
      if (detail::RandomRow(seed, 0).below(item, one_in) != 0) continue;
      ids.add(std::to_string(item));
      if (item < catalogue.size()) flags[item] = 1;
    }
  }
};

TEST_CASE("the best items of a row are those of a full sort, whatever is eligible") {
  const HashNetwork network(1000);
  const std::vector<float> scores = network.scores_after(-1);
  const live::NetworkOrder order{scores, network.items()};
  for (const int one_in : {1, 3, 70}) {
    for (const std::size_t wanted : {1, 30, 200, 2000}) {
      std::vector<std::int32_t> expected;
      for (int item = 0; item < 1000; item += one_in) expected.push_back(item);
      std::ranges::sort(expected, order);
      expected.resize(std::min(wanted, expected.size()));
      auto found = live::best_items(order, wanted, [&](std::int32_t item) { return item % one_in == 0; });
      std::ranges::sort(found, order);
      CHECK(found == expected);
    }
  }
}

TEST_CASE("under any rules, top, score and rank give one order of exactly the eligible items") {
  const RankerRig rig;
  std::set<std::string> known;
  for (std::size_t e = 0; e < rig.stream.size(); ++e) known.emplace(rig.stream[e].item);
  for (int item = 0; item < 300; ++item) known.insert(std::to_string(item));

  for (int trial = 0; trial < 24; ++trial) {
    const live::History history = rig.stream[trial * trial * 2].history;
    const RandomIds allow(trial % 3 == 1 ? 2 : 40, trial, rig.network.items()), deny(4, 99, rig.network.items());
    live::Rules rules{.exclude_seen = trial % 2 == 0};
    if (trial % 3 != 0) rules.allow = {&allow.ids, allow.flags};
    if (trial % 4 < 2) rules.deny = {&deny.ids, deny.flags};
    const live::NetworkScores scored = rig.network.score_one(history);
    const live::Query query{rig.network, history, scored, rules};
    const live::Ranking ranking(rig.state.counts, *rig.state.ranker, query);

    std::vector<live::Ranking::Entry> expected;
    for (const std::string& id : known) {
      const bool eligible = (trial % 3 == 0 || allow.ids.find(id)) && (trial % 4 >= 2 || !deny.ids.find(id)) &&
                            !(rules.exclude_seen && std::ranges::count(history.items, id) > 0);
      if (eligible) expected.push_back({id, ranking.score(id).value(), -1});
      CHECK(ranking.rank(id).has_value() == eligible);
    }
    std::sort(expected.begin(), expected.end());
    for (const std::size_t k : {0, 10, 150, 1000}) {
      const auto top = ranking.top(k);
      REQUIRE(top.size() == std::min(k, expected.size()));
      CHECK(std::equal(top.begin(), top.end(), expected.begin(),
                       [](const auto& a, const auto& b) { return a.id == b.id && a.score == b.score; }));
    }
    for (std::size_t i = 0; i < expected.size(); i += 3) CHECK(ranking.rank(expected[i].id) == i + 1);
    CHECK_FALSE(ranking.score("never met"));
    // Candidates are drawn after the rules, so with few eligible items nearly all are among them.
    if (trial % 3 == 2) CHECK(expected[expected.size() / 2].score > scored.best);
  }
}

TEST_CASE("the candidates hold the network's best and the user's last, and their pair shares follow the definition") {
  const HashNetwork network(40);
  const EventStream stream = random_stream(400, 60);
  live::State state = state_with_ranker(2);
  for (std::size_t e = 0; e < stream.size(); ++e) count_event(state, stream[e]);
  const LiveEvent last = stream[stream.size() - 1];
  const live::NetworkScores scored = network.score_one(last.history);
  const live::Query query{network, last.history, scored, {}};
  const live::Candidates found = live::CandidateGenerator(state.counts, query).run(last.time);

  std::map<std::string_view, double> counts;
  for (std::size_t e = 0; e < stream.size(); ++e) {
    const auto before = stream[e].history.items;
    for (std::size_t back = 0; back < std::min<std::size_t>(4, before.size()); ++back) {
      const double amount =
          std::exp2(static_cast<double>(stream[e].time - last.time) / (8 * 86'400) - static_cast<double>(back));
      if (before[before.size() - 1 - back] == last.history.items.back()) counts[stream[e].item] += amount;
      if (stream[e].item == last.history.items.back()) counts[before[before.size() - 1 - back]] += amount / 2;
    }
  }
  REQUIRE(counts.size() > 5);
  double total = 5;
  for (const auto& one : counts) total += one.second;
  for (const live::Candidate& one : found.list) {
    CHECK(one.evidence.pair_shares[0] == doctest::Approx(counts[one.id] / total).epsilon(1e-5));
    CHECK(one.evidence.own_count == std::ranges::count(last.history.items, one.id));
  }
  const auto has = [&](std::string_view id) { return std::ranges::count(found.list, id, &live::Candidate::id) == 1; };
  CHECK(has(last.history.items.back()));
  CHECK(has(std::to_string(scored.scores.best(network.items(), 1).front())));
}

TEST_CASE("an id that only a history names is never recommended, and one event makes it a candidate") {
  const HashNetwork network(5);
  live::State state = state_with_ranker(1);
  const std::vector<std::string_view> items{"typo", "1"};
  const live::History history{items};
  count_event(state, {"novelty", 0, history});
  const live::NetworkScores scored = network.score_one(history);
  const live::Query query{network, history, scored, {}};
  const live::Ranking ranking(state.counts, *state.ranker, query);
  CHECK(ranking.top(99).size() == 6);
  CHECK_FALSE(ranking.score("typo"));
  CHECK(ranking.score("novelty") > scored.best);
}

TEST_CASE("the ranker's gradient equals finite differences") {
  const RankerRig rig;
  const LiveEvent event = rig.stream[1400];
  const live::NetworkScores scored = rig.network.score_one(event.history);
  const live::Query query{rig.network, event.history, scored, {}};
  const auto [features, targets] =
      live::example_of(rig.state.counts, query, {event.history.items.last(3), event.time, event.history}, 1).value();
  REQUIRE(targets.size() == 3);
  live::mlp::Weights weights = live::mlp::initial_weights(3), gradient{};
  for (int h = 0; h < live::mlp::width; ++h) weights[live::mlp::output + h] *= 10;
  live::mlp::add_gradient(weights, features, targets, gradient);

  const auto loss = [&, &x = features, &chosen = targets](int i, float change) {
    live::mlp::Weights moved = weights;
    moved[i] += change;
    const std::vector<float> logits = live::mlp::forward(moved, x).logits;
    double total = 0;
    for (const float logit : logits) total += std::exp(static_cast<double>(logit));
    return std::log(total) - (logits[chosen[0]] + logits[chosen[1]] + logits[chosen[2]]) / 3;
  };
  for (int i = 0; i < live::mlp::size; i += i < live::mlp::request_layer ? 7 : 1)
    CHECK(gradient[i] == doctest::Approx((loss(i, 1e-3F) - loss(i, -1e-3F)) / 2e-3).epsilon(4e-3));
}

TEST_CASE("the ranker learns from the events that it is fed, at fixed counts") {
  // Users go back to the item before their last, which the first weights don't expect.
  EventStream stream;
  for (int user = 0; user < 600; ++user) {
    const detail::RandomRow draws(2, user);
    for (int e = 0; e < 5; ++e) stream.add(user, std::to_string(draws.below(e % 2, 400)), 60 * user + e);
  }
  const HashNetwork network(300);
  const auto hits_after_feeding = [&](const live::Network* teacher, std::int64_t stride, std::int64_t& steps) {
    live::State first = state_with_ranker(1);
    first.ranker->stride = stride;
    live::SharedState shared(first);
    int hits = 0;
    for (std::size_t e = 0; e < stream.size(); ++e) {
      const LiveEvent event = stream[e];
      const live::NetworkScores scored = network.score_one(event.history);
      shared.read([&](const live::State& state, auto /*versions*/) {
        const live::Query query{network, event.history, scored, {}};
        if (e >= 2500 && e % 5 == 2) hits += live::Ranking(state.counts, *state.ranker, query).rank(event.item) == 1;
        steps = state.ranker->steps;
      });
      shared.add(
          event.basket(), teacher, [&]() -> const auto& { return scored; });
    }
    return hits;
  };
  std::int64_t steps = 0, fewer_steps = 0;
  CHECK(hits_after_feeding(nullptr, 1, steps) < 50);
  CHECK(steps == 0);
  CHECK(hits_after_feeding(&network, 1, steps) > 90);
  hits_after_feeding(&network, 4, fewer_steps);
  CHECK(static_cast<double>(steps) / static_cast<double>(fewer_steps) == doctest::Approx(4).epsilon(0.1));
}

}  // namespace
}  // namespace cdib::test
