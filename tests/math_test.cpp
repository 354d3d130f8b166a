#include "cdib/core/math.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "cdib/core/random.hpp"

namespace cdib::test {
namespace {

namespace math = detail::math;

/// The largest error between two bounds, relative to the exact value or to `floor`.
template <class Ours, class Exact>
double worst_error(double from, double to, double floor, const Ours& ours, const Exact& exact) {
  double worst = 0;
  for (int i = 0; i <= 20000; ++i) {
    const auto x = static_cast<float>(std::lerp(from, to, i / 20000.0));
    const double error = std::abs(ours(x) - exact(double{x})) / std::max(std::abs(exact(double{x})), floor);
    worst = error <= worst ? worst : std::isnan(error) ? INFINITY : error;
  }
  return worst;
}

TEST_CASE("the branch-free functions agree with the standard library's") {
  const auto below = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const auto density = [](double x) { return std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi); };
  CHECK(worst_error(
            -87, 0, 0, [](float x) { return math::exp_negative(x); }, [](double x) { return std::exp(x); }) < 4e-7);
  CHECK(worst_error(
            1e-20, 9, 1e-3, [](float x) { return math::log(x); }, [](double x) { return std::log(x); }) < 4e-7);
  CHECK(worst_error(
            0, 40, 1e-9, [](float x) { return math::sqrt(x); }, [](double x) { return std::sqrt(x); }) < 4e-7);
  CHECK(worst_error(
            -1.57, 1.57, 1e-9, [](float x) { return math::sin(x); }, [](double x) { return std::sin(x); }) < 4e-7);
  CHECK(worst_error(
            -60, 60, 0, [](float x) { return math::sigmoid(x); }, [](double x) { return 1 / (1 + std::exp(-x)); }) <
        5e-7);
  CHECK(worst_error(
            -60, 60, 0, [](float x) { return math::softplus(x); }, [](double x) { return std::log1p(std::exp(x)); }) <
        1e-5);
  CHECK(worst_error(
            -20, 20, 1, [](float x) { return math::gelu(x).value; }, [&](double x) { return x * below(x); }) < 5e-7);
  CHECK(worst_error(
            -20, 20, 1, [](float x) { return math::gelu(x).derivative; },
            [&](double x) { return below(x) + x * density(x); }) < 5e-7);
  CHECK(math::exp_negative(-88) == 0);
  CHECK(math::exp_negative(-1e30F) == 0);
  CHECK(math::exp_negative(0) == 1);
}

TEST_CASE("normal draws have the right moments and tails") {
  constexpr int rows = 4000, cols = 64;
  double first = 0, second = 0, fourth = 0, beyond_two = 0;
  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < cols; ++c) {
      const double x = detail::RandomRow(7, r).normal(c);
      first += x / (rows * cols);
      second += x * x / (rows * cols);
      fourth += x * x * x * x / (rows * cols);
      beyond_two += std::abs(x) > 2 ? 1.0 / (rows * cols) : 0;
    }
  }
  CHECK(std::abs(first) < 0.007);
  CHECK(std::abs(second - 1) < 0.01);
  CHECK(std::abs(fourth - 3) < 0.07);
  CHECK(std::abs(beyond_two - 0.0455) < 0.0015);
}

TEST_CASE("dropout keeps the mean, and is independent across columns, rows, sites and steps") {
  const std::uint64_t key = detail::subkey(1, 1), next_key = detail::subkey(1, 2);
  const auto dropout = [](const std::uint64_t& step, std::uint32_t site) {
    return detail::Dropout::at_rate(0.3F, {&step, site});
  };
  constexpr int rows = 4000, cols = 64;
  double mean = 0;
  double products[4] = {};
  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < cols; ++c) {
      const double x = dropout(key, 0).row(r)(c) / (rows * cols);
      mean += x;
      products[0] += x * dropout(key, 0).row(r)(c + 1);
      products[1] += x * dropout(key, 0).row(r + 1)(c);
      products[2] += x * dropout(key, 1).row(r)(c);
      products[3] += x * dropout(next_key, 0).row(r)(c);
    }
  }
  CHECK(std::abs(mean - 1) < 0.005);
  for (const double product : products) CHECK(std::abs(product - 1) < 0.01);
}

}  // namespace
}  // namespace cdib::test
