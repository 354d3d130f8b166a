// The sampled softmax, tables that learn by rows, samples of cases, and the time limit.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

const Split& shop_with_repeats() {
  static const Split data = split(synthetic_shop({.users = 40, .items = 16, .mean_events = 25}), PerUserRatio{});
  return data;
}

detail::TensorFile with_repeat_bias(detail::Learner& learner) {
  detail::TensorFile weights = learner.weights();
  values_of(weights.tensors.at("head.repeat_bias"))[0] = 0.1F;
  return weights;
}

TEST_CASE("a sample that holds every item gives the full softmax's loss and gradients") {
  for (const Positions positions : {Positions::all, Positions::last}) {
    const TrainingEvents events = training_events(shop_with_repeats());
    const auto run = [&](int negatives) {
      const Settings settings = tiny({.positions = positions, .dropout = 0, .negatives = negatives});
      const auto learner = learner_for<SasRec>(events, settings);
      learner->start_from(with_repeat_bias(*learner));
      const detail::TensorFile gradients = learner->gradients(detail::EpochPlan(events, settings, 1).batch(0), 1);
      return std::pair(total_loss(*learner), gradients);
    };
    const auto full = run(0), sampled = run(1000);
    CHECK(sampled.first == doctest::Approx(full.first).epsilon(1e-5));
    for (const auto& named : full.second.tensors) {
      CAPTURE(named.first);
      CHECK(relative_gap(sampled.second.at(named.first).as<float>(), named.second.as<float>(), 1e-4) < 1e-4);
    }
  }
}

TEST_CASE("the corrections make a sample's exponentials add up to the catalogue's") {
  // With equal scores, loss + ln(probability of the target) is the log of the estimated number of items.
  constexpr int items = 5000, negatives = 50;
  std::vector<int> users, ids;
  for (int event = 0; event < 2 * items; ++event) {
    users.push_back(event / 10);
    ids.push_back((event + event / items) % items);
  }
  const TrainingEvents events = training_events(split(events_from_columns(users, ids), NoSplit{}));
  const Settings settings = tiny({.repeat_bias = false, .negatives = negatives});
  const auto learner = learner_for<SasRec>(events, settings);
  detail::TensorFile weights = learner->weights();
  std::ranges::fill(values_of(weights.tensors.at("items")), 0.F);
  learner->start_from(weights);
  const detail::EpochPlan plan(events, settings, 1);
  for (int step = 1; step <= 20; ++step) learner->gradients(plan.batch(step), step);
  // A row's own window has 8 other targets, which stand for themselves alone.
  const double probability = (*settings.batch + negatives) / double{items};
  CHECK(std::exp(total_loss(*learner)) / probability == doctest::Approx(items - 8 / probability).epsilon(0.05));
}

TEST_CASE("each item's correction is that of how often it is a candidate") {
  std::vector<std::vector<int>> pairs(6000);
  for (int user = 0; user < 6000; ++user) pairs[user] = {7, user % 10 == 0 ? 0 : user % 50 == 1 ? 1 : 2};
  const TrainingEvents events = events_of(pairs);
  Settings settings = tiny({.negatives = 2});
  settings.batch = 5;
  const auto learner = learner_for<SasRec>(events, settings);
  const detail::EpochPlan plan(events, settings, 1);
  std::vector<double> estimates(8);
  for (int step = 0; step < plan.batches(); ++step) {
    learner->with_batch(plan.batch(step), step, [&](const detail::StepContext<Host::Device>& context) {
      const auto sample = context.sampler.value()(context.tape, context.batch.last, 5, nullptr);
      for (int i = 0; i < sample.items.count; ++i)
        estimates[sample.items[i]] += std::exp(double{sample.corrections[i]}) / plan.batches();
    });
  }
  for (const double estimate : estimates) CHECK(estimate == doctest::Approx(1).epsilon(0.07));
}

TEST_CASE("the targets of a window's other rows are certain, and so is a row's own if it is one of them") {
  const auto learner = learner_for<SasRec>(events_of({{0, 1, 2, 3, 2}}), tiny({.negatives = 1}));
  learner->with_batch(
      std::vector<detail::Window>{{0, 0, 4, 4}}, 1, [&](const detail::StepContext<Host::Device>& context) {
        const auto sample =
            context.sampler.value()(context.tape, context.batch.every, 1, context.batch.windows.offsets);
        std::vector<std::multiset<int>> certain(4);
        for (int r = 0; r < 4; ++r) {
          const nn::Indices places = sample.targets.certain.of(r);
          for (int i = 0; i < places.count; ++i) certain[r].insert(sample.items[places[i]]);
        }
        CHECK(certain == std::vector<std::multiset<int>>{{2, 3}, {1, 2, 3}, {1, 2}, {1, 2, 3}});
      });
}

