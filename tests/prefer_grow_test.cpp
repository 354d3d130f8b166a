// PreferGrow's head: its kernels against the plain mathematics, and what a trained model does.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "support/fading.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

std::vector<float> as_floats(const std::vector<double>& values) { return {values.begin(), values.end()}; }

/// The head's loss for one target that is kept with the probability 0.4. The table is the identity, so the query is s.
FadingKernel::Loss closed_form(const std::vector<double>& shares, const std::vector<double>& scores, int clean, int x,
                               bool from_even_ratios = false, bool has_offset = false) {
  std::vector<float> query = as_floats(scores), gradient(5), identity(25);
  for (int i = 0; i < 25; i += 6) identity[i] = 1;
  const std::vector<float> pi = as_floats(shares);
  const float odds = 0.4F / 0.6F, one = 1;
  const detail::WeightPlace place{query.data(), gradient.data()};
  const std::int64_t step = 1;
  Host::Device device;
  detail::Tape tape(device, &place, nullptr);
  detail::Losses losses(device, &step);
  const detail::ScoreEntropy<decltype(tape)> entropy{.queries = tape[nn::Weight{0, 1, 5}],
                                                     .table = tape.constant({identity.data(), 5, 5}),
                                                     .shares = tape.constant({pi.data(), 5, 1}),
                                                     .targets = {{&clean, 1}, {&one, 1}},
                                                     .faded = {&x, 1},
                                                     .odds = tape.constant({&odds, 1, 1}),
                                                     .rates = tape.constant({&one, 1, 1}),
                                                     .has_offset = has_offset};
  losses.add("loss", 1, from_even_ratios ? entropy.from_even_ratios() : entropy);
  losses.finish_step();
  tape.backward();
  return {losses.sums().front().term.value, {gradient.begin(), gradient.end()}};
}

TEST_CASE("the closed form of the score entropy is the explicit sum") {
  const FadingExample example;
  CHECK(closed_form(example.shares, example.scores, 0, 2).value == doctest::Approx(example.loss_from_0));
  CHECK(closed_form(example.shares, example.scores, 2, 2).value == doctest::Approx(example.loss_from_2));
  check_within(1e-5, closed_form(example.shares, example.scores, 0, 2).gradient, example.gradient_from_0);

  for (const std::vector<double>& shares :
       {example.shares, {0, 0, 0, 0, 1}, {0.2, 0.2, 0.2, 0.2, 0.2}, {0.15, 0.15, 0.15, 0.15, 0.4}}) {
    const FadingKernel kernel(shares);
    for (int clean = 0; clean < 4; ++clean) {
      for (int x = 0; x < 5; ++x) {
        if (kernel.transition(0.4, x, clean) == 0) continue;
        const auto found = closed_form(shares, example.scores, clean, x);
        const auto expected = kernel.score_entropy(0.4, clean, x, example.scores);
        CHECK(found.value == doctest::Approx(expected.value));
        check_within(1e-5, found.gradient, expected.gradient);
      }
    }
  }
}

TEST_CASE("the offset adds ln(pi_y / pi_x) to each score") {
  const FadingExample example;
  for (int clean = 0; clean < 4; ++clean) {
    for (int x = 0; x < 5; ++x) {
      std::vector<double> shifted = example.scores;
      for (int y = 0; y < 5; ++y) shifted[y] += std::log(example.shares[y] / example.shares[x]);
      const auto found = closed_form(example.shares, example.scores, clean, x, false, true);
      const auto expected = FadingKernel(example.shares).score_entropy(0.4, clean, x, shifted);
      CHECK(found.value == doctest::Approx(expected.value));
      check_within(1e-5, found.gradient, expected.gradient);
    }
  }
}

TEST_CASE("a new model has the offset, and a run that goes on from one without it keeps to that") {
  const auto offset_of = [](const Trained& model) { return model.info().settings.own.at("ratio_offset"); };
  const Split monday = split(synthetic_shop({.users = 30, .items = 53}), AtTime{});
  CHECK(offset_of(fit<PreferGrowHybrid>(monday, tiny())) == 1);

  const TempDir folder;
  const Trained old =
      fit<PreferGrowHybrid>(monday, tiny({.own = {{"ratio_offset", 0}}}), {.checkpoint = folder / "run"});
  CHECK(offset_of(fit<PreferGrowHybrid>(monday, tiny(), {.checkpoint = folder / "run", .resume = true})) == 0);
  CHECK(offset_of(fit<PreferGrowHybrid>(split(*monday.log, NoSplit{}), tiny(), {.from = old})) == 0);
}

