// The properties of the baselines that make other histories: CL4SRec, CoSeRec, DuoRec, EC4SRec and DiffuASR.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include "support/views.hpp"

namespace cdib::test {
namespace {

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

TEST_CASE("CoSeRec's similarity discounts busy users, until learned vectors compete") {
  // Item 0 shares a user with each of 1 and 2, who have as many users; but 1's is the busier.
  const TrainingEvents events = events_of({{0, 1, 3, 4}, {0, 2}, {5}});
  const auto learner = learner_for<CoSeRec>(events, tiny({.own = {{"hybrid_after", 4}}}));
  detail::TensorFile weights = learner->weights();
  const std::span<float> items = values_of(weights.tensors.at("items"));
  std::copy_n(items.begin(), 12, items.begin() + 5 * 12);
  std::copy_n(items.begin() + 12, 12, items.begin() + 4 * 12);
  learner->start_from(weights);
  const auto similar_in = [&](int epoch) {
    learner->start_epoch(epoch, events, false);
    return floats_of(learner->weights(), "training.generator.similar");
  };
  const std::vector<float> early = similar_in(4), late = similar_in(5);
  CHECK(early[2] == doctest::Approx(1 / std::log(3) / std::sqrt(2)));
  CHECK(std::vector{early[0], early[3], early[15]} == std::vector<float>{2, 3, 5});
  CHECK(std::vector{late[0], late[3], late[15]} == std::vector<float>{5, 4, 0});
}

TEST_CASE("CoSeRec's views come from five operators of the stated sizes, or three for a short history") {
  // The most similar item of each of the first ten is ten further on.
  std::vector<std::vector<int>> histories{{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0}};
  for (int i = 0; i < 30; ++i) histories.push_back({i % 10, 10 + i % 10});
  const auto operator_of = [](const std::vector<int>& view, int length) {
    int similar = 0, inserted = 0, moved = 0;
    for (int i = 0; i < std::ssize(view); ++i) {
      similar += view[i] >= 10 ? 1 : 0;
      inserted += i > 0 && view[i - 1] == view[i] + 10 && view[i] >= 0 ? 1 : 0;
      moved += view[i] >= 0 && view[i] % 10 != i ? 1 : 0;
    }
    const int size = static_cast<int>(view.size());
    if (size == std::min(10, length + 4 * length / 10) && inserted == similar && inserted > 0) return 'i';
    if (size == length / 5 && view.back() - view.front() == size - 1) return 'c';
    if (size != length) return '?';
    if (moved == 0 && std::count(view.begin(), view.end(), -1) == 7 * length / 10) return 'm';
    return similar == 1 && moved == 0 ? 's' : similar == 0 && moved <= length / 5 ? 'r' : '?';
  };
  std::set<char> of_long, of_short;
  for (int step = 1; step <= 20; ++step) {
    for (const auto& view : views_of<CoSeRec>(events_of(histories), {{0, 0, 10, 10}, {0, 0, 4, 4}}, step)) {
      of_long.insert(operator_of(view[0], 10));
      of_short.insert(operator_of(view[1], 4));
    }
  }
  CHECK(of_long == std::set{'s', 'i', 'm', 'c', 'r'});
  CHECK(of_short == std::set{'s', 'i', 'm'});
}

TEST_CASE("EC4SRec's positive views spare the three most important of ten items, and its negative view the others") {
  const TrainingEvents events = events_of({{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, {4, 5}});
  const std::vector<detail::Window> windows{{0, 0, 10, 10}, {1, 11, 1, 1}};
  const std::vector<float> importance = shown_as(*ViewRig<Ec4SRec>(events, {}).learner, windows, "importance");
  std::vector<int> order{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  std::sort(order.begin(), order.end(), [&](int a, int b) { return importance[a] > importance[b]; });
  CHECK(order.front() == 9);  // an untrained Transformer's state is mostly its latest item
  const auto operator_of = [](const std::vector<int>& view, const std::set<int>& spared) {
    if (view == std::vector(spared.begin(), spared.end())) return 'd';
    if (view.size() != 10 || !std::ranges::all_of(spared, [&](int item) { return view[item] == item; })) return '?';
    if (std::count(view.begin(), view.end(), -1) == 10 - std::ssize(spared)) return 'm';
    return std::set(view.begin(), view.end()) == std::set{0, 1, 2, 3, 4, 5, 6, 7, 8, 9} ? 'r' : '?';
  };
  const std::set important(order.begin(), order.begin() + 3), others(order.begin() + 3, order.end());
  std::set<std::string> pairs;
  std::set<char> negatives;
  for (int step = 1; step <= 40; ++step) {
    const auto views = views_of<Ec4SRec>(events, windows, step);
    pairs.insert({operator_of(views[0][0], important), operator_of(views[1][0], important)});
    negatives.insert(operator_of(views[4][0], others));
    for (const int view : {0, 1, 4}) CHECK(views[view][1] == std::vector{4});
  }
  CHECK(pairs == std::set<std::string>{"dm", "dr", "md", "mr", "rd", "rm"});
  CHECK(negatives == std::set{'d', 'm', 'r'});
}

TEST_CASE("EC4SRec's negative views pay for the probability that they don't give one another") {
  std::vector<float> all(3 * 4 * 2);  // three sets of three rows and a filler
  detail::scramble(all, 1, 0.4F);
  const auto logit = [&](int a, int b) { return 10.0 * (all[2 * a] * all[2 * b] + all[2 * a + 1] * all[2 * b + 1]); };
  double expected = 0;
  for (int row = 0; row < 3; ++row) {
    double total = 0;
    for (int other = 0; other < 12; ++other) total += other == row || other % 4 == 3 ? 0 : std::exp(logit(row, other));
    expected += (std::log(total) - (logit(row, (row + 1) % 3) + logit(row, (row + 2) % 3)) / 2) / 3;
  }
  Host::Device device;
  detail::Tape tape(device, nullptr, nullptr);
  const std::vector<float> shares{1.F / 3, 1.F / 3, 1.F / 3, 0};
  const auto set = [&](int number) { return tape.constant({&all[8 * number], 4, 2}); };
  const detail::FindOtherNegatives<decltype(tape)> loss{set(0), set(1), set(2), {shares.data(), 4}, {shares.data(), 4}};
  CHECK(*loss.minimise(1).data == doctest::Approx(expected));
}

TEST_CASE("given the true noise, one step of DiffuASR's sampler returns x0") {
  const detail::NoiseSchedule schedule(1000, 1e-4, 0.02);
  const auto noised = [&](int t) { return schedule.signal(t) * 0.7 + schedule.noise(t) * -1.3; };
  for (const int to : {-1, 200}) {
    const auto [of_state, of_prediction] = schedule.leap_back(600, to);
    CHECK(of_state * noised(600) + of_prediction * -1.3 == doctest::Approx(to < 0 ? 0.7 : noised(to)));
  }
}

/// DiffuASR's generator with its first weights, and a batch of two histories.
struct Inventing {
  using Model = detail::PrefixDiffusion<Transformer>;

  TrainingEvents events = events_of({{0, 1, 2, 3, 4, 5, 6, 7}, {7, 5, 3, 1, 0, 2, 4, 6}});

  template <class Look>
  void with(double guidance, bool guided, const Look& look) const {
    const Settings settings = tiny({.dropout = 0, .own = {{"guidance", guidance}, {"invented_items", 3}}});
    detail::ModelSpec<Host::Device> spec{};
    const Model model(nn::Builder(spec.layout, settings, 8, 0), guided ? std::optional(2.F) : std::nullopt);
    const nn::Weight no_history = *spec.layout.find("inventor.no_history");
    detail::GradientLearner(std::move(spec), events, settings)
        .with_batch(std::vector<detail::Window>{{0, 0, 7, 1}, {1, 8, 7, 1}}, 1,
                    [&](const auto& context) { look(model, context.tape, context.batch, context.tape[no_history]); });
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

TEST_CASE("a recommender's guidance is the gradient of its fit, and draws samples up that gradient") {
  const auto total = [](const auto& column) { return double{column.data[0]} + column.data[1]; };
  Inventing().with(1, true, [&](const auto& model, auto& tape, const nn::Batch& batch, const auto& /*no_history*/) {
    const auto x = nn::detached(nn::reshaped(nn::gather(model.table(tape), {batch.items.data + 1, 6}), 2, 36));
    const auto gradient = model.towards_history(x, batch);
    const double rise = total(model.fit_to_history(nn::mix(1, x, 0.01F, gradient), batch)) -
                        total(model.fit_to_history(nn::mix(1, x, -0.01F, gradient), batch));
    CHECK(rise / 0.02 == doctest::Approx(*nn::sum_of_squares(gradient).data).epsilon(0.01));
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
  const TrainingEvents longer = with_invented_items(real, std::vector{2, 2, 0, 1}, 2);
  CHECK(longer.log->items == std::vector{2, 2, 0, 1, 2, 0, 1, 3, 0});
  CHECK(longer.target_counts() == real.target_counts());
  learner_for<SasRec>(longer, tiny())
      ->with_batch(detail::EpochPlan(longer, tiny(), 1).batch(0), 1, [](const auto& context) {
        const nn::Targets& targets = context.batch.every;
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