TEST_CASE("a lazy table follows Adam and the average, as if every row were updated at every step") {
  constexpr int rows = 6, cols = 64, first_step = 3000, steps = 900;
  const Settings settings{.learning_rate = 0.01};
  Host::Device device;
  detail::LazyTable lazy(device, {0, rows, cols}, true);
  const detail::Optimiser dense(device, rows * cols);
  for (auto* values : {lazy.weights.data(), lazy.averages.data()}) std::fill_n(values, rows * cols, 0.F);

  std::vector<double> average(rows * cols);
  for (std::int64_t step = 1; step <= first_step + steps; ++step) {
    // Row r is touched at every (1 + 20 r)-th step, through two mentions; then comes a rest, for Adam to finish.
    std::vector<int> touched;
    for (int r = 0; r < 2 * rows && step > first_step && step < first_step + steps - 100; ++r) {
      if (step % (1 + 20 * (r % rows)) == 0) touched.push_back(r % rows);
    }
    const int count = static_cast<int>(touched.size());
    std::vector<float> gradients(touched.size() * cols);
    for (int i = 0; i < count * cols; ++i) {
      gradients[i] = 1 + detail::RandomRow(step, i).normal(0);
      dense.gradients.data()[touched[i / cols] * cols + i % cols] += gradients[i];
    }
    const detail::AdamRates rates = detail::adam_rates(settings, step, 0);
    device.recycle();
    dense.update(device, &rates);
    lazy.apply(device,
               lazy.prepare(device, {{touched.data(), count}, {gradients.data(), count, cols}}, settings, 1, &step),
               &rates);
    for (int i = 0; i < rows * cols; ++i) average[i] += rates.ema_rate * (lazy.weights.data()[i] - average[i]);
  }

  const std::vector<float> expected(average.begin(), average.end());
  const detail::Bytes found = lazy.averages_after(device, settings.averaging, first_step + steps);
  for (int r = 0; r < rows; ++r) {
    CAPTURE(r);
    const auto row = [&](const float* table) { return std::span(table + r * cols, cols); };
    CHECK(relative_gap(row(found.as<float>().data()), row(expected.data())) < 1e-4);
    CHECK(relative_gap(row(lazy.weights.data()), row(dense.weights.data())) < 0.1);
  }
}

TEST_CASE("a step leaves the rows that it doesn't touch as they were") {
  const TrainingEvents events = training_events(tiny_shop());
  Settings settings = tiny({.negatives = 2});
  settings.batch = 10;
  const auto learner = learner_for<Cdib>(events, settings);
  const detail::EpochPlan plan(events, settings, 1);
  learner->step(plan.batch(0), 1);
  const auto copy = [&](const char* name) {
    const auto values = learner->state().at(name).as<float>();
    return std::vector(values.begin(), values.end());
  };
  const auto rows_changed = [&](const std::vector<float>& before, const char* name) {
    std::set<std::size_t> rows;
    const std::vector<float> after = copy(name);
    for (std::size_t i = 0; i < after.size(); ++i) {
      if (after[i] != before[i]) rows.insert(i / settings.width);
    }
    return rows.size();
  };
  const auto items = copy("weights.items"), users = copy("weights.training.users");
  learner->step(plan.batch(1), 2);
  CHECK(rows_changed(users, "weights.training.users") == plan.batch(1).size());
  CHECK(rows_changed(items, "weights.items") > 2);
  CHECK(rows_changed(items, "weights.items") <= 2 + 10 + plan.batch(1).size());
  CHECK_FALSE(learner->state().tensors.contains("averages.training.users"));
}

TEST_CASE("auto samples from 30000 items up, and the model says so") {
  const auto negatives = [](int items, const Settings& settings) {
    std::vector<int> ids(items);
    std::iota(ids.begin(), ids.end(), 0);
    const Split data = split(events_from_columns(std::vector<int>(items, 1), ids), NoSplit{});
    return detail::plan_job(data, {.settings = settings}, {}).info.settings.negatives;
  };
  CHECK(negatives(29'999, preset("auto")) == 0);
  CHECK(negatives(30'000, preset("auto")) > 0);
  CHECK(negatives(30'000, preset("fast")) == 0);
}

TEST_CASE("cases are sampled only where they would cost more than an epoch, alike for every seed") {
  const auto pairs_over = [](int items) {
    std::vector<int> users, ids;
    for (int event = 0; event < 4 * 30'000; ++event) {
      users.push_back(event / 4);
      ids.push_back(event % items);
    }
    return split(events_from_columns(users, ids), LeaveOneOut{});
  };
  const Split few = pairs_over(100), many = pairs_over(100'000);
  CHECK(affordable(few.test, few, {}).warm == few.test.warm);
  CHECK(affordable(many.test, many, {.eval_cases = 0}).warm == many.test.warm);
  CHECK(affordable(many.test, many, {.negatives = 0}).warm == many.test.warm);
  CHECK(affordable(many.test, many, detail::tuned_recipe({100'000, 3e4}, 1300)).warm ==
        affordable(many.test, many, {}).warm);
  CHECK(affordable(few.test, few, {.eval_cases = 7}).warm.size() == 7);

  const Cases sample = affordable(many.test, many, {});
  CHECK(sample.protocol.ends_with("a fixed sample of 10000 of the 30000"));
  CHECK(sample.warm == affordable(many.test, many, {.seed = 2}).warm);
  const auto early = std::count_if(sample.warm.begin(), sample.warm.end(), [](Case one) { return one.user < 15'000; });
  CHECK(std::abs(early - 5000) < 200);
}

TEST_CASE("a run that is out of time returns a validated model, and can be resumed as if it never had been") {
  const TempDir folder;
  const Settings settings = tiny({.negatives = 5});
  const Trained early = fit<Cdib>(tiny_shop(), settings, {.checkpoint = folder / "run", .time_limit = 1e-9});
  CHECK(early.report().out_of_time);
  CHECK_FALSE(early.report().stopped);
  REQUIRE(early.report().epochs.size() == 1);
  CHECK(early.report().epochs[0].valid_ndcg == evaluate(early, tiny_shop().valid).ndcg(10));

  const Trained resumed =
      fit<Cdib>(tiny_shop(), settings, {.checkpoint = folder / "run", .resume = true, .time_limit = 1e9});
  CHECK_FALSE(resumed.report().out_of_time);
  CHECK(detail::file_of(resumed).tensors == detail::file_of(fit<Cdib>(tiny_shop(), settings)).tensors);
  CHECK(detail::file_of(resumed).tensors != detail::file_of(early).tensors);
}

}  // namespace
}  // namespace cdib::test
