// PreferGrow's mathematics in double precision, for each fading and at rank 2.
#include <doctest/doctest.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "support/fading.hpp"
#include "support/files.hpp"

namespace cdib::test {
namespace {

using Chances = std::vector<double>;

/// Point-wise, pair-wise, hybrid, adaptive, and two clusters.
std::vector<FadingKernel> five_kernels() {
  return {FadingKernel({0, 0, 0, 0, 1}), FadingKernel(Chances(5, 0.2)), FadingKernel({0.15, 0.15, 0.15, 0.15, 0.4}),
          FadingKernel(FadingExample().shares), FadingKernel({0.3, 0.5, 0.7, 0.1, 0.4}, {0, 1, 0, 1, 1})};
}

Chances only_state(int state) {
  Chances p(5);
  p[state] = 1;
  return p;
}

double total_of(const Chances& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

/// Calls `check(kernel, clean, x)` wherever `clean` can fade to x.
template <class Check>
void for_each_fade(const Check& check) {
  for (const FadingKernel& kernel : five_kernels()) {
    for (int clean = 0; clean < 5; ++clean) {
      for (int x = 0; x < 5; ++x) {
        if (kernel.transition(0.4, x, clean) > 0) check(kernel, clean, x);
      }
    }
  }
}

TEST_CASE("fading is a Markov chain with a closed inverse, and its draws follow its columns") {
  for (const FadingKernel& kernel : five_kernels()) {
    for (int from = 0; from < 5; ++from) {
      const Chances start = only_state(from), column = after_fading(kernel, 0.4, start);
      const Chances redrawn = after_fading(kernel, 0, start);
      CHECK(total_of(column) == doctest::Approx(1));
      check_within(1e-12, after_fading(kernel, 0, redrawn), redrawn);
      check_within(1e-12, after_fading(kernel, 0.7, redrawn), redrawn);
      check_within(1e-12, after_fading(kernel, 0.7, column), after_fading(kernel, 0.28, start));
      check_within(1e-12, after_fading(kernel, 1 / 0.4, column), start);

      Chances drawn(5);
      for (int i = 0; i < 1000; ++i) drawn[kernel.faded(0.4, from, (i + 0.5) / 1000)] += 1e-3;
      check_within(1.1e-3, drawn, column);
    }
  }
}

TEST_CASE("one cluster is rank 1, and no state leaves its cluster") {
  const FadingExample example;
  CHECK(after_fading(FadingKernel(example.shares, {7, 7, 7, 7, 7}), 0.4, example.clean) ==
        after_fading(FadingKernel(example.shares), 0.4, example.clean));
  check_within(1e-12, after_fading(five_kernels().back(), 0, only_state(0)), {0.3, 0, 0.7, 0, 0});
}

TEST_CASE("the score entropy is never negative, is zero at the true ratios, and has the gradient that it gives") {
  const Chances scores = FadingExample().scores;
  for_each_fade([&](const FadingKernel& kernel, int clean, int x) {
    const FadingKernel::Loss loss = kernel.score_entropy(0.4, clean, x, scores);
    CHECK(loss.value >= 0);
    Chances derivatives(5), best(5);
    for (int y = 0; y < 5; ++y) {
      const auto moved = [&](double distance) {
        Chances others = scores;
        others[y] += distance;
        return kernel.score_entropy(0.4, clean, x, others).value;
      };
      derivatives[y] = (moved(1e-5) - moved(-1e-5)) / 2e-5;
      best[y] = std::log(kernel.transition(0.4, y, clean) / kernel.transition(0.4, x, clean));
    }
    check_within(1e-8, loss.gradient, derivatives);
    const FadingKernel::Loss least = kernel.score_entropy(0.4, clean, x, best);
    CHECK(std::abs(least.value) < 1e-12);
    check_within(1e-12, least.gradient, Chances(5));
  });
}

TEST_CASE("a pair's gradient is a multiple of that of a binary cross-entropy with a soft label") {
  const FadingExample example;
  const FadingKernel kernel(example.shares);
  const Chances gradient = kernel.score_entropy(0.4, 0, 2, example.scores).gradient;
  for (const int y : {0, 1, 3, 4}) {
    const double ratio = kernel.transition(0.4, y, 0) / kernel.transition(0.4, 2, 0);
    const double odds = std::exp(example.scores[y]);
    const double binary = odds / (1 + odds) - ratio / (1 + ratio);
    CHECK(gradient[y] / example.shares[2] == doctest::Approx((1 + odds) * (1 + ratio) * binary));
  }
}

TEST_CASE("a step back sums to 1 for any ratios, and is Bayes' rule for exact ones") {
  const Chances clean = FadingExample().clean;
  for_each_fade([&](const FadingKernel& kernel, int /*clean*/, int x) {
    Chances any{3, 0.01, 7, 0.5, 2};
    any[x] = 1;
    CHECK(total_of(kernel.step_back(0.3, x, any)) == doctest::Approx(1));
    check_within(1e-12, kernel.step_back(1, x, any), only_state(x));

    const Chances before = after_fading(kernel, 0.8, clean), now = after_fading(kernel, 0.4, clean);
    Chances bayes(5);
    for (int y = 0; y < 5; ++y) bayes[y] = kernel.transition(0.5, x, y) * before[y] / now[x];
    check_within(1e-12, kernel.step_back(0.5, x, divided(now, now[x])), bayes);
  });
}

TEST_CASE("exact ratios grow back to the clean distribution, from any state and time") {
  const Chances clean = FadingExample().clean;
  std::vector<FadingKernel> of_rank_1 = five_kernels();
  of_rank_1.pop_back();
  for (const FadingKernel& kernel : of_rank_1) {
    for (const double kept : {0.999, 0.4, 1e-4}) {
      const Chances now = after_fading(kernel, kept, clean);
      for (int x = 0; x < 5; ++x) {
        const Chances grown = kernel.grown(kept, x, divided(now, now[x]));
        check_within(1e-9, divided(grown, total_of(grown)), clean);
      }
    }
  }
}

TEST_CASE("the kernel gives the worked example's values") {
  const FadingExample example;
  const FadingKernel kernel(example.shares);
  check_within(1e-12, after_fading(kernel, 0.4, example.clean), example.blurred);
  check_within(1e-6, kernel.step_back(0.5, 2, divided(example.blurred, example.blurred[2])), example.step_back);
  const FadingKernel::Loss loss = kernel.score_entropy(0.4, 0, 2, example.scores);
  CHECK(loss.value == doctest::Approx(example.loss_from_0));
  check_within(1e-6, loss.gradient, example.gradient_from_0);
  CHECK(kernel.score_entropy(0.4, 2, 2, example.scores).value == doctest::Approx(example.loss_from_2));
}

TEST_CASE("a kernel refuses what makes no sense, and says why") {
  const auto refusal = [](const auto& action) { return error_of<InputError>(action); };
  CHECK(refusal([] { FadingKernel({0.5, 0.5, 0.5}, {0, 0, 1}); }) == "the shares of cluster 1 sum to 0.5, not 1");
  CHECK(refusal([] { FadingKernel({1.5, -0.5}); }) == "the share of state 1 is -0.5");
  CHECK(refusal([] { FadingKernel({0.5, 0.5}, {0}); }) == "got 1 clusters for 2 states");
  const FadingKernel pointwise = five_kernels().front();
  CHECK(refusal([&] { pointwise.transition(0.5, 5, 0); }) == "there is no state 5 among 5");
  CHECK(refusal([&] { pointwise.score_entropy(0.5, 0, 1, Chances(5)); }) == "state 0 can't fade to 1");
}

}  // namespace
}  // namespace cdib::test
