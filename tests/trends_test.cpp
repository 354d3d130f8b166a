#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "cdib/live/pair_counts.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

constexpr std::int64_t one_day = 86'400;

const EventLog& seasonal_log() {
  static const EventLog log = synthetic_shop({.users = 150, .items = 53, .mean_events = 14});
  return log;
}

const Split& seasonal_split() {
  static const Split data = split(seasonal_log(), AtTime{});
  return data;
}

const Trained& trend_follower() {
  static const Trained model = fit<SasRec>(seasonal_split(), tiny({.trend_weight = 0.8, .trend_half_life = 9}));
  return model;
}

/// The definition: each of an item's events before `end`, halved for each half-life up to `now`.
double decayed_count(const EventLog& log, std::int32_t item, std::int64_t end, std::int64_t now, double half_life) {
  double count = 0;
  for (std::int32_t e = 0; e < log.event_count(); ++e) {
    if (log.items[e] == item && log.times[e] < end)
      count += std::exp2(static_cast<double>(log.times[e] - now) / one_day / half_life);
  }
  return count;
}

/// The definition: each item's share of the pairs that the events from `start` on make with a history's items.
std::vector<double> pair_shares(const EventLog& log, const std::vector<int>& history, std::int64_t start,
                                std::int64_t now, double half_life) {
  std::vector<double> shares(log.item_count());
  for (std::size_t i = 0; i < history.size(); ++i) {
    std::vector<double> counts(log.item_count());
    for (std::int32_t user = 0; user < log.user_count(); ++user) {
      for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
        for (std::int32_t a = std::max(log.offsets[user], e - 4); a < e && log.times[e] >= start; ++a) {
          const double amount = std::exp2(static_cast<double>(log.times[e] - now) / one_day / half_life + a + 1 - e);
          if (log.items[a] == history[i]) counts[log.items[e]] += amount;
          if (log.items[e] == history[i]) counts[log.items[a]] += amount / 2;
        }
      }
    }
    const double total = std::accumulate(counts.begin(), counts.end(), 5.0);
    for (std::size_t j = 0; j < shares.size(); ++j) shares[j] += counts[j] / total / (1 << (history.size() - 1 - i));
  }
  return shares;
}

TEST_CASE("partners that a model doesn't know are left out of the shares") {
  detail::live::PairCounts pairs(detail::live::recent_pairs, one_day);
  const std::vector<std::int32_t> before{0};
  for (int item = 1; item < 1000; ++item) pairs.add(before, item % 10 == 0 ? 7 : item, item);
  const auto of_one = pairs.shares_after(before, 1000, [](std::int32_t item) { return item == 7 ? 3 : -1; });
  CHECK((of_one.size() == 1 && of_one[0].item == 3));
  CHECK(of_one[0].amount == doctest::Approx(100.0 / 105).epsilon(1e-3));
}

TEST_CASE("a count halves with each half-life, in whatever order the events come") {
  Trends trends(2);
  trends.add("tea", 10 * one_day);
  trends.add("tea", 8 * one_day);
  CHECK(trends.count("tea") == doctest::Approx(1.5));
  CHECK(trends.count("jam") == 0);
  trends.advance_to(14 * one_day);
  CHECK(trends.count("tea") == doctest::Approx(0.375));
  trends.advance_to(9000 * one_day);
  trends.add("jam", 9000 * one_day);
  CHECK(trends.count("jam") == doctest::Approx(1));
  CHECK(trends.count("tea") == doctest::Approx(0));
}

TEST_CASE("trends refuse what would spoil them") {
  CHECK(error_of([] { Trends(1, TimeUnit::order); }) == "trends need times, and not only an order");
  CHECK(error_of([] { Trends(1).add("tea", 1, {""}); }) == "an event's item is empty");
  CHECK(error_of([] { Trends(0); }).starts_with("the setting trend_half_life is 0"));
  CHECK(error_of([] { Trends(1).add("tea", 1'700'000'000'000); }) ==
        "the time 1700000000000 is too far off to be in seconds");
  CHECK(error_of([] {
          fit<Popularity>(seasonal_split(), preset("fast")).trends();
        }).starts_with("this model follows no"));
}

