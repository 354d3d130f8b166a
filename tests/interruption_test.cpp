// Stops in every phase of a fit, and histories as long as a bot's.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "cdib/io/read_events.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

std::vector<double> losses_of(const Trained& model) {
  std::vector<double> values;
  for (const EpochResult& epoch : model.report().epochs) {
    for (const LossTerm& term : epoch.losses) values.push_back(term.value);
  }
  return values;
}

FitOptions stopping_in(const std::string& activity, std::stop_source& stop) {
  return {.stop = stop.get_token(), .on_activity = [activity, &stop](const Activity& now) {
            if (now.what == activity) stop.request_stop();
          }};
}

TEST_CASE("a run that is stopped within an epoch or its validation resumes to the same model and losses") {
  const Split data = split(synthetic_shop({.users = 300, .items = 53, .mean_events = 14}), PerUserRatio{});
  const Settings settings = tiny(preset("fast"));
  const Trained whole = fit<SasRec>(data, settings);
  const TempDir folder;
  whole.save(folder / "whole");
  for (const bool in_validation : {false, true}) {
    std::stop_source stop;
    FitOptions options = stopping_in("cases ranked", stop);
    options.checkpoint = folder / std::to_string(static_cast<int>(in_validation));
    options.on_progress = [&](const Progress& progress) {
      if (!in_validation && progress.batch == 3) stop.request_stop();
    };
    const Trained stopped = fit<SasRec>(data, settings, options);
    CHECK(stopped.report().stopped);
    CHECK(stopped.report().epochs.empty());

    const Trained resumed = fit<SasRec>(data, settings, {.checkpoint = options.checkpoint, .resume = true});
    resumed.save(folder / "resumed");
    CHECK(contents_of(folder / "resumed") == contents_of(folder / "whole"));
    CHECK(losses_of(resumed) == losses_of(whole));
  }
}

TEST_CASE("a stop after the network is finished costs only its ranker, and says so") {
  const Split data = split(synthetic_shop({.users = 300, .items = 53, .mean_events = 14}), AtTime{.valid = 0.2});
  std::stop_source stop;
  const Trained model = fit<SasRec>(data, tiny(), stopping_in("cases for the ranker", stop));
  REQUIRE(stop.stop_requested());
  CHECK(!model.report().stopped);
  CHECK(model.report().warnings.back().ends_with("only its ranker is untrained"));
  CHECK(model.recommend({model.items()[0]}, {.k = 5}).size() == 5);
}

TEST_CASE("a stop in an update's second stage leaves the first stage's checkpoint") {
  const EventLog log = synthetic_shop({.users = 100, .items = 53, .mean_events = 14});
  const Trained before = fit<SasRec>(split(log, AtTime{}), tiny(preset("fast")));
  const TempDir folder;
  std::stop_source stop;
  FitOptions options = stopping_in("steps on all events", stop);
  options.from = before;
  options.checkpoint = folder / "run";
  options.checkpoint_only_on_stop = true;
  const Split all = split(log, NoSplit{});
  CHECK(fit<SasRec>(all, before.info().settings, options).report().stopped);
  REQUIRE(std::filesystem::exists(options.checkpoint));

  fit<SasRec>(all, before.info().settings, {.checkpoint = options.checkpoint, .resume = true, .from = before})
      .save(folder / "resumed");
  fit<SasRec>(all, before.info().settings, {.from = before}).save(folder / "whole");
  CHECK(contents_of(folder / "resumed") == contents_of(folder / "whole"));
}

TEST_CASE("a bot's cases rank as its whole history does in a request, and nothing that it has seen is ranked") {
  // Each of the bot's items but the last few is in one of its old events, or in a row that was dropped.
  std::string text = "user,item,time,kept\n";
  const auto add = [&](const std::string& user, int item, int time, bool kept = true) {
    text += detail::concat(user, ",i", item, ',', 1'700'000'000 + time, ',', kept, '\n');
  };
  constexpr int items = 3100, events = 12'000;
  for (int item = 0; item < items; ++item) add("u" + std::to_string(item / 4), item, item % 4);
  for (int e = 0; e < events; ++e) add("bot", e < 3000 ? e : e % 7, 10 + e, e % 5 != 0);
  const std::vector<int> targets{3050, 1, 10, 2999, 3060, 3050};
  for (std::size_t i = 0; i < targets.size(); ++i) add("bot", targets[i], 20'000 + static_cast<int>(i));
  const TempDir folder;
  const EventLog log = read_events(folder.write("log.csv", text), {.where = {{"kept", "1"}}});
  const Split data = split(log, AtTime{.valid_from = 1'700'019'000, .test_from = 1'700'019'000});

  for (const bool is_live : {false, true}) {
    const Trained model =
        is_live ? fit<Counts>(data, {}, {.for_serving = false}) : fit<Popularity>(data, preset("fast"));
    const Metrics metrics = evaluate(model, data.test, {.seen = Seen::exclude});
    REQUIRE(metrics.ranks.size() == targets.size());
    for (std::size_t i = 0; i < targets.size(); ++i) CHECK((metrics.ranks[i] <= items - 3000) == (i == 0 || i == 4));
    for (const std::size_t i : {1, 2, 3, 5}) CHECK(metrics.ranks[i] == Ranks::unranked);

    Ids history;
    for (int e = 0; e < events; ++e) history.push_back(detail::concat('i', e < 3000 ? e : e % 7));
    const auto trends = is_live ? std::optional(model.trends()) : std::nullopt;
    const auto hits = model.recommend(history, {.k = items, .seen = Seen::exclude, .trends = trends});
    CHECK(hits.size() == items - 3000);
  }
}

TEST_CASE("an update trains the objective from its first epoch") {
  const EventLog log = synthetic_shop({.users = 60, .items = 53, .mean_events = 14});
  const Trained before = fit<NclSr>(split(log, AtTime{}), tiny_for<NclSr>(preset("fast")));
  Settings settings = before.info().settings;
  settings.epochs = 1;
  const Trained after = fit<NclSr>(split(log, NoSplit{}), settings, {.from = before});
  CHECK(after.report().epochs.front().losses.size() == before.report().epochs.back().losses.size());
  CHECK(before.report().epochs.front().losses.size() < before.report().epochs.back().losses.size());

  // A comparison looks at the model with the synonyms that it had.
  const auto learner = learner_for<NclSr>(training_events(split(log, AtTime{})), settings);
  const auto synonyms = [](const detail::TensorFile& file) {
    const auto found =
        std::ranges::find_if(file.tensors, [](const auto& one) { return one.first.ends_with("synonyms"); });
    const auto values = found->second.template as<float>();
    return std::vector(values.begin(), values.end());
  };
  CHECK(synonyms(learner->weights()) != synonyms(detail::file_of(before)));
  learner->take_states(detail::file_of(before));
  CHECK(synonyms(learner->weights()) == synonyms(detail::file_of(before)));
}

TEST_CASE("views pass through a head that embeds the items itself") {
  const TrainingEvents events = training_events(tiny_shop());
  const Settings settings = detail::settled(tiny(preset("fast")), {});
  const auto learner = learner_for<DuoRec::with_head<CodeDiffusion>>(events, settings);
  const detail::TensorFile gradients = learner->gradients(detail::EpochPlan(events, settings, 1).batch(0), 1);
  CHECK(std::ranges::count(gradients.at("items").as<float>(), 0.F) == std::ssize(gradients.at("items").as<float>()));
}

}  // namespace
}  // namespace cdib::test
