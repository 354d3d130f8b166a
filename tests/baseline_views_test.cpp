// The properties of the baselines that make other histories: CL4SRec, DuoRec and DiffuASR.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include "support/models.hpp"

namespace cdib::test {
namespace {

/// The item ids of each view of each window, with -1 for a masked one. Item i's vector is made to start with i.
template <class Model>
std::vector<std::vector<std::vector<int>>> views_of(const TrainingEvents& events,
                                                    const std::vector<detail::Window>& windows, int step) {
  Settings settings = tiny({.dropout = 0});
  settings.max_length = 10;
  const auto learner = learner_for<Model>(events, settings);
  detail::TensorFile weights = learner->weights();
  for (int item = 0; item < events.log->item_count(); ++item)
    values_of(weights.tensors.at("items"))[item * 12] = static_cast<float>(item);
  if (weights.tensors.contains("training.generator.blank"))
    values_of(weights.tensors.at("training.generator.blank"))[0] = -1;
  learner->start_from(weights);

  detail::WeightLayout layout;
  const nn::Builder builder(layout, settings, events.log->item_count(), events.log->user_count());
  const detail::Backbone<Transformer, Softmax> backbone(builder);
  const typename Model::Generator generator(builder / "training" / "generator");
  std::vector<std::vector<std::vector<int>>> views;
  learner->with_batch(windows, step, [&](const detail::Workbench<Host::Device>& bench) {
    detail::Step in_step(bench, backbone);
    for (const auto& view : generator(in_step, None{})) {
      auto& ids = views.emplace_back(windows.size());
      CHECK(view.windows.offsets[view.windows.count] == view.inputs.rows);
      for (int w = 0; w < view.windows.count; ++w) {
        CHECK(view.windows.length(w) <= view.windows.longest);
        for (int r = view.windows.offsets[w]; w < std::ssize(ids) && r <= view.windows.last[w]; ++r)
          ids[w].push_back(static_cast<int>(view.inputs.view()(r, 0)));
      }
    }
    CHECK(bench.batch.items[0] == events.log->items[windows[0].first]);
  });
  return views;
}

TEST_CASE("CL4SRec's two views come from different operators, of the stated sizes") {
  const TrainingEvents events = events_of({{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, {4, 5}});
  const auto operator_of = [](std::vector<int> view) {
    if (view.size() == 6)
      return view.back() - view.front() == 5 && std::is_sorted(view.begin(), view.end()) ? 'c' : '?';
    if (std::count(view.begin(), view.end(), -1) == 3) return 'm';
    int moved = 0;
    for (int i = 0; i < 10; ++i) moved += view.at(i) != i ? 1 : 0;
    return moved <= 6 && std::set(view.begin(), view.end()) == std::set{0, 1, 2, 3, 4, 5, 6, 7, 8, 9} ? 'r' : '?';
  };
  std::set<std::string> pairs;
  for (int step = 1; step <= 40; ++step) {
    const auto views = views_of<Cl4SRec>(events, {{0, 0, 10, 10}, {1, 11, 1, 1}}, step);
    pairs.insert({operator_of(views[0][0]), operator_of(views[1][0])});
    for (const auto& view : views) CHECK(view[1] == std::vector{4});
  }
  CHECK(pairs == std::set<std::string>{"cm", "cr", "mc", "mr", "rc", "rm"});
}

TEST_CASE("NCE is ln(2B - 1) for equal vectors, 0 for one pair, and symmetric") {
  const auto nce = [](const std::vector<float>& a, const std::vector<float>& b) {
    Host::Device device;
    detail::Tape tape(device, nullptr, nullptr);
    const int count = static_cast<int>(a.size());
    const std::vector<float> weights(count, 1 / static_cast<float>(count));
    return *nn::pooled_nce(tape.constant({a.data(), count, 1}), tape.constant({b.data(), count, 1}),
                           {weights.data(), count})
                .minimise(1)
                .data;
  };
  CHECK(nce({2, 2, 2}, {2, 2, 2}) == doctest::Approx(std::log(5)));
  CHECK(nce({1}, {-3}) == doctest::Approx(0));
  CHECK(nce({1, 2, -1}, {0, 1, 3}) == doctest::Approx(nce({0, 1, 3}, {1, 2, -1})));
}

TEST_CASE("DuoRec's partner is another training history with the same target, or its own if there is none") {
  TrainingEvents events = events_of({{0, 1, 9}, {2, 9, 8}, {3, 4, 5, 6, 9}, {7, 7, 9}});
  --events.end[3];  // held out
  std::set<std::vector<int>> partners;
  for (int step = 1; step <= 20; ++step) {
    const auto views = views_of<DuoRec>(events, {{0, 0, 2, 2}, {1, 3, 2, 2}}, step);
    CHECK(views[0] == std::vector<std::vector<int>>{{0, 1}, {2, 9}});
    CHECK(views[1][1] == std::vector{2, 9});
    partners.insert(views[1][0]);
  }
  CHECK(partners == std::set<std::vector<int>>{{2}, {3, 4, 5, 6}});
}

TEST_CASE("partners that are far longer than their batch keep their latest items") {
  std::vector<std::vector<int>> histories{{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, {0, 12}};
  const auto views = views_of<DuoRec>(events_of(histories), std::vector<detail::Window>(20, {1, 13, 1, 1}), 1);
  for (const std::vector<int>& partner : views[1]) CHECK(partner == std::vector{9, 10, 11});
}

TEST_CASE("given the true noise, one step of DiffuASR's sampler returns x0") {
  const detail::NoiseSchedule schedule({.diffusion_steps = 1000, .first_noise = 1e-4, .last_noise = 0.02});
  const auto noised = [&](int t) { return schedule.signal(t) * 0.7 + schedule.noise(t) * -1.3; };
  for (const int to : {-1, 200}) {
    const auto [of_state, of_guess] = schedule.leap_back(600, to);
    CHECK(of_state * noised(600) + of_guess * -1.3 == doctest::Approx(to < 0 ? 0.7 : noised(to)));
  }
}

/// DiffuASR's generator with its first weights, and a batch of two histories.
struct Inventing {
  using Model = detail::PrefixDiffusion<Transformer>;

  TrainingEvents events = events_of({{0, 1, 2, 3, 4, 5, 6, 7}, {7, 5, 3, 1, 0, 2, 4, 6}});

  template <class Look>
  void with(double guidance, bool guided, const Look& look) const {
    const Settings settings = tiny({.dropout = 0, .own = {{"guidance", guidance}, {"invented_items", 3}}});
    detail::Blueprint<Host::Device> blueprint{};
    const Model model(nn::Builder(blueprint.layout, settings, 8, 0), guided ? std::optional(2.F) : std::nullopt);
    const nn::Weight no_history = *blueprint.layout.find("inventor.no_history");
    detail::GradientLearner(std::move(blueprint), events, settings)
        .with_batch(std::vector<detail::Window>{{0, 0, 7, 1}, {1, 8, 7, 1}}, 1,
                    [&](const auto& bench) { look(model, bench.tape, bench.batch, bench.tape[no_history]); });
  }
};

TEST_CASE("classifier-free guidance extrapolates from the guess without a history") {
  const std::vector<int> t{5, 700};
  const auto guess = [&](double guidance, bool has_history) {
    std::vector<float> values;
    Inventing().with(
        guidance, false, [&](const auto& model, auto& tape, const nn::Batch& batch, const auto& no_history) {
          const auto x = nn::reshaped(nn::gather(model.table(tape), {batch.items.data, 6}), 2, 36);
          values = floats_of(model.guess(
              x, {t.data(), 2},
              30 * nn::repeated(no_history, 2) + (has_history ? 0.F : -29.F) * nn::repeated(no_history, 2)));
        });
    return values;
  };
  const std::vector<float> plain = guess(0, true), without = guess(0, false), guided = guess(50, true);
  CHECK(relative_gap(guess(50, false), without) < 1e-4);
  CHECK(relative_gap(guided, plain) > 1e-3);
  for (std::size_t i = 0; i < plain.size(); ++i)
    CHECK(guided[i] == doctest::Approx(51 * plain[i] - 50 * without[i]).epsilon(1e-4));
}

TEST_CASE("a recommender's guidance is the slope of its fit, and draws samples up that slope") {
  const auto total = [](const auto& column) { return double{column.data[0]} + column.data[1]; };
  Inventing().with(1, true, [&](const auto& model, auto& tape, const nn::Batch& batch, const auto& /*no_history*/) {
    const auto x = nn::detached(nn::reshaped(nn::gather(model.table(tape), {batch.items.data + 1, 6}), 2, 36));
    const auto slope = model.towards_history(x, batch);
    const double rise = total(model.fit_to_history(nn::mix(1, x, 0.01F, slope), batch)) -
                        total(model.fit_to_history(nn::mix(1, x, -0.01F, slope), batch));
    CHECK(rise / 0.02 == doctest::Approx(*nn::sum_of_squares(slope).data).epsilon(0.01));
    CHECK(detail::nearest_items(model.table(tape), model.table(tape)) == std::vector{0, 1, 2, 3, 4, 5, 6, 7});
  });
  const auto fit_of_sample = [&](double guidance) {
    double fit = 0;
    Inventing().with(guidance, true,
                     [&](const auto& model, auto& tape, const nn::Batch& batch, const auto& /*no_history*/) {
                       fit = total(model.fit_to_history(nn::reshaped(model.sample(tape, batch), 2, 36), batch));
                     });
    return fit;
  };
  CHECK(fit_of_sample(0.1) > fit_of_sample(0));
}

TEST_CASE("invented items are context: never targets, and never seen") {
  const TrainingEvents real = events_of({{0, 1, 2}, {3, 0}});
  const TrainingEvents longer = detail::with_invented(real, std::vector{2, 2, 0, 1}, 2);
  CHECK(longer.log->items == std::vector{2, 2, 0, 1, 2, 0, 1, 3, 0});
  CHECK(longer.target_counts() == real.target_counts());
  learner_for<SasRec>(longer, tiny())
      ->with_batch(detail::EpochPlan(longer, tiny(), 1).batch(0), 1, [](const auto& bench) {
        const nn::Targets& targets = bench.batch.every;
        std::set<std::vector<int>> seen_then_target;
        for (int r = 0; r < targets.items.count; ++r) {
          std::vector<int> items(targets.seen.of(r).data, targets.seen.of(r).data + targets.seen.of(r).count);
          items.push_back(targets.items[r]);
          if (targets.weights[r] > 0) seen_then_target.insert(items);
        }
        CHECK(seen_then_target == std::set<std::vector<int>>{{0, 1}, {0, 1, 2}, {3, 0}});
      });

  const Trained augmented = fit<DiffuAsrCF>(tiny_shop(), tiny_for<DiffuAsrCF>()),
                plain = fit<SasRec>(tiny_shop(), tiny());
  CHECK(augmented.report().targets == plain.report().targets);
  CHECK(detail::file_of(augmented).at("items") != detail::file_of(plain).at("items"));
}

}  // namespace
}  // namespace cdib::test