TEST_CASE("saved trends go on as they were, and so do those of each format") {
  const TempDir folder;
  Trends trends(2, TimeUnit::milliseconds);
  trends.add("tea", 8000 * one_day);
  trends.add("jam", 10'000 * one_day, {"bread"});
  trends.save(folder / "trends");
  for (Trends loaded : {Trends::load(folder / "trends"), Trends::load(CDIB_FIXTURE_DIR "/trends-v1.safetensors"),
                        Trends::load(CDIB_FIXTURE_DIR "/trends-v2.safetensors")}) {
    loaded.save(folder / "again");
    CHECK(detail::read_tensor_file(folder / "again", {}).at("live.recent_pairs.counts").as<float>()[0] == 1);
    loaded.add("tea", 12'000 * one_day);
    CHECK(loaded.count("tea") == doctest::Approx(1.25));
    CHECK(loaded.count("jam") == doctest::Approx(0.5));
  }
  CHECK(error_of([] { Trends::load(CDIB_FIXTURE_DIR "/model-v1.safetensors"); }).ends_with("not a cdib trends file"));
}

TEST_CASE("scores gain the terms of popularity and of pairs, with a loaded model too") {
  const TempDir folder;
  trend_follower().save_for_serving(folder / "model");
  const Recommender model = Recommender::load(folder / "model");
  const EventLog& log = *seasonal_split().log;
  const std::int64_t trained_until = model.info().last_time + 1, now = *std::ranges::max_element(log.times);
  Trends trends = model.trends();
  trends.catch_up(log);
  trends.catch_up(log);

  const Ids history{log.item_ids[3], log.item_ids[7]};
  const Recommendations hits = model.recommend(history, {.k = 99, .seen = Seen::keep, .trends = trends});
  REQUIRE(std::ssize(hits) == log.item_count());
  std::vector<double> expected;
  double total = 0;
  for (const Hit& hit : hits) {
    const std::int32_t item = log.item_ids.find(hit.id).value_or(-1);
    const double trained = decayed_count(log, item, trained_until, now, 1e30);
    const double term = 0.8 * std::log((decayed_count(log, item, now + 1, now, 9) + 0.2) / (trained + 1));
    expected.push_back(model.score(history, {hit.id})[0] + term);
    total += std::exp(expected.back());
  }
  const auto shares = pair_shares(log, {3, 7}, trained_until, now, 4 * 9);
  CHECK(std::ranges::count(shares, 0) < 40);
  for (std::size_t i = 0; i < hits.size(); ++i) {
    const double share = shares[log.item_ids.find(hits[i].id).value_or(-1)],
                 probability = std::exp(expected[i]) / total;
    CHECK(hits[i].score == doctest::Approx(expected[i] + 0.3 * std::log1p(5 * share / probability)).epsilon(1e-4));
    CHECK(hits[i].score == model.score(history, {hits[i].id}, Unknown::fail, trends)[0]);
  }
  const std::vector<Ids> many{{}, {log.item_ids[1]}, history};
  CHECK(model.recommend_many(many, {.k = 99, .seen = Seen::keep, .trends = trends})[2] == hits);

  for (int i = 0; i < 1000; ++i) trends.add(hits[hits.size() - 1].id, now);
  CHECK(model.recommend({}, {.trends = trends})[0].id == hits[hits.size() - 1].id);
}

TEST_CASE("evaluation ranks as a service would that is told each event as it happens") {
  const Cases& cases = seasonal_split().test;
  const EventLog& log = *cases.log;
  const Metrics metrics = evaluate(trend_follower(), cases);
  REQUIRE(metrics.with_trends);
  CHECK(metrics.ranks != evaluate(trend_follower(), cases, {.trends = false}).ranks);
  for (std::size_t i = 0; i < cases.warm.size(); i += 7) {
    const std::int32_t target = cases.warm[i].target;
    Trends trends(9);
    for (std::int32_t user = 0; user < log.user_count(); ++user) {
      for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1] && log.times[e] < log.times[target]; ++e) {
        const bool is_new = log.times[e] > trend_follower().info().last_time;
        trends.add(log.item_ids[log.items[e]], log.times[e], is_new ? raw_history(cases, {user, e}) : Ids{});
      }
    }
    trends.advance_to(log.times[target]);
    if (metrics.ranks[i] == Ranks::unranked) continue;
    const auto hits = trend_follower().recommend(raw_history(cases, cases.warm[i]), {.k = 99, .trends = trends});
    CHECK(hits[metrics.ranks[i] - 1].id == log.item_ids[log.items[target]]);
  }
}