TEST_CASE("point-wise scores start from the ratios of a user who likes all items alike") {
  const std::vector<double> to_mask{0, 0, 0, 0, 1}, scores = FadingExample().scores;
  std::vector<double> shifted = scores;
  for (double& score : shifted) score += std::log(0.4 / 0.6 / 4);
  const auto found = closed_form(to_mask, scores, 1, 4, true);
  const auto expected = FadingKernel(to_mask).score_entropy(0.4, 1, 4, shifted);
  CHECK(found.value == doctest::Approx(expected.value));
  check_within(1e-5, found.gradient, expected.gradient);
}

TEST_CASE("targets fade on the published schedule, to states drawn from their column") {
  const detail::FadingTimes quarters{4, 0};
  const std::vector<double> kept{4.540e-5, 0.367879, 0.904837, 0.990050, 0.999000};
  for (int i = 0; i <= 4; ++i) CHECK(std::exp(-quarters.sigma(i)) / kept[i] == doctest::Approx(1).epsilon(1e-4));

  constexpr int rows = 20000, target = 3;
  const FadingExample example;
  const std::vector<float> shares = as_floats(example.shares);
  const std::vector<int> time_of(rows, 1), targets(rows, target);
  std::vector<float> odds(rows), rates(rows);
  const std::uint64_t key = 3;
  Host::Device device;
  detail::Tape tape(device, nullptr, &key);
  int* states = detail::choose_by(tape.constant({shares.data(), 5, 1}), tape.draws(), rows);
  for_each(
      device, rows, 1,
      detail::FadeTargets{
          quarters, {time_of.data(), rows}, {targets.data(), rows}, tape.draws(), states, odds.data(), rates.data()});
  std::vector<double> drawn(5);
  for (int r = 0; r < rows; ++r) drawn[states[r]] += 1.0 / rows;
  check_within(0.01, drawn, after_fading(FadingKernel(example.shares), kept[1], {0, 0, 0, 1, 0}));
  CHECK(odds[0] == doctest::Approx(1 / std::expm1(1)));
  CHECK(rates[0] == doctest::Approx(std::log(10000)));
}

/// The head's step back from state 2 of the worked example.
struct StepBackRig {
  Host::Device device;
  std::vector<float> shares = as_floats(FadingExample().shares), scores;
  int x = 2;

  detail::Growth growth(const std::vector<double>& probabilities, double kept) {
    scores.clear();
    for (const double p : probabilities) scores.push_back(static_cast<float>(std::log(p / probabilities[x])));
    return detail::growth_from(device, {scores.data(), 1, 5}, shares.data(), &x, -std::log(kept));
  }

  std::vector<double> drawn(const detail::Growth& step) {
    std::vector<int> states(20000);
    const std::uint64_t key = 4;
    detail::choose_columns(device, 1, 5, step, detail::Draws{&key}, 20000, states.data());
    std::vector<double> found(5);
    for (const int state : states) found[state] += 1.0 / 20000;
    return found;
  }
};

std::vector<int> best_first(const auto& scores) {
  std::vector<int> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) { return scores[a] > scores[b]; });
  return order;
}

TEST_CASE("the head steps back as the worked example does, and never to a state whose q is negative") {
  const FadingExample example;
  StepBackRig rig;
  const detail::Growth exact = rig.growth(example.blurred, 0.5);
  std::vector<double> q(5);
  for (int y = 0; y < 5; ++y) q[y] = exact.q(0, y);
  check_within(1e-5, divided(q, std::accumulate(q.begin(), q.end(), 0.0)), example.step_back);
  check_within(0.01, rig.drawn(exact), example.step_back);

  const std::vector<double> learned{1, 1, 1, 1, 0.01};
  REQUIRE(FadingKernel(example.shares).step_back(0.5, 2, learned)[4] < 0);
  CHECK(rig.drawn(rig.growth(learned, 0.5))[4] == 0);
}

TEST_CASE("the head ranks in the order of g, or on request of q") {
  const FadingKernel kernel(FadingExample().shares);
  const std::vector<double> ratios{0.9, 1.05, 1, 0.6, 1.3};
  const std::vector<int> by_g = best_first(kernel.grown(0.5, 2, ratios));
  const std::vector<int> by_q = best_first(kernel.step_back(0.5, 2, ratios));
  REQUIRE(by_g != by_q);
  REQUIRE(by_g != best_first(ratios));
  for (const bool wants_q : {false, true}) {
    StepBackRig rig;
    detail::ranking_scores(rig.device, rig.growth(ratios, 0.5), 5, wants_q);
    CHECK(best_first(rig.scores) == (wants_q ? by_q : by_g));
  }
}

