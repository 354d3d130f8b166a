// The `auto` preset: its rules, and the parts that only it uses.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

TEST_CASE("a setting is open until it is given, and null opens it again") {
  Settings settings{.dropout = 0.25};
  CHECK((settings.width.is_open() && !settings.dropout.is_open()));
  Settings copy;
  set_from_json(copy, to_json(settings));
  CHECK(copy == settings);
  set(settings, "dropout", "null");
  CHECK(settings.dropout.is_open());
  CHECK(error_of([&] { set(settings, "width", "1.5"); }) == "the setting width must be a whole number, not 1.5");
  CHECK(error_of([] { check({.lookahead = 1}); }).starts_with("the setting lookahead is 1"));
}

TEST_CASE("the rules fill in what is open, and leave what is given and the other presets") {
  const auto planned = [](const Settings& settings,
                          detail::RecipeFit suits = detail::introspection_of<SasRec>().recipe) {
    return detail::plan_job(tiny_shop(), {.settings = settings}, {}, suits).info.settings;
  };
  const Settings chosen = planned({.dropout = 0.01});
  CHECK(chosen == detail::settled(chosen, {}));
  CHECK((chosen.dropout == 0.01 && chosen.lookahead > 0 && chosen.width == 128));
  for (const char* name : {"fast", "released", "paper"}) CHECK(planned(preset(name)) == preset(name));
  CHECK(planned({.trend_weight = 0}, detail::introspection_of<DcRec>().recipe) == preset("fast"));
}

