#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

std::vector<std::string> all_ids(const Recommender& model) {
  std::vector<std::string> ids(model.items().size());
  for (int item = 0; item < model.items().size(); ++item) ids[item] = model.items()[item];
  return ids;
}

TEST_CASE("ranks recomputed from recommend equal evaluate's, under either seen rule") {
  const Cases& cases = tiny_shop().test;
  for (const Seen seen : {Seen::keep, Seen::exclude}) {
    std::vector<int> ranks;
    for (const Case& one : cases.warm) {
      const Recommendations all = tiny_cdib().recommend(raw_history(cases, one), {.k = 1000, .seen = seen});
      const auto found = std::find_if(all.begin(), all.end(), [&](const Hit& hit) {
        return hit.id == cases.log->item_ids[cases.log->items[one.target]];
      });
      ranks.push_back(found == all.end() ? Ranks::unranked : static_cast<int>(found - all.begin()) + 1);
    }
    const Metrics metrics = evaluate(tiny_cdib(), cases, {.seen = seen});
    CHECK(metrics.ranks == ranks);
    CHECK((metrics.unreachable() > 0) == (seen == Seen::exclude));
    CHECK(metrics.protocol.find(seen == Seen::keep ? "seen items kept" : "seen items excluded") != std::string::npos);
    for (const int threads : {1, 3})
      CHECK(evaluate(tiny_cdib(), cases, {.seen = seen, .threads = threads}).ranks == ranks);
  }
}

TEST_CASE("metrics follow their definitions") {
  const Ranks ranks{{1, 3, 11, Ranks::unranked}};
  CHECK(ranks.hr(10) == 0.5);
  CHECK(ranks.hr(Ranks::unranked) == 0.75);
  CHECK(ranks.ndcg(10) == doctest::Approx((1 + 0.5) / 4));
  CHECK(ranks.mrr(11) == doctest::Approx((1 + 1.0 / 3 + 1.0 / 11) / 4));
  CHECK(std::isnan(Ranks{}.hr(10)));
}

TEST_CASE("any mix of filters gives exactly the best min(k, eligible) items, with their candidate scores") {
  const Recommender& model = tiny_cdib();
  const std::vector<std::string> ids = all_ids(model);
  std::mt19937 random(1);
  const auto some_ids = [&](unsigned most) {
    std::vector<std::string> some(random() % most);
    for (std::string& id : some) id = random() % 8 == 0 ? "unknown" : ids[random() % ids.size()];
    return some;
  };
  const auto holds = [](const auto& list, const std::string& id) {
    return std::count(list.begin(), list.end(), id) > 0;
  };

  for (int trial = 0; trial < 200; ++trial) {
    const auto history = some_ids(25), allowed = some_ids(60), denied = some_ids(30);
    RecommendOptions options{.k = static_cast<int>(random() % 70), .seen = trial % 2 == 0 ? Seen::keep : Seen::exclude};
    if (trial % 3 == 0) options.allow = ItemSet(allowed);
    if (trial % 5 < 2) options.deny = ItemSet(denied);

    const std::vector<float> scores = model.score(history, ids);
    std::vector<Hit> expected;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if ((options.allow && !holds(allowed, ids[i])) || (options.deny && holds(denied, ids[i]))) continue;
      if (options.seen == Seen::keep || !holds(history, ids[i])) expected.push_back({ids[i], scores[i]});
    }
    std::sort(expected.begin(), expected.end(),
              [](const Hit& a, const Hit& b) { return std::tie(b.score, a.id) < std::tie(a.score, b.id); });
    expected.resize(std::min<std::size_t>(options.k, expected.size()));
    const Recommendations found = model.recommend(history, options);
    CHECK(found.hits == expected);
    CHECK(found.unknown == std::count(history.begin(), history.end(), "unknown"));
    CHECK(found.fell_back == (found.unknown == std::ssize(history)));
  }
}

TEST_CASE("a batch gives what single requests give") {
  std::vector<Ids> histories{{}, {"unknown"}};
  for (int copy = 0; copy < 5; ++copy) {  // more than the backend encodes at once
    for (const Case& one : tiny_shop().test.warm) histories.push_back(raw_history(tiny_shop().test, one));
  }
  histories.emplace_back();
  const std::vector<Recommendations> all = tiny_cdib().recommend_many(histories, {.threads = 2});
  REQUIRE(all.size() == histories.size());
  for (std::size_t i = 0; i < all.size(); ++i) CHECK(all[i] == tiny_cdib().recommend(histories[i]));
}

