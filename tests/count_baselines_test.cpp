#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cdib/io/read_events.hpp"
#include "cdib/methods/ease/inverse.hpp"
#include "cdib/train/search.hpp"
#include "support/files.hpp"
#include "support/replay.hpp"

// Each baseline beside its formula, worked out by brute force.
namespace cdib::test {
namespace {

using OwnSettings = std::map<std::string, double>;

const Split& counted_shop() {
  static const Split data = split(synthetic_shop({.users = 70, .items = 41, .mean_events = 9}), NoSplit{});
  return data;
}

std::vector<std::vector<int>> shop_sessions() {
  const EventLog& log = *counted_shop().log;
  std::vector<std::vector<int>> sessions;
  sessions.reserve(log.user_count());
  for (int user = 0; user < log.user_count(); ++user)
    sessions.emplace_back(log.items.begin() + log.offsets[user], log.items.begin() + log.offsets[user + 1]);
  return sessions;
}

template <class Model>
std::vector<float> counted_scores(const OwnSettings& own, const std::vector<int>& history) {
  const Trained model = fit<Model>(counted_shop(), {.own = {own.begin(), own.end()}});
  Ids asked, all;
  for (const int item : history) asked.push_back(model.items()[item]);
  for (int item = 0; item < model.items().size(); ++item) all.push_back(model.items()[item]);
  return model.score(asked, all);
}

/// Items without evidence are ordered by popularity, below 0.
void check_positive_part(std::vector<float> found, const std::vector<float>& expected) {
  for (float& score : found) score = std::max(score, 0.F);
  CHECK(std::ranges::max(expected) > 0);
  CHECK(relative_gap(found, expected) < 2e-4);
}

std::vector<std::vector<double>> shared_users() {
  const int items = counted_shop().log->item_count();
  std::vector gram(items, std::vector<double>(items));
  for (const std::vector<int>& session : shop_sessions()) {
    for (int a = 0; a < items; ++a) {
      for (int b = 0; b < items; ++b)
        gram[a][b] += std::ranges::count(session, a) * std::ranges::count(session, b) > 0 ? 1 : 0;
    }
  }
  return gram;
}

TEST_CASE("item-knn sums shrunk cosines over the history") {
  const auto gram = shared_users();
  std::vector<float> expected(gram.size());
  for (const auto& [item, weight] : {std::pair(3, 1.0), std::pair(7, 0.5), std::pair(1, 0.125)}) {
    for (int other = 0; other < std::ssize(gram); ++other) {
      const double cosine = gram[item][other] / (std::sqrt(gram[item][item] * gram[other][other]) + 2);
      expected[other] += static_cast<float>(weight * (other == item ? 0.25 : cosine));
    }
  }
  OwnSettings own{{"knn_recency", 0.5}, {"knn_self", 0.25}, {"knn_neighbours", 99}, {"knn_shrinkage", 2}};
  check_positive_part(counted_scores<ItemKnn>(own, {1, 3, 7, 3}), expected);

  own["knn_self"] = 0;
  const std::vector<float> all = counted_scores<ItemKnn>(own, {3});
  own["knn_neighbours"] = 1;
  const std::vector<float> one = counted_scores<ItemKnn>(own, {3});
  CHECK(std::ranges::count_if(one, [](float score) { return score > 0; }) == 1);
  CHECK(std::ranges::max(one) == doctest::Approx(std::ranges::max(all)).epsilon(1e-3));
}

TEST_CASE("pctm pools the logarithms of what followed each item") {
  const int items = counted_shop().log->item_count();
  std::vector follows(items, std::vector<double>(items));
  std::vector<double> counts(items);
  for (const std::vector<int>& session : shop_sessions()) {
    for (std::size_t i = 0; i < session.size(); ++i) {
      ++counts[session[i]];
      for (std::size_t d = 1; d <= 3 && i + d < session.size(); ++d)
        follows[session[i]][session[i + d]] += 1 / std::sqrt(d);
    }
  }
  std::vector<float> expected;
  for (int a = 0; a < items; ++a) {
    double score = -0.1 * std::log(counts[a] + 1);
    for (const auto& [item, weight] : {std::pair(5, 0.5), std::pair(2, 0.3), std::pair(9, 0.1), std::pair(5, 0.1)})
      score += weight * std::log(1 + follows[item][a] * items / 20);
    expected.push_back(static_cast<float>(score));
  }
  const OwnSettings own{{"pctm_tau", 20},    {"pctm_lambda", -0.1}, {"pctm_recency", 0.6}, {"pctm_head", 2},
                        {"pctm_history", 4}, {"pctm_window", 3},    {"pctm_power", 0.5}};
  CHECK(relative_gap(counted_scores<Pctm>(own, {8, 5, 9, 2, 5}), expected) < 1e-4);
}

TEST_CASE("pctm gives its paper's figures with its paper's settings") {
  const auto path = shared_file("data/beauty/sequences.txt");
  if (!path) return;
  const Split data = split(read_events(*path), LeaveOneOut{});
  const Trained model = fit<Pctm>(data, {.own = {{"pctm_tau", 11'250},
                                                 {"pctm_lambda", -0.04},
                                                 {"pctm_recency", 0.6},
                                                 {"pctm_head", 50},
                                                 {"pctm_history", 50},
                                                 {"pctm_window", 10},
                                                 {"pctm_power", 0.5}}});
  const Metrics metrics = evaluate(model, data.test);
  CHECK(metrics.hr(10) / 0.0877 == doctest::Approx(1).epsilon(0.005));
  CHECK(metrics.ndcg(10) / 0.0551 == doctest::Approx(1).epsilon(0.005));
}

TEST_CASE("vstan weighs the nearest of the latest sessions") {
  const EventLog& log = *counted_shop().log;
  const std::vector<std::vector<int>> sessions = shop_sessions();
  const auto gram = shared_users();
  const std::vector<int> ours{4, 11, 2};
  const auto place_in = [](const std::vector<int>& list, int item) {  // of the last, from the end
    return static_cast<double>(std::find(list.rbegin(), list.rend(), item) - list.rbegin());
  };
  const auto holds = [](const std::vector<int>& list, int item) { return std::ranges::count(list, item) > 0; };
  const auto day_of = [&](int user) { return static_cast<double>(log.times[log.offsets[user + 1] - 1]) / 86'400; };

  std::vector<int> near;
  for (int user = 0; user < log.user_count(); ++user) {
    if (std::ranges::any_of(ours, [&](int item) { return holds(sessions[user], item); })) near.push_back(user);
  }
  REQUIRE(near.size() > 20);
  std::ranges::sort(near, std::greater(), day_of);
  near.resize(20);
  const auto similarity = [&, latest = day_of(near[0])](int user) {
    double sum = 0, size = 0;
    for (const int item : ours) sum += holds(sessions[user], item) ? std::exp(-place_in(ours, item) / 2) : 0;
    for (int item = 0; item < log.item_count(); ++item) size += holds(sessions[user], item) ? 1 : 0;
    return sum / std::sqrt(size) * std::exp((day_of(user) - latest) / 50);
  };
  std::ranges::sort(near, std::greater(), similarity);
  near.resize(8);

  std::vector<float> expected(log.item_count());
  for (const int user : near) {
    const std::vector<int>& theirs = sessions[user];
    const int shared = *std::find_if(ours.rbegin(), ours.rend(), [&](int item) { return holds(theirs, item); });
    for (int item = 0; item < log.item_count(); ++item) {
      if (!holds(theirs, item)) continue;
      const double distance = std::abs(place_in(theirs, item) - place_in(theirs, shared));
      expected[item] += static_cast<float>(similarity(user) * std::exp(-distance / 3 - place_in(ours, shared) / 4) *
                                           (1 + 0.5 * std::log(log.user_count() / gram[item][item])));
    }
  }
  const OwnSettings own{{"vstan_place_scale", 2},  {"vstan_age_scale", 50}, {"vstan_distance_scale", 3},
                        {"vstan_shared_scale", 4}, {"vstan_idf", 0.5},      {"vstan_neighbours", 8},
                        {"vstan_sample", 20}};
  check_positive_part(counted_scores<Vstan>(own, ours), expected);
}

TEST_CASE("sweeping a matrix of several blocks gives minus its inverse") {
  const int size = sanitized ? 260 : 530;
  const auto element = [](int r, int c) {
    return 1 / (1.F + static_cast<float>(std::abs(r - c))) + (r == c ? 1.F : 0);
  };
  detail::SymmetricMatrix matrix(size, 1);
  for (int r = 0; r < size; ++r) {
    for (int c = 0; c <= r; ++c) matrix(r, c) = element(r, c);
  }
  matrix.sweep(detail::multiply_add_on<Host::Device>(2));
  double worst = 0;
  for (int r = 0; r < size; r += 7) {
    for (int c = 0; c < size; c += 3) {
      double sum = r == c ? 1 : 0;
      for (int k = 0; k < size; ++k) sum += element(r, k) * matrix(k, c);
      worst = std::max(worst, std::abs(sum));
    }
  }
  CHECK(worst < 1e-5);
}

TEST_CASE("each of ease's columns is the ridge regression of an item on all others") {
  const auto gram = shared_users();
  const int items = static_cast<int>(gram.size());
  std::vector<std::vector<float>> weights;
  weights.reserve(items);
  for (int item = 0; item < items; ++item)
    weights.push_back(counted_scores<Ease>({{"ease_lambda", 5}, {"ease_recency", 1}}, {item}));
  for (int target = 0; target < items; ++target) {
    CHECK(weights[target][target] == 0);
    for (int item = 0; item < items; ++item) {
      double gradient = 5 * weights[item][target] - gram[item][target];
      for (int k = 0; k < items; ++k) gradient += gram[item][k] * weights[k][target];
      if (item != target) CHECK(std::abs(gradient) < 1e-3);
    }
  }
  CHECK(counted_scores<Ease>({{"ease_lambda", 5}, {"ease_recency", 1}}, {2, 6, 2})[9] ==
        doctest::Approx(weights[2][9] + weights[6][9]));

  const Trained limited = fit<Ease>(counted_shop(), {.own = {{"ease_items", 10}}});
  CHECK(limited.report().warnings.front().starts_with("ease covers the 10 most popular of the"));
  CHECK(std::ssize(limited.recommend({limited.items()[0]}, {.k = 99, .seen = Seen::keep})) == items);
}

TEST_CASE("buy-again ranks own items by decayed count, each order once, and then the most popular lately") {
  constexpr std::int64_t day = 86'400, now = 1'700'000'000;
  const std::vector<std::string> items{"old", "old", "old", "a", "b", "c", "lately"};
  const std::vector<std::int64_t> times{
      now - 25 * day, now - 24 * day, now - 23 * day, now - 21 * day, now - 20 * day, now - 19 * day, now};
  const Split data = split(events_from_columns(std::vector(7, 1), items, times), NoSplit{});
  const Trained model = fit<BuyAgain>(data, {.trend_half_life = 10, .own = {{"own_half_life", 10}}});
  Trends trends = model.trends();
  trends.add("new", now + 1);
  Ids history{"a", "a", "b", "c", "c", "c"};  // 0.5 + 0.71, 0.87, and 1
  history.at_times({now - 10 * day, now - 5 * day, now - 2 * day, now, now, now});
  const auto order = [&](const Trained& by, const Ids& of, const RecommendOptions& options) {
    std::string ids;
    for (const Hit& hit : by.recommend(of, options)) ids += hit.id + ' ';
    return ids;
  };
  CHECK(order(model, history, {}) == "a c b old lately ");
  CHECK(order(model, history, {.trends = trends}) == "a c b new lately old ");
  CHECK(order(model, history, {.seen = Seen::exclude, .trends = trends}) == "new lately old ");
  CHECK(order(model, history, {.deny = ItemSet({"c", "new"}), .trends = trends}) == "a b lately old ");
  CHECK(order(model, {"b", "b", "new", "typo"}, {.k = 3, .trends = trends}) == "b new lately ");
  const Trained popular = fit<RecentPopularity>(data, {.trend_half_life = 10});
  CHECK(order(popular, history, {.trends = trends}) == "new lately old c b a ");
}

TEST_CASE("validation chooses the open settings alone, and no test event changes them") {
  const Trained tuned = fit<Pctm>(news_split(), {.own = {{"pctm_window", 2}}});
  const auto& own = tuned.info().settings.own;
  CHECK((own.size() == 7 && own.at("pctm_window") == 2));
  Settings first{.own = {{"pctm_window", 2}}};
  for (const detail::Tunable& one : detail::PctmMethod::tunables()) first.own.emplace(one.info.name, one.first);
  CHECK(evaluate(tuned, news_split().valid).ndcg(10) >
        evaluate(fit<Pctm>(news_split(), first), news_split().valid).ndcg(10));
  CHECK_FALSE(evaluate(tuned, news_split().test).with_trends);

  EventLog changed = news_log();
  for (std::int32_t e = 0; e < changed.event_count(); ++e) {
    if (changed.times[e] >= std::get<AtTime>(news_split().rule).test_from) changed.items[e] = 0;
  }
  const Split other = split(changed, news_split().rule);
  CHECK(fit<Pctm>(other, {.own = {{"pctm_window", 2}}}).info().settings == tuned.info().settings);
  CHECK(fit<BuyAgain>(other).info().settings == fit<BuyAgain>(news_split()).info().settings);
}

TEST_CASE("the search finds the top of a hill, and asks for each point once") {
  const std::vector<double> grid{0, 1, 2, 3, 4, 5, 6};
  const std::vector<detail::Tunable> open{{{"x", ""}, 3, grid},
                                          {{"y", ""}, 3, grid, detail::Tunable::real, detail::Tunable::counting}};
  std::map<std::vector<double>, int> asked;
  const auto merit = [&](const std::vector<double>& at) {
    CHECK(++asked[at] == 1);
    return -std::pow(at[0] - 6, 2) - std::pow(at[1] - 1, 2) - 0.1 * std::abs(at[0] - at[1]);
  };
  CHECK(detail::CoordinateSearch(open, merit, [] { return true; }).run() == std::vector<double>{6, 1});
  CHECK(detail::CoordinateSearch(open, merit, [] { return false; }).run() == std::vector<double>{3, 3});
}

TEST_CASE("a saved model of each count baseline keeps its scores") {
  const std::filesystem::path folder = CDIB_FIXTURE_DIR "/count-baselines";
  const auto all_scores = nlohmann::json::parse(contents_of(folder / "scores.json"));
  REQUIRE(all_scores.size() == 6);
  for (const auto& named : all_scores.items()) {
    const auto model = Recommender::load<RecentPopularity, BuyAgain, ItemKnn, Pctm, Vstan, Ease>(
        folder / (named.key() + ".safetensors"));
    RecommendOptions options{.k = 8, .seen = Seen::keep};
    if (model.info().has_live_rule) options.trends = model.trends();
    for (const Hit& hit : model.recommend({"tea", "cup"}, options))
      CHECK(std::abs(hit.score - named.value().at(hit.id).get<double>()) < 5e-6);
  }
}

TEST_CASE("a count baseline refuses a wrong setting, an update and a damaged file") {
  CHECK(error_of([] {
          fit<Pctm>(counted_shop(), {.own = {{"pctm_window", 2.5}}});
        }).ends_with("a whole number, not 2.5"));
  const Trained knn = fit<ItemKnn>(news_split());
  CHECK(error_of([&] {
          fit<ItemKnn>(split(news_log(), NoSplit{}), {}, {.from = knn});
        }).starts_with("item-knn counts a whole log"));
  CHECK(error_of([&] { knn.similar("3"); }).ends_with("no notion of similar items"));

  for (const Trained& model : {knn, fit<Vstan>(counted_shop()), fit<Ease>(counted_shop())}) {
    for (const auto& [name, tensor] : detail::file_of(model).tensors) {
      if (name.starts_with("catalogue")) continue;
      detail::TensorFile damaged = detail::file_of(model);
      damaged.tensors[name].bytes = detail::Bytes::copy_of(std::vector(tensor.bytes.size(), std::byte{0xFF}));
      const std::string message = error_of<InputError>([&] { detail::serve<ItemKnn, Vstan, Ease>(damaged); });
      CHECK(message.find(name.substr(0, name.find('.'))) != std::string::npos);
    }
  }
}

}  // namespace
}  // namespace cdib::test
