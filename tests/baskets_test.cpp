#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cdib/io/read_events.hpp"
#include "support/files.hpp"
#include "support/replay.hpp"

// Baskets, event types, and rows that are never cases.
namespace cdib::test {
namespace {

/// Orders of 3 to 7 rows, mostly of their customer's favourites. A third of the rows are purchases. Another `shuffle`
/// gives the same orders with their rows in another order.
EventLog order_log(int shuffle = 0) {
  std::vector<int> users, items;
  std::vector<std::int64_t> times;
  std::vector<std::string> types;
  for (int order = 0; order < 260; ++order) {
    const detail::RandomRow draws(5, order);
    const int user = order % 23 + order / 60, size = 3 + draws.below(0, 5);
    for (int place = 0; place < size; ++place) {
      const int row = (place + shuffle) % size;
      users.push_back(user);
      items.push_back(row < 2 ? 2 * user + row : 60 + order / 9 + 3 * row + draws.below(row, 3));
      times.push_back(1'700'000'000 + 20'000 * order);
      types.emplace_back(row % 3 == 0 ? "buy" : "view");
    }
  }
  return events_from_columns(users, items, times, TimeUnit::seconds, types);
}

const AtTime order_cuts{.valid = 0.15, .test = 0.15};

EventLog purchases_of(EventLog log, bool baskets) {
  log.target_types = {"buy"};
  log.baskets = baskets;
  return log;
}

TEST_CASE("a log has baskets from 70% of tied cases on, and no split cuts one") {
  const auto has_baskets = [](int tied) {
    std::vector<std::int64_t> times;
    for (int e = 0; e <= 10; ++e) times.push_back(std::max(e, tied));
    return split(events_from_columns(std::vector(11, 1), times, times), NoSplit{}).log->has_baskets();
  };
  CHECK((!has_baskets(6) && has_baskets(7) && !has_baskets(10)));

  for (const SplitRule& rule : std::vector<SplitRule>{PerUserRatio{}, LeaveOneOut{}, HeldOutUsers{}, order_cuts}) {
    const Split data = split(order_log(), rule);
    const EventLog& log = *data.log;
    CHECK(data.test.protocol.ends_with("by basket"));
    for (const Cases* cases : {&data.valid, &data.test}) {
      REQUIRE(cases->warm.size() > 8);
      const detail::Queries queries(log, cases->warm);
      const detail::Request request = queries.request(false, 1);
      for (std::size_t i = 0; i < cases->warm.size(); ++i) {
        const auto [user, target] = cases->warm[i];
        CHECK(request.times[i].back() < log.times[target]);
        CHECK(log.times[data.train_end[user] - 1] != log.times[target]);
      }
    }
  }
}

TEST_CASE("in training, a position predicts a target of the next basket") {
  const Split data = split(purchases_of(order_log(), true), NoSplit{});
  const EventLog& log = *data.log;
  const std::vector<std::int32_t> predicted = detail::predicted_events(training_events(data));
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user], limit = log.offsets[user + 1]; e < limit; ++e) {
      const std::int32_t next = detail::basket_end(log, e, limit);
      REQUIRE((predicted[e] >= 0) == (next < limit));
      if (next < limit)
        CHECK((log.times[predicted[e]] == log.times[next] && log.type_ids[log.types[predicted[e]]] == "buy"));
    }
  }
}

TEST_CASE("the order of a basket's rows changes no rank of a given model") {
  const Split data = split(order_log(), order_cuts), shuffled = split(order_log(2), order_cuts);
  for (const Trained& model : {fit<SasRec>(data, tiny()), fit<Pctm>(data), fit<BuyAgain>(data)}) {
    for (const bool trends : {false, true})
      CHECK(evaluate(model, data.test, {.trends = trends}).all().ranks ==
            evaluate(model, shuffled.test, {.trends = trends}).all().ranks);
    Ids one{"0", "1", "70", "71"}, other{"70", "1", "0", "71"};
    for (Ids* history : {&one, &other}) history->at_times({5, 5, 5, 9});
    CHECK(model.recommend(one) == model.recommend(other));
  }
}