TEST_CASE("ties go by id in serving, and against the model in evaluation; 0 is an ordinary id") {
  const std::vector<std::string> users{"u", "u", "u", "u", "u"}, items{"b", "10", "0", "9", "9"};
  const EventLog log = events_from_columns(users, items);
  const Trained model = fit<Popularity>(split(log, NoSplit{}));
  const Recommendations popular = model.recommend({});
  CHECK(popular.fell_back);
  CHECK(popular.hits == std::vector<Hit>{{"9", 2}, {"0", 1}, {"10", 1}, {"b", 1}});
  const Metrics metrics = evaluate(model, cases_since(log, 0));
  CHECK(metrics.ranks == std::vector{4, 4, 1, 1});
  CHECK(metrics.cold.ranks == std::vector{4});
}

TEST_CASE("cases on items that the model lacks are counted as cold misses") {
  const std::string known(tiny_cdib().items()[0]);
  const std::vector<std::string> users{"u", "u", "u", "u"}, items{"new", known, known, "newer"};
  const Metrics metrics = evaluate(tiny_cdib(), cases_since(events_from_columns(users, items), 1));
  CHECK(metrics.cases() == 1);
  CHECK(metrics.cold.cases() == 2);
  CHECK(metrics.cold.unreachable() == 1);
  CHECK(metrics.all().cases() == 3);
}

TEST_CASE("unknown ids are skipped, or refused by name") {
  const Recommender& model = tiny_cdib();
  const std::string_view known = model.items()[3];
  CHECK(model.recommend({"x", known, "y"}).hits == model.recommend({known}).hits);
  CHECK(error_of<InputError>([&] {
          model.recommend({known, "x"}, {.unknown = Unknown::fail});
        }) == "the model doesn't know the item 'x'");
  const std::vector<float> scores = model.score({known}, {"x", known});
  CHECK((std::isnan(scores[0]) && scores[1] == model.score({known}, {known})[0]));
  CHECK(error_of<InputError>([&] { model.recommend({known}, {.k = -1}); }) == "k is -1, but can't be negative");
}

TEST_CASE("exported vectors reproduce scores and similar items") {
  const Recommender& model = tiny_cdib();
  const std::vector<std::string> ids = all_ids(model);
  const Vectors items = model.item_vectors();
  const auto dot = [&](const float* vector, int item) {
    return std::inner_product(vector, vector + items.width, &items.values[item * items.width], 0.F);
  };
  const auto cosine = [&](int a, int b) {
    const float *first = &items.values[a * items.width], *second = &items.values[b * items.width];
    return dot(first, b) / std::sqrt(dot(first, a) * dot(second, b));
  };

  const Vectors queries = model.query_vectors(std::vector<Ids>{{"unknown"}, {ids[0], ids[1]}});
  CHECK(dot(queries.values.data(), 5) == 0);
  CHECK(dot(&queries.values[items.width], 5) == doctest::Approx(model.score({ids[0], ids[1]}, {ids[5]})[0]));

  const Recommendations similar = model.similar(ids[2], {.k = 1000});
  CHECK(similar.size() == ids.size() - 1);
  CHECK(std::is_sorted(similar.begin(), similar.end(), [](const Hit& a, const Hit& b) { return a.score > b.score; }));
  for (const Hit& hit : similar) CHECK(hit.score == doctest::Approx(cosine(2, *model.items().find(hit.id))));
}

TEST_CASE("one item set serves models with different catalogues") {
  const std::vector<std::string> users{"u", "u"}, items{"other", std::string(tiny_cdib().items()[0])};
  const RecommendOptions options{.allow = ItemSet({items[1]})};
  for (int round = 0; round < 2; ++round) {
    for (const Recommender& model :
         {tiny_cdib(), fit<Popularity>(split(events_from_columns(users, items), NoSplit{}))}) {
      const Recommendations found = model.recommend({}, options);
      CHECK((found.size() == 1 && found[0].id == items[1]));
    }
  }
}

}  // namespace
}  // namespace cdib::test