TEST_CASE("the rules regularise less as items have more targets") {
  const Settings sparse = detail::tuned_recipe({10'000, 1e5}, 1300), dense = detail::tuned_recipe({3000, 1e6}, 1300);
  CHECK((sparse.dropout > dense.dropout && sparse.lookahead > dense.lookahead && sparse.smoothing > dense.smoothing));
}

TEST_CASE("the gradient is estimated over a thousand items, unless the temperature is too low for 8 bits") {
  const Split data = split(synthetic_shop({.users = 2000, .items = 1500, .mean_events = 14}), NoSplit{});
  const auto samples = [](const Split& of, const Settings& settings) {
    const detail::RecipeFit suits = detail::introspection_of<SasRec>().recipe;
    return detail::plan_job(of, {.settings = settings}, {}, suits).info.settings.gradient_samples;
  };
  CHECK((samples(data, {}) > 0 && samples(data, {.temperature = 0.1}) > 0));
  CHECK((samples(data, {.temperature = 0.02}) == 0 && samples(tiny_shop(), {}) == 0));
}

TEST_CASE("windows grow with the histories, within bounds") {
  const auto window = [](int targets_a_user) {
    return detail::tuned_recipe({3000, 1e3 * targets_a_user, 1000}, 1300).max_length;
  };
  CHECK((window(2) == 50 && window(85) == 150 && window(5000) == 200));
}

TEST_CASE("looking ahead is the cross-entropy of a label that is spread over the next four targets") {
  const std::vector<int> history{3, 1, 4, 0, 5, 2, 6, 1};
  const TrainingEvents events = events_of({history});
  const std::vector<detail::Window> batch{{0, 0, 7, 7}};
  const auto learner = learner_for<SasRec>(events, tiny({.repeat_bias = false, .dropout = 0, .lookahead = 0.4}));
  detail::TensorFile weights = learner->weights();
  detail::scramble(values_of(weights.tensors.at("items")), 1, 0.5F);
  learner->start_from(weights);
  const std::vector<float> items = floats_of(weights, "items"), states = shown_as(*learner, batch, "scored");

  double expected = 0;
  for (int r = 0; r < 7; ++r) {
    std::vector<double> scores(7);
    double total = 0;
    for (int item = 0; item < 7; ++item) {
      for (int c = 0; c < 12; ++c) scores[item] += states[r * 12 + c] * items[item * 12 + c];
      total += std::exp(scores[item]);
    }
    const int ahead = std::min(4, 6 - r);
    expected += (ahead > 0 ? 0.6 : 1) * (std::log(total) - scores[history[r + 1]]);
    for (int k = 1; k <= ahead; ++k) expected += 0.4 / ahead * (std::log(total) - scores[history[r + 1 + k]]);
  }
  CHECK(total_loss(*learner) == doctest::Approx(expected / 7).epsilon(1e-5));
}

TEST_CASE("looking back is the cross-entropy of each input, given its target alone") {
  const std::vector<int> history{3, 1, 4, 0, 5, 2, 6, 1};
  const auto learner = learner_for<SasRec>(events_of({history}), tiny({.dropout = 0, .lookback = 0.4}));
  detail::TensorFile weights = learner->weights();
  const auto scrambled = [&](const std::string& name) {
    detail::scramble(values_of(weights.tensors.at(name)), name.size(), 0.5F);
    return floats_of(weights, name);
  };
  const std::vector<float> items = scrambled("items"), layer = scrambled("training.lookback.guess.weight");
  learner->start_from(weights);
  learner->gradients(std::vector<detail::Window>{{0, 0, 7, 7}}, 1);

  constexpr int width = 12;
  double expected = 0;
  for (int r = 0; r < 7; ++r) {
    const float* target = &items[history[r + 1] * width];
    double mean = 0, variance = 0, total = 0;
    for (int c = 0; c < width; ++c) mean += target[c] / width;
    for (int c = 0; c < width; ++c) variance += (target[c] - mean) * (target[c] - mean) / width;
    for (int item = 0; item < 7; ++item) {
      double score = 0;
      for (int i = 0; i < width * width; ++i)
        score += (target[i / width] - mean) / std::sqrt(variance) * layer[i] * items[item * width + i % width];
      total += std::exp(score);
      expected -= item == history[r] ? score / 7 : 0;
    }
    expected += std::log(total) / 7;
  }
  const LossTerm term = learner->losses().back();
  CHECK((term.name == "lookback" && term.weight == 0.4));
  CHECK(term.value == doctest::Approx(expected).epsilon(1e-4));
}

TEST_CASE("the learning rate falls by the epoch to a tenth, for whole weights and for rows") {
  const Settings settings{.learning_rate = 0.01, .rate_decay = 0.5};
  CHECK(detail::adam_rates(settings, 900, 2).learning_rate == doctest::Approx(0.01 * std::exp(-1)));
  CHECK(detail::adam_rates(settings, 900, 2).step_size == doctest::Approx(0.01 * std::exp(-1)));
  CHECK(detail::adam_rates(settings, 900, 50).learning_rate == doctest::Approx(0.001));

  // Adam's first step moves a weight by the rate. So small a log counts as 50 steps an epoch.
  const TrainingEvents events = training_events(tiny_shop());
  for (const int negatives : {0, 5}) {
    const Settings quick = tiny({.learning_rate = 0.01, .averaging = 0, .negatives = negatives, .rate_decay = 10});
    const auto learner = learner_for<SasRec>(events, quick);
    const detail::EpochPlan plan(events, quick, 1);
    const int first = 12 * events.log->items[plan.batch(0).front().first];
    const float before = floats_of(learner->weights(), "items")[first];
    learner->step(plan.batch(0), 1);
    CHECK(100 * std::abs(floats_of(learner->weights(), "items")[first] - before) ==
          doctest::Approx(std::exp(-0.2)).epsilon(1e-3));
  }
}

TEST_CASE("annealing lowers the rate linearly, and training ends at the first epoch after it that is no better") {
  const Settings settings{.learning_rate = 0.01, .anneal_epochs = 8};
  CHECK(detail::adam_rates(settings, 900, 2).learning_rate == doctest::Approx(0.0075));
  CHECK(detail::adam_rates(settings, 900, 9).learning_rate == doctest::Approx(0.001));

  // No epoch is better than the first, and each has more than 50 steps.
  Settings still =
      tiny({.patience = 9, .learning_rate = 1e-12, .item_decay = 0, .anneal_epochs = 3, .trend_weight = 0});
  still.epochs.reset();
  still.batch = 9;
  CHECK(fit<SasRec>(tiny_shop(), still).report().epochs.size() == 3);
  CHECK(fit<SasRec>(split(*tiny_shop().log, NoSplit{}), still).report().epochs.size() == 3);
}

TEST_CASE("other encoders and large catalogues have rules too") {
  const auto planned = [](const detail::Introspection& model) {
    return detail::plan_job(tiny_shop(), {.encoder = "any"}, {}, model.recipe).info.settings;
  };
  CHECK(planned(detail::introspection_of<Gru4Rec>()) == planned(detail::introspection_of<SasRec>()));
  const Settings large = detail::tuned_recipe({200'000, 2e6}, 1300);
  CHECK((large.width == 64 && large.anneal_epochs == 10 && large.gradient_samples > 0 && large.negatives > 0));
}

TEST_CASE("a resumed run keeps what the rules of its start chose") {
  const TempDir folder;
  const Settings first = tiny({.negatives = 7, .rate_decay = 0.16, .anneal_epochs = 0, .mask_towers = 1});
  Settings begun = first;
  begun.epochs = 1;
  fit<Cdib>(tiny_shop(), begun, {.checkpoint = folder / "run"});
  fit<Cdib>(tiny_shop(), tiny(), {.checkpoint = folder / "run", .resume = true}).save(folder / "resumed");
  fit<Cdib>(tiny_shop(), first).save(folder / "whole");
  CHECK(contents_of(folder / "resumed") == contents_of(folder / "whole"));
}

TEST_CASE("item vectors, and no other weights, shrink at the given rate, whether they learn whole or by rows") {
  const TrainingEvents events = training_events(tiny_shop());
  for (const int negatives : {0, 5}) {
    const Settings settings = tiny({.learning_rate = 1e-12, .averaging = 0, .negatives = negatives, .item_decay = 2});
    const auto learner = learner_for<SasRec>(events, settings);
    const detail::TensorFile before = learner->weights();
    const detail::EpochPlan plan(events, settings, 1);
    for (int step = 1; step <= 5; ++step) learner->step(plan.batch(step - 1), step);
    const detail::TensorFile after = learner->weights();

    // So small a log counts as 50 steps an epoch.
    const int first = 12 * events.log->items[plan.batch(4).front().first];
    CHECK(floats_of(after, "items")[first] / floats_of(before, "items")[first] ==
          doctest::Approx(std::exp(-2 * 5 / 50.0)));
    const std::string other = "encoder.0.attention.query.weight";
    CHECK(relative_gap(floats_of(after, other), floats_of(before, other)) < 1e-6);
  }
}

}  // namespace
}  // namespace cdib::test