TEST_CASE("a replay with baskets or types gives evaluate's ranks, and the baskets' metrics by their definitions") {
  for (const EventLog& events : {order_log(), purchases_of(order_log(), true), purchases_of(order_log(), false)}) {
    const Split data = split(events, order_cuts);
    const Trained model = fit<SasRec>(data, tiny());
    const std::map<std::int32_t, int> ranks = ranks_as_served(model, data.test, Seen::keep);
    REQUIRE(ranks.size() > 50);
    CHECK(ranks == ranks_by_event(model, data.test, Seen::keep));

    const Metrics metrics = evaluate(model, data.test, {.seen = Seen::keep});
    CHECK(metrics.by_type.size() == (events.target_types.empty() ? 2 : 1));
    CHECK(metrics.untied.has_value() == !data.log->has_baskets());
    if (!data.log->has_baskets()) continue;
    std::map<std::int64_t, std::vector<int>> orders;
    for (const auto& [event, rank] : ranks) orders[detail::whole_log_of(data.test).times[event]].push_back(rank);
    double precision = 0, recall = 0, ndcg = 0;
    for (const auto& [time, order] : orders) {
      double hits = 0, gain = 0, ideal = 0;
      for (int rank = 1; rank <= 4; ++rank) {
        const auto hit = static_cast<double>(std::ranges::count(order, rank));
        hits += hit;
        gain += hit / std::log2(rank + 1);
        ideal += rank <= std::ssize(order) ? 1 / std::log2(rank + 1) : 0;
      }
      precision += hits / 4;
      recall += hits / static_cast<double>(order.size());
      ndcg += gain / ideal;
    }
    const auto count = static_cast<double>(orders.size());
    CHECK(metrics.baskets.precision(4) == doctest::Approx(precision / count));
    CHECK(metrics.baskets.recall(4) == doctest::Approx(recall / count));
    CHECK(metrics.baskets.ndcg(4) == doctest::Approx(ndcg / count));
    CHECK(ndcg / count > 0.2);
  }
}

TEST_CASE("every variant trains on baskets and on target types, and its file keeps them") {
  const TempDir folder;
  for (const bool baskets : {false, true}) {
    const Split data = split(purchases_of(order_log(), baskets), LeaveOneOut{});
    for_each_variant([&]<class Model>(const Variant<Model>& variant) {
      if (sanitized && variant.name != "cdib" && variant.name != "bert4rec" && detail::Learned<Model>) return;
      CAPTURE(variant.name);
      const Trained model = fit<Model>(data, tiny_for<Model>(), {.for_serving = false});
      model.save(folder / "model");
      const Recommender loaded = Recommender::load<Model>(folder / "model");
      CHECK((loaded.info().baskets == baskets && loaded.info().target_types == data.log->target_types));
      CHECK(evaluate(loaded, data.test).ranks == evaluate(model, data.test).ranks);
    });
  }
}

TEST_CASE("the encoder learns what an event's type says of the next item") {
  if (sanitized) return;
  std::vector<int> users, items;
  std::vector<std::string> types;
  for (int e = 0, item = 0; e < 4000; ++e) {
    const bool likes = detail::RandomRow(9, e).below(0, 2) == 0;
    users.push_back(e / 20);
    items.push_back(item);
    types.emplace_back(likes ? "like" : "skip");
    item = (item + (likes ? 1 : 5)) % 12;
  }
  const auto first_hits = [&](const std::vector<std::string>& column) {
    const Split data = split(events_from_columns(users, items, {}, TimeUnit::order, column), LeaveOneOut{});
    return evaluate(fit<SasRec>(data, {.epochs = 30, .threads = 1, .batch = 200, .width = 32, .max_length = 4}),
                    data.test)
        .hr(1);
  };
  CHECK(first_hits(types) > 0.9);
  CHECK(first_hits({}) < 0.65);
}

