#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cdib/io/model_file.hpp"
#include "support/files.hpp"
#include "support/replay.hpp"

namespace cdib::test {
namespace {

const Trained& news_model() {
  static const Trained model = fit<SasRec>(news_split(), tiny());
  return model;
}

struct NewsEvent {
  std::string item;
  std::int64_t time;
  Ids history;
  std::int32_t number;
};

/// The events after `since`, in the order in which a service meets them.
std::vector<NewsEvent> news_after(std::int64_t since, const EventLog& log = news_log()) {
  std::vector<NewsEvent> events;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    Ids history;
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      history.at_times({log.times.begin() + log.offsets[user], log.times.begin() + e});
      if (log.times[e] > since) events.push_back({std::string(log.item_ids[log.items[e]]), log.times[e], history, e});
      history.push_back(log.item_ids[log.items[e]]);
    }
  }
  std::ranges::stable_sort(events, {}, &NewsEvent::time);
  return events;
}

std::vector<float> ranker_weights(const Trained& model) {
  return floats_of(detail::file_of(model), "live.ranker.average");
}

TEST_CASE("a replay through add and recommend gives evaluate's ranks exactly") {
  const std::int64_t test_from = std::get<AtTime>(news_split().rule).test_from.value();
  const Trained counts = fit<Counts>(news_split()), popular = fit<RecentPopularity>(news_split());
  for (const auto& [model, seen] :
       {std::pair(news_model(), Seen::exclude), std::pair(counts, Seen::keep), std::pair(popular, Seen::exclude),
        std::pair(fit<BuyAgain>(news_split()), Seen::keep)}) {
    const std::map<std::int32_t, int> ranks = ranks_as_served(model, news_split().test, seen);
    REQUIRE(ranks.size() > 300);
    CHECK(ranks == ranks_by_event(model, news_split().test, seen));
    CHECK(ranks == ranks_by_event(model, cases_since(news_log(), test_from), seen));
  }
}

TEST_CASE("no event of a case's time or later changes the ranker's rank, and no test event changes the model") {
  const auto ranks = ranks_by_event(news_model(), news_split().test);
  const std::vector<NewsEvent> events = news_after(std::get<AtTime>(news_split().rule).test_from.value() - 1);
  for (std::size_t i = 0; i < events.size(); i += 67) {
    EventLog changed = news_log();
    const std::int32_t target = events[i].number;
    for (std::int32_t e = 0; e < changed.event_count(); ++e) {
      const bool is_of_case = e <= target && e >= target - static_cast<std::int32_t>(events[i].history.size());
      if (!is_of_case && changed.times[e] >= events[i].time) changed.items[e] = changed.items[target];
    }
    const Split other = split(changed, news_split().rule);
    const auto others = ranks_by_event(news_model(), other.test);
    CHECK(others.at(target) == ranks.at(target));
    CHECK(others != ranks);
    if (i == 0) CHECK(ranker_weights(fit<SasRec>(other, tiny())) == ranker_weights(news_model()));
  }
}

TEST_CASE("where the catalogue turns over, the ranker finds new items, and beats the hand-weighted terms") {
  const Metrics ranked = evaluate(news_model(), news_split().test);
  CHECK(ranked.protocol.ends_with("learned from strictly earlier events"));
  CHECK(evaluate(news_model(), news_split().valid).protocol.ends_with("first fitted on these cases or later ones"));
  CHECK(ranked.cold.hr(10) > 0.5);
  const Trained weighted = fit<SasRec>(news_split(), tiny({.trend_weight = 1}));
  CHECK_FALSE(weighted.info().has_ranker);
  CHECK(ranked.all().ndcg(10) > 3 * evaluate(weighted, news_split().test).all().ndcg(10));
  CHECK(evaluate(news_model(), news_split().test, {.trends = false}).all().ranks ==
        evaluate(weighted, news_split().test, {.trends = false}).all().ranks);
}