TEST_CASE("no event of a case's time or later changes its rank") {
  const Cases& cases = seasonal_split().test;
  const std::vector<int> ranks = evaluate(trend_follower(), cases).ranks;
  for (std::size_t i = 0; i < cases.warm.size(); i += 11) {
    const auto [user, target] = cases.warm[i];
    EventLog changed = *cases.log;
    for (std::int32_t e = 0; e < changed.event_count(); ++e) {
      const bool is_of_case = e >= changed.offsets[user] && e <= target;
      if (!is_of_case && changed.times[e] >= changed.times[target]) changed.items[e] = changed.items[target];
    }
    const Cases others{std::make_shared<const EventLog>(std::move(changed)), cases.warm};
    CHECK(evaluate(trend_follower(), others).ranks[i] == ranks[i]);
  }
}

TEST_CASE("cases that are no later than the model get no trends unless asked") {
  CHECK_FALSE(evaluate(tiny_cdib(), tiny_shop().test).with_trends);
  const Trained model = fit<Popularity>(tiny_shop());
  CHECK(evaluate(model, tiny_shop().test, {.trends = true}).protocol.ends_with("strictly earlier events"));
}

TEST_CASE("the weight and the half-life follow from validation cases alone, and help in a seasonal shop") {
  const EventLog shop = synthetic_shop({.users = 1000, .items = 100});
  const Split data = split(shop, AtTime{});
  const Trained model = fit<Popularity>(data);
  CHECK(evaluate(model, data.test).ndcg(10) > 1.2 * evaluate(model, data.test, {.trends = false}).ndcg(10));

  for (const SplitRule& rule : {SplitRule(AtTime{}), SplitRule(PerUserRatio{})}) {
    Split changed = split(shop, rule);
    const Settings chosen = fit<Popularity>(changed).info().settings;
    EventLog log = *changed.log;
    for (const Case& one : changed.test.warm) log.items[one.target] = 0;
    changed.log = changed.valid.log = changed.test.log = std::make_shared<const EventLog>(std::move(log));
    CHECK(fit<Popularity>(changed).info().settings == chosen);
  }
}

TEST_CASE("pairs get a cautious weight where no validation case can try them") {
  CHECK(fit<Popularity>(split(seasonal_log(), PerUserRatio{}), {.trend_weight = 1}).info().pair_weight() == 0.3);
}

TEST_CASE("an update's trends go on from those of its model, or count the whole log if that had none") {
  const Split all = split(seasonal_log(), NoSplit{});
  const Trained still = fit<SasRec>(seasonal_split(), tiny({.trend_weight = 0}));
  for (const Trained& updated : {fit<SasRec>(all, tiny(), {.from = trend_follower()}),
                                 fit<SasRec>(all, tiny({.trend_weight = 1, .trend_half_life = 9}), {.from = still})}) {
    const std::int64_t now = updated.info().last_time;
    for (const std::int32_t item : {0, 5, 20}) {
      CHECK(updated.trends().count(all.log->item_ids[item]) ==
            doctest::Approx(decayed_count(*all.log, item, now + 1, now, 9)).epsilon(1e-4));
    }
  }
}

}  // namespace
}  // namespace cdib::test