TEST_CASE("with a target type, the live counts find what is bought and not what is viewed") {
  std::vector<int> users, items;
  std::vector<std::int64_t> times;
  std::vector<std::string> types;
  for (int e = 0; e < 6000; ++e) {
    const detail::RandomRow draws(2, e);
    users.push_back(draws.below(0, 900));
    items.push_back(e % 15 == 0 ? 100 + draws.below(1, 5) : draws.below(1, 12));
    times.push_back(1'700'000'000 + 600 * e);
    types.emplace_back(e % 15 == 0 ? "buy" : "view");
  }
  const Split data =
      split(purchases_of(events_from_columns(users, items, times, TimeUnit::seconds, types), false), order_cuts);
  for (const Trained& model : {fit<Counts>(data), fit<RecentPopularity>(data)}) {
    CHECK(evaluate(model, data.test).all().hr(5) > 0.8);
    CHECK(model.report().targets < 400);
  }
}

TEST_CASE("rows of one basket or one time don't count as seen before it") {
  const TempDir folder;
  std::string text = "user,item,time,order,kind\n";
  for (int e = 0; e < 60; ++e)
    text += detail::concat(e / 12, ',', e / 2, ',', 1'700'000'000 + e, ',', e / 2, e % 2 == 0 ? ",view\n" : ",buy\n");
  const auto path = folder.write("log.csv", text);
  const Split bought = split(read_events(path, {.where = {{"kind", "buy"}}, .basket = "order"}), LeaveOneOut{});
  const Split typed = split(read_events(path, {.type = "kind", .basket = "order"}), LeaveOneOut{});
  for (const Split& data : {bought, typed}) {
    const Trained model = fit<Popularity>(data);
    CHECK(model.info().excludes_seen);
    const Metrics metrics = evaluate(model, data.test);
    CHECK((metrics.cases() == 5 && metrics.unreachable() == 0));
    for (const auto& named : metrics.by_type) CHECK(named.second.cases() == 5);
    CHECK(metrics.by_type.size() == static_cast<std::size_t>(data.log->type_ids.size()));
  }
}

TEST_CASE("a row that repeats a user, an item and a time is never a case") {
  const EventLog log = events_from_columns(std::vector(6, 1), std::vector{1, 2, 3, 2, 2, 4},
                                           std::vector<std::int64_t>{1, 2, 2, 2, 3, 4});
  std::vector<int> targets;
  for (const Case one : cases_since(log, 2).warm) targets.push_back(one.target);
  CHECK(targets == std::vector{1, 2, 4, 5});
}

TEST_CASE("earlier rows that a condition dropped count as seen, in evaluation as in serving") {
  const TempDir folder;
  std::string text = "user,item,time,rating\n";
  for (int e = 0; e < 900; ++e) {
    const detail::RandomRow draws(4, e);
    text += detail::concat(e % 60, ',', (e % 60 + 7 * (e / 60)) % 113, ',', 1'700'000'000 + 600 * e, ',',
                           1 + draws.below(0, 5), '\n');
  }
  const Split data = split(read_events(folder.write("log.csv", text), {.min_rating = 3}), order_cuts);
  const Trained model = fit<SasRec>(data, tiny());
  REQUIRE(model.info().excludes_seen);
  CHECK(ranks_as_served(model, data.test, Seen::exclude) == ranks_by_event(model, data.test));
  Cases forgetful = data.test;
  EventLog without = *data.log;
  without.dropped = nullptr;
  forgetful.log = std::make_shared<const EventLog>(without);
  const Metrics fewer = evaluate(model, data.test, {.trends = false}),
                more = evaluate(model, forgetful, {.trends = false});
  CHECK(fewer.mrr(999) > more.mrr(999));

  const Hit best = model.recommend({"7"})[0];
  CHECK(model.recommend(Ids{"7"}.having_seen({best.id}))[0] == model.recommend({"7"})[1]);

  text = "user,item,time,kind\n";
  for (int e = 0; e < 40; ++e)
    text += detail::concat(e / 8, ',', e / 2, ',', 1'700'000'000 + e, e % 2 == 0 ? ",view\n" : ",buy\n");
  const EventLog bought = read_events(folder.write("bought.csv", text), {.where = {{"kind", "buy"}}});
  CHECK_FALSE(fit<Popularity>(split(bought, NoSplit{})).info().excludes_seen);
}

}  // namespace
}  // namespace cdib::test