TEST_CASE("an item is recommended from its first event, under the rules, and with the scores that score gives") {
  const Recommender& model = news_model();
  Trends trends = model.trends();
  const Ids history{"3", "novelty", "typo"};
  CHECK(std::isnan(model.score(history, {"novelty"}, Unknown::skip, trends)[0]));
  trends.add("novelty", model.info().last_time + 60, {"3"});

  const Recommendations all = model.recommend(history, {.k = 999, .seen = Seen::keep, .trends = trends});
  CHECK(std::ssize(all) == model.items().size() + 1);
  CHECK((all.unknown == 1 && !all.fell_back));
  CHECK(std::ranges::find(all.hits, "novelty", &Hit::id) - all.hits.begin() < 60);
  CHECK(model.recommend({"typo"}, {.trends = trends}).fell_back);
  CHECK(error_of([&] { model.recommend(history, {.unknown = Unknown::fail, .trends = trends}); }).ends_with("'typo'"));

  const ItemSet few({"novelty", "3", "5", "7", "never met"});
  for (const auto& [options, count] :
       {std::pair(RecommendOptions{10, Seen::keep, few}, 4U), std::pair(RecommendOptions{10, Seen::exclude, few}, 2U),
        std::pair(RecommendOptions{10, Seen::keep, few, ItemSet({"novelty"})}, 3U),
        std::pair(RecommendOptions{90, Seen::keep}, 90U)}) {
    RecommendOptions with_trends = options;
    with_trends.trends = trends;
    const Recommendations hits = model.recommend(history, with_trends);
    CHECK(hits.size() == count);
    for (const Hit& hit : hits) CHECK(model.score(history, {hit.id}, with_trends)[0] == hit.score);
    CHECK(model.recommend_many(std::vector<Ids>{{}, {"5"}, history}, with_trends)[2] == hits);
  }
}

TEST_CASE("a saved model and saved trends go on exactly as the running ones, and survive a swap") {
  const TempDir folder;
  const std::vector<NewsEvent> events = news_after(news_model().info().last_time);
  const auto feed = [&](Trends& trends, std::size_t first, std::size_t end) {
    for (std::size_t e = first; e < end; ++e) trends.add(events[e].item, events[e].time, events[e].history);
  };
  const auto saved = [&](const Trends& trends) {
    trends.save(folder / "trends");
    return contents_of(folder / "trends");
  };
  Trends running = news_model().trends();
  feed(running, 0, events.size());

  news_model().save_for_serving(folder / "model");
  Trends first_part = Trends(1);
  {
    const Recommender before = Recommender::load(folder / "model");
    first_part = before.trends();
    feed(first_part, 0, 100);
  }
  const Recommender after = Recommender::load(folder / "model");
  after.recommend({"3"}, {.trends = first_part});
  feed(first_part, 100, 203);
  first_part.save(folder / "trends");
  Trends resumed = Trends::load(folder / "trends");
  after.attach(resumed);
  feed(resumed, 203, events.size());
  CHECK(saved(resumed) == saved(running));

  Trends caught_up = after.trends();
  caught_up.catch_up(news_log());
  for (int again = 0; again < 2; ++again) caught_up.catch_up(news_log());
  CHECK(after.recommend({"3"}, {.trends = caught_up}) == news_model().recommend({"3"}, {.trends = running}));
}

