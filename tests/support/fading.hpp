#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <cstddef>
#include <vector>

#include "cdib/methods/prefergrow/fading_kernel.hpp"

namespace cdib::test {

/// A worked example. A target is kept with the probability 0.4 and has faded to state 2; a step back keeps half.
struct FadingExample {
  std::vector<double> shares{0.1, 0.2, 0.3, 0.15, 0.25};
  std::vector<double> clean{0.5, 0.2, 0.1, 0.1, 0.1};
  std::vector<double> blurred{0.26, 0.2, 0.22, 0.13, 0.19};
  std::vector<double> step_back{0.286364, 0.136364, 0.413636, 0.075, 0.088636};
  std::vector<double> scores{0.5, -0.5, 0, 0.25, -1};
  double loss_from_0 = 0.223342, loss_from_2 = 0.676509;
  std::vector<double> gradient_from_0{-0.272050, -0.018041, 0, 0.235208, -0.139636};
};

/// P(a) p, by the whole matrix.
inline std::vector<double> after_fading(const FadingKernel& kernel, double a, const std::vector<double>& p) {
  std::vector<double> result(p.size());
  for (int to = 0; to < kernel.states(); ++to) {
    for (int from = 0; from < kernel.states(); ++from) result[to] += kernel.transition(a, to, from) * p[from];
  }
  return result;
}

inline std::vector<double> divided(std::vector<double> values, double divisor) {
  for (double& value : values) value /= divisor;
  return values;
}

template <class Number>
void check_within(double limit, const std::vector<Number>& found, const std::vector<double>& expected) {
  REQUIRE(found.size() == expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    INFO("entry ", i, " is ", found[i], " instead of ", expected[i]);
    CHECK(std::abs(found[i] - expected[i]) <= limit);
  }
}

}  // namespace cdib::test
