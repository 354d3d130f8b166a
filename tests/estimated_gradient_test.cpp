// The host's estimate of a softmax's gradient, against the exact kernel.
#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "cdib/backend/host.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

/// Row r has seen the items r to r + 2, and has no bias on the next one. The last item is no candidate.
struct SoftmaxProblem {
  struct Result {
    std::vector<float> losses, states, table;
    float seen_bias = 0;

    bool operator==(const Result&) const = default;
  };

  int rows, items, width;
  std::vector<float> states, table, biases, weights;
  std::vector<int> targets, numbers, threes, ones;
  float seen_bias = 1.5F;

  SoftmaxProblem(int row_count, int item_count, int cols)
      : rows(row_count),
        items(item_count),
        width(cols),
        states(rows * width),
        table(items * width),
        biases(items),
        weights(rows, 0.5F),
        numbers(items),
        threes(rows, 3),
        ones(rows, 1) {
    detail::scramble(states, 1, 1);
    detail::scramble(table, 2, 1.5F / std::sqrt(static_cast<float>(width)));
    detail::scramble(biases, 3, 1);
    std::fill_n(table.begin(), width, 0.F);
    biases.back() = detail::CrossEntropyOp::impossible;
    weights.front() = 0;
    std::iota(numbers.begin(), numbers.end(), 0);
    for (int r = 0; r < rows; ++r) targets.push_back(r % 2 == 0 ? r : detail::RandomRow(4, r).below(0, items - 1));
  }

  /// Without `samples` it is exact.
  Result solved(int samples, std::uint64_t key = 1, int threads = 1) const {
    Host::Device device({.threads = threads});
    Result result{std::vector<float>(rows), std::vector<float>(states.size()), std::vector<float>(table.size())};
    const detail::CrossEntropyOp op{{states.data(), rows, width},
                                    {table.data(), items, width},
                                    targets.data(),
                                    weights.data(),
                                    2,
                                    biases.data(),
                                    {numbers.data(), numbers.data(), threes.data()},
                                    &seen_bias,
                                    {numbers.data() + 3, numbers.data(), ones.data()}};
    detail::cross_entropy_or_estimate(device, op, {samples, {&key}}, result.losses.data(),
                                      {{result.states.data()}, result.table.data(), &result.seen_bias});
    return result;
  }
};

TEST_CASE("the estimated gradient is the exact one on average, at sizes that are no multiple of any tile") {
  for (const int width : {5, 37, 128}) {
    CAPTURE(width);
    const SoftmaxProblem problem(29, 131, width);
    const SoftmaxProblem::Result exact = problem.solved(0), one = problem.solved(16);
    for (int r = 0; r < problem.rows; ++r) CHECK(std::abs(one.losses[r] - exact.losses[r]) < 0.25);
    CHECK(one.seen_bias == doctest::Approx(exact.seen_bias).epsilon(0.02));
    CHECK(relative_gap(one.table, exact.table) > 0.04);

    constexpr int trials = 100;
    std::vector<float> states(exact.states.size()), table(exact.table.size());
    for (int trial = 0; trial < trials; ++trial) {
      const SoftmaxProblem::Result estimate = problem.solved(16, trial);
      for (std::size_t i = 0; i < states.size(); ++i) states[i] += estimate.states[i] / trials;
      for (std::size_t i = 0; i < table.size(); ++i) table[i] += estimate.table[i] / trials;
    }
    CHECK(relative_gap(states, exact.states) < 0.03);
    CHECK(relative_gap(table, exact.table) < 0.03);
    CHECK(std::all_of(table.end() - width, table.end(), [](float x) { return x == 0; }));
  }
}

TEST_CASE("the rounded scores of parallel vectors don't overflow") {
  for (const int width : {16, 127, 1024}) {
    SoftmaxProblem problem(2, 70, width);
    std::fill_n(problem.states.begin(), width, 1.F);
    std::fill_n(problem.states.begin() + width, width, -1.F);
    std::fill_n(problem.table.begin() + 9 * width, width, 20 / static_cast<float>(width));
    const std::vector<float> exact = problem.solved(0).losses, estimated = problem.solved(4).losses;
    CHECK(exact[0] > 15);
    CHECK(relative_gap(estimated, exact) < 0.2);
  }
}

TEST_CASE("the estimate doesn't depend on the threads, and a state that isn't finite shows in its loss") {
  SoftmaxProblem problem(101, 700, 24);
  CHECK(problem.solved(16, 1, 3) == problem.solved(16));
  problem.states[5 * 24] = INFINITY;
  const std::vector<float> losses = problem.solved(16).losses;
  CHECK((std::isfinite(losses[4]) && !std::isfinite(losses[5])));
}

TEST_CASE("training with estimated gradients is as good as with exact ones") {
  if (sanitized) return;
  const Split data = split(synthetic_shop({.users = 900, .items = 200, .mean_events = 14}), PerUserRatio{});
  const auto loss_with = [&](int samples) {
    const Settings settings{
        .epochs = 6, .threads = 1, .batch = 200, .gradient_samples = samples, .trend_weight = 0, .width = 16};
    const std::vector<EpochResult> epochs = fit<SasRec>(data, settings).report().epochs;
    return epochs.front().losses.front().value - epochs.back().losses.front().value;
  };
  const double exact = loss_with(0), estimated = loss_with(16);
  CHECK((exact > 0.3 && estimated != exact && std::abs(estimated - exact) < 0.1 * exact));
}

}  // namespace
}  // namespace cdib::test
