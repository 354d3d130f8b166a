// The second stage of a log without times, and training on the validation events.
#include <doctest/doctest.h>

#include <cmath>
#include <map>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

/// An item is followed by one of its own two successors with this probability, which is more than a narrow network
/// can hold.
EventLog chain_log(float probability, int users = 900) {
  constexpr int items = 150;
  std::vector<int> of_users, of_items;
  for (int user = 0; user < users; ++user) {
    const detail::RandomRow draws(1, user);
    for (int e = 0, item = 0; e < 7; ++e) {
      const bool follows = e > 0 && draws.uniform(3 * e) < probability;
      item =
          follows ? detail::RandomRow(2, item).below(draws.below(3 * e + 1, 2), items) : draws.below(3 * e + 2, items);
      of_users.push_back(user);
      of_items.push_back(item);
    }
  }
  return events_from_columns(of_users, of_items);
}

const Split& chains() {
  static const Split data = split(chain_log(0.6F), LeaveOneOut{});
  return data;
}

Settings narrow(Settings settings = {}) {
  settings = tiny(settings);
  settings.batch = 400;
  return settings;
}

const Trained& model_of_chains() {
  static const Trained model = fit<SasRec>(chains(), narrow());
  return model;
}

TEST_CASE("the transitions' terms are those of their formula, over the training events alone") {
  const Trained& model = model_of_chains();
  const Trained plain = fit<SasRec>(chains(), narrow({.transition_window = 0}));
  REQUIRE((model.info().has_transitions() && !plain.info().has_transitions()));
  CHECK(evaluate(model, chains().test).ndcg(10) > 2 * evaluate(plain, chains().test).ndcg(10));
  CHECK(evaluate(model, chains().test).protocol.ends_with("transitions"));

  const EventLog& log = *chains().log;
  std::map<std::pair<int, int>, double> counts;
  std::vector<double> popularity(log.item_count());
  for (int user = 0; user < log.user_count(); ++user) {
    for (int e = log.offsets[user]; e < chains().train_end[user]; ++e) {
      ++popularity[log.items[e]];
      for (int later = e + 1; later < chains().train_end[user]; ++later)
        counts[{log.items[e], log.items[later]}] += 1 / std::sqrt(later - e);
    }
  }
  const auto [forward, backward, popular] = detail::served(model).scorers.transition_weights.value();
  const Ids history{log.item_ids[3], log.item_ids[8]};
  for (int item = 0; item < log.item_count(); ++item) {
    const double terms = forward * (std::log1p(counts[{8, item}]) + 0.6 * std::log1p(counts[{3, item}])) +
                         backward * std::log1p(counts[{item, 8}]) + popular * std::log1p(popularity[item]);
    const Ids one{log.item_ids[item]};
    CHECK(model.score(history, one)[0] - plain.score(history, one)[0] == doctest::Approx(terms).epsilon(1e-4));
  }
}

TEST_CASE("an exported model with transitions answers as the trained one, alone and in a batch") {
  const TempDir folder;
  model_of_chains().save_for_serving(folder / "model");
  const Recommender model = Recommender::load(folder / "model");
  std::vector<Ids> histories(20);
  for (int i = 0; i < 20; ++i) histories[i] = raw_history(chains().test, chains().test.warm[i]);
  const std::vector<Recommendations> all = model_of_chains().recommend_many(histories);
  for (std::size_t i = 0; i < all.size(); ++i) CHECK(model.recommend(histories[i]) == all[i]);

  detail::TensorFile file = detail::read_model(folder / "model", true);
  file.tensors.at("transitions.counts.entries").bytes.edit<std::int32_t>()[0] = 150;
  CHECK(error_of([&] { detail::serve<>(file); }).ends_with("'transitions.counts' makes no sense"));
}

TEST_CASE("a request through the 8-bit copy has the transitions too") {
  if (sanitized) return;
  Settings settings = narrow({.lookback = 0});
  settings.epochs = 1;
  settings.width = 900;
  const Trained model =
      fit<SasRec>(split(chain_log(0.6F, 200), NoSplit{}), settings, {.ranker_from = model_of_chains()});
  REQUIRE(model.info().has_transitions());
  const std::vector<Ids> histories{{"3", "8"}, {"40"}};
  const std::vector<Recommendations> all = model.recommend_many(histories);
  for (std::size_t i = 0; i < all.size(); ++i) CHECK(model.recommend(histories[i]) == all[i]);
}

TEST_CASE("there are no transitions where they don't help, can't be judged, or aren't wanted") {
  CHECK_FALSE(fit<SasRec>(split(chain_log(0), LeaveOneOut{}), narrow()).info().has_transitions());
  CHECK_FALSE(fit<SasRec>(split(chain_log(0.6F, 100), NoSplit{}), narrow()).info().has_transitions());
  CHECK_FALSE(fit<SasRec>(chains(), narrow(preset("fast"))).info().has_transitions());
  CHECK_FALSE(fit<SasRec>(tiny_shop(), tiny({.transition_window = 5})).info().has_transitions());
}

TEST_CASE("where seen items are kept, a validation case's own pairs earn no weight") {
  // Each user returns to the item before last, and no other pair is counted that could tell so.
  std::vector<int> of_users, of_items;
  for (int user = 0; user < 900; ++user) {
    const detail::RandomRow draws(3, user);
    for (const int draw : {0, 1, 0, 2}) {
      of_users.push_back(user);
      of_items.push_back(draws.below(draw, 150));
    }
  }
  const Split data = split(events_from_columns(of_users, of_items), LeaveOneOut{});
  const Trained model = fit<SasRec>(data, narrow({.seen = Seen::keep, .repeat_bias = false}));
  const auto [forward, backward, popular] = detail::served(model).scorers.transition_weights.value();
  CHECK((forward == 0 && backward == 0 && popular > 0));
}

TEST_CASE("training on the validation events learns those and no test event, and says so") {
  const Trained model = fit<SasRec>(chains(), narrow(), {.train_on_validation = true});
  const std::vector<std::int64_t>& counts = detail::served(model).catalogue->counts;
  CHECK(std::reduce(counts.begin(), counts.end()) == 900 * 6);
  CHECK(model.info().epochs == model_of_chains().info().epochs);
  CHECK(model.report().validation.value().ranks == evaluate(model_of_chains(), chains().valid).ranks);
  CHECK(detail::served(model).scorers.transition_weights ==
        detail::served(model_of_chains()).scorers.transition_weights);

  const TempDir folder;
  model.save(folder / "whole");
  CHECK(evaluate(Recommender::load(folder / "whole"), chains().test).protocol.ends_with("with the validation events"));

  // Stopped in the second model's first epoch.
  std::stop_source stop;
  FitOptions options{.on_progress =
                         [&](const Progress& now) {
                           if (now.valid->warm.empty()) stop.request_stop();
                         },
                     .stop = stop.get_token(),
                     .checkpoint = folder / "run",
                     .resume = true,
                     .train_on_validation = true};
  CHECK(fit<SasRec>(chains(), narrow(), options).report().stopped);
  options.stop = {};
  fit<SasRec>(chains(), narrow(), options).save(folder / "resumed");
  CHECK(contents_of(folder / "resumed") == contents_of(folder / "whole"));

  for (const SplitRule& rule : {SplitRule(NoSplit{}), SplitRule(AtTime{})})
    CHECK_THROWS_AS(fit<SasRec>(split(*tiny_shop().log, rule), tiny(), {.train_on_validation = true}), InputError);
}

}  // namespace
}  // namespace cdib::test