TEST_CASE("a draw among many columns follows their weights") {
  std::vector<float> weights(300);
  weights[0] = weights[127] = weights[128] = 1;
  weights[299] = 2;
  std::vector<int> chosen(10000);
  const std::uint64_t key = 5;
  Host::Device device;
  detail::choose_columns(device, 1, 300, detail::ElementOf{{weights.data(), 1, 300}}, detail::Draws{&key}, 10000,
                         chosen.data());
  for (int c = 0; c < 300; ++c) {
    const auto count = static_cast<float>(std::count(chosen.begin(), chosen.end(), c));
    CHECK(std::abs(count - 2000 * weights[c]) <= 120 * weights[c]);
  }
}

template <class Fading>
std::vector<float> shares_of_four_items(const Settings& settings = {}) {
  detail::WeightLayout layout;
  const Fading fading(nn::Builder(layout, settings, 4, 1));
  Host::Device device;
  detail::Tape tape(device, nullptr, nullptr);
  return floats_of(fading.shares(tape));
}

TEST_CASE("hybrid fading runs from point-wise to pair-wise") {
  const auto hybrid = [](double lambda) { return shares_of_four_items<HybridFading>({.own = {{"lambda", lambda}}}); };
  CHECK(hybrid(0.5) == std::vector{0.125F, 0.125F, 0.125F, 0.125F, 0.5F});
  CHECK(hybrid(0) == shares_of_four_items<PointwiseFading>());
  std::vector<float> pairwise = shares_of_four_items<PairwiseFading>();
  pairwise.push_back(0);
  CHECK(hybrid(1) == pairwise);
}

TEST_CASE("adaptive fading learns its shares, unless they are frozen") {
  const auto stays_even = [](double frozen) {
    const Trained model = fit<PreferGrowAdaptive>(tiny_shop(), tiny({.own = {{"freeze_fading", frozen}}}));
    const std::vector<float> theta = floats_of(detail::file_of(model), "head.fading.of_items");
    return theta == std::vector<float>(theta.size());
  };
  CHECK(stays_even(1));
  CHECK_FALSE(stays_even(0));
}

TEST_CASE("guidance mixes the scores with those of a user who has no preferences") {
  const auto guided = [](double guidance) {
    Settings settings = tiny({.learning_rate = 0.02, .own = {{"guidance", guidance}}});
    settings.epochs = 1;
    return fit<PreferGrowHybrid>(tiny_shop(), settings);
  };
  const Trained nobody = guided(-1), plain = guided(0), strong = guided(3);
  const Vocabulary& items = plain.items();
  const auto log_ratio = [&](const Trained& model, int last_item) {
    const std::vector<float> scores = model.score({items[last_item]}, {items[1], items[2]});
    return scores[0] - scores[1];
  };
  CHECK(log_ratio(nobody, 5) == log_ratio(nobody, 6));
  CHECK(std::abs(log_ratio(plain, 5) - log_ratio(plain, 6)) > 1e-3);
  CHECK(log_ratio(strong, 5) == doctest::Approx(4 * log_ratio(plain, 5) - 3 * log_ratio(nobody, 5)));
}

TEST_CASE("the user without preferences learns from the dropped histories, and the encoder from the others") {
  const TrainingEvents events = training_events(tiny_shop());
  const auto learns = [&](double user_dropout, const std::string& name) {
    const auto learner = learner_for<PreferGrowHybrid>(events, tiny({.own = {{"user_dropout", user_dropout}}}));
    detail::TensorFile weights = learner->weights();
    detail::scramble(values_of(weights.tensors.at("head.of_user")), 1, 0.5F);
    learner->start_from(weights);
    const std::vector<float> gradient =
        floats_of(learner->gradients(std::vector<detail::Window>{{0, 0, 8, 8}}, 1), name);
    return gradient != std::vector<float>(gradient.size());
  };
  const std::string of_encoder = "encoder.1.feed_forward.up.weight";
  CHECK((learns(0, of_encoder) && !learns(0, "head.nobody")));
  CHECK((!learns(1, of_encoder) && learns(1, "head.nobody")));
}

TEST_CASE("a chain changes the scores, and ranking by q matters only after one") {
  const auto scores = [](double steps, double by_q) {
    const Trained model = fit<PreferGrowPairwise>(split(*tiny_shop().log, NoSplit{}),
                                                  tiny({.own = {{"reverse_steps", steps}, {"rank_by_q", by_q}}}));
    return model.recommend({model.items()[5]}, {.k = 53, .seen = Seen::keep});
  };
  CHECK(scores(0, 0) == scores(0, 1));
  CHECK(scores(3, 0) != scores(0, 0));
  CHECK(scores(3, 0) != scores(3, 1));
}

TEST_CASE("PreferGrow composes with another encoder") {
  CHECK_NOTHROW(check_variant<PreferGrowPairwise::with_encoder<Gru>>());
}

}  // namespace
}  // namespace cdib::test