TEST_CASE("a saved ranker keeps its scores, so its features keep their meaning") {
  const Recommender model = Recommender::load(CDIB_FIXTURE_DIR "/model-with-ranker.safetensors");
  const Vocabulary& items = model.items();
  const std::int64_t now = model.info().last_time;
  Trends trends = model.trends();
  trends.add("novelty", now + 60, {items[1]});
  Ids history{items[1], items[4], items[1], "novelty"};
  history.at_times({now - 90'000, now - 5000, now - 600, now}).of_types({"view", "buy", "buy", "view"});
  const auto scores = model.score(history, {items[0], items[1], items[4], items[9], "novelty"}, Unknown::fail, trends);
  CHECK(relative_gap(scores, std::vector{4.73315F, 5.06546F, 4.31522F, 2.89023F, 1.27539F}) < 1e-4);
}

TEST_CASE("trends of any origin serve a model with a ranker") {
  for (Trends trends : {Trends(2, TimeUnit::milliseconds), Trends::load(CDIB_FIXTURE_DIR "/trends-v1.safetensors"),
                        Trends::load(CDIB_FIXTURE_DIR "/trends-v2.safetensors")}) {
    for (int e = 0; e < 50; ++e) trends.add("novelty", trends.now().value_or(0), {"3"});
    CHECK(news_model().recommend({"3"}, {.seen = Seen::exclude, .trends = trends})[0].id == "novelty");
  }
}

TEST_CASE("a damaged live state is refused by the name of its tensor") {
  const TempDir folder;
  news_model().trends().save(folder / "trends");
  const detail::TensorFile sound = detail::read_tensor_file(folder / "trends");
  REQUIRE(sound.tensors.size() > 20);
  for (const auto& [name, tensor] : sound.tensors) {
    if (name.ends_with(".text") || name.ends_with("times") || name == "live.clock") continue;  // any value is sound
    detail::TensorFile damaged = sound;
    damaged.tensors[name].bytes = detail::Bytes::copy_of(std::vector(tensor.bytes.size(), std::byte{0xFF}));
    detail::write_tensor_file(folder / "damaged", damaged);
    const std::string message = error_of<InputError>([&] { Trends::load(folder / "damaged"); });
    CHECK(message.find(name.substr(0, name.find('.', 5))) != std::string::npos);
  }
}

TEST_CASE("an event dated far ahead changes neither the present nor the best items") {
  std::vector<std::string> users{"u"}, items{"120"};
  const EventLog wrong = events_from_columns(users, items, std::vector<std::int64_t>{4'100'000'000});
  Trends sound = news_model().trends(), spoilt = news_model().trends();
  for (int again = 0; again < 4; ++again) spoilt.catch_up(wrong);
  CHECK(spoilt.now() == sound.now());
  for (Trends* trends : {&sound, &spoilt}) trends->catch_up(news_log());
  CHECK(spoilt.now() == sound.now());
  CHECK(news_model().recommend({"140"}, {.trends = spoilt})[0].id ==
        news_model().recommend({"140"}, {.trends = sound})[0].id);
}

TEST_CASE("without a split by time the ranker comes from an auxiliary network, and the main one is unchanged") {
  const Split data = split(news_log(), LeaveOneOut{});
  const Trained model = fit<SasRec>(data, tiny()), untrained = fit<SasRec>(data, tiny(), {.for_serving = false});
  const Trained plain = fit<SasRec>(data, tiny({.trend_weight = 0}));
  CHECK(ranker_weights(model) != ranker_weights(untrained));
  for (const auto& [name, tensor] : detail::file_of(plain).tensors) CHECK(detail::file_of(model).at(name) == tensor);
  const Metrics metrics = evaluate(model, data.test);
  CHECK_FALSE(metrics.with_trends);
  CHECK(metrics.ranks == evaluate(plain, data.test).ranks);
}

TEST_CASE("a long log is counted whole, though a span at a time") {
  if (sanitized) return;
  std::vector<int> users, items;
  std::vector<std::int64_t> times;
  for (int e = 0; e < 210'000; ++e) {
    users.push_back(e / 2);
    items.push_back(e % 7);
    times.push_back(e / 100);
  }
  const Split data = split(events_from_columns(users, items, times), NoSplit{});
  CHECK(fit<Counts>(data, {.trend_half_life = 1e8}, {.for_serving = false}).trends().count("3") ==
        doctest::Approx(30'000));
}

TEST_CASE("a refit keeps the ranker, an update teaches it as a service would, and both count each event once") {
  const Split all = split(news_log(), NoSplit{});
  const Trained updated = fit<SasRec>(all, tiny(), {.from = news_model()});
  const Trained refitted = fit<SasRec>(all, news_model().info().settings, {.ranker_from = news_model()});
  Trends fed = news_model().trends();
  fed.catch_up(news_log());
  const TempDir folder;
  fed.save(folder / "fed");
  CHECK(ranker_weights(updated) == floats_of(detail::read_tensor_file(folder / "fed"), "live.ranker.average"));
  CHECK(ranker_weights(refitted) == ranker_weights(news_model()));
  for (const Trained& model : {updated, refitted}) {
    for (const char* id : {"3", "90", "135"}) CHECK(model.trends().count(id) == fed.count(id));
  }
}

}  // namespace
}  // namespace cdib::test
