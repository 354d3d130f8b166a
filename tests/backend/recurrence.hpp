#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "backend/fixture.hpp"
#include "cdib/backend/gru_cell.hpp"

namespace cdib::detail::testing {

/// The states of one window, in doubles, from the textbook's loop.
template <class Inputs, class Recurrent>
std::vector<double> plain_gru(const Inputs& inputs, const Recurrent& recurrent, int length, int width) {
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  std::vector<double> states(width);  // after a first row of zeros
  for (int t = 0; t < length; ++t) {
    for (int c = 0; c < width; ++c) {
      double recalled[3] = {};
      for (int k = 0; k < 3 * width; ++k)
        recalled[k / width] += states[t * width + k % width] * recurrent(k % width, k / width * width + c);
      const double reset = sigmoid(inputs(t, c) + recalled[0]), update = sigmoid(inputs(t, width + c) + recalled[1]);
      const double candidate = std::tanh(inputs(t, 2 * width + c) + reset * recalled[2]);
      states.push_back((1 - update) * candidate + update * states[t * width + c]);
    }
  }
  return {states.begin() + width, states.end()};
}

/// Gradients are checked by central differences, for a few inputs of each window.
template <class Device>
void check_gru(Device& device, const std::vector<int>& lengths, int width) {
  INFO(lengths.size(), " windows, width ", width);
  Fixture make(device);
  std::vector<int> starts{0};
  for (const int length : lengths) starts.push_back(starts.back() + length);
  const int rows = starts.back();
  const auto offsets = make.mirror(starts);
  const Windows windows{static_cast<int>(lengths.size()),
                        *std::max_element(lengths.begin(), lengths.end()),
                        offsets.data(),
                        {},
                        {nullptr, rows}};
  const float bound = 2 / std::sqrt(static_cast<float>(width));
  const auto inputs = make.floats(rows, 3 * width), recurrent = make.floats(width, 3 * width, -bound, bound);
  const auto out_gradient = make.floats(rows, width);
  auto states = make.outcome(rows, width), before = make.outcome(rows, width);
  const auto recalled = make.outcome(rows, 3 * width), to_inputs = make.outcome(rows, 3 * width),
             to_recalled = make.outcome(rows, 3 * width);
  const GruOp op{inputs.view(), recurrent.view(), windows, before.view(), recalled.view()};
  gru(device, op, states.view());
  gru_backward(device, op, out_gradient.view(), to_inputs.view(), to_recalled.view());

  const std::vector<float> found = to_inputs.read();
  std::vector<float> derivatives;
  std::vector<double> expected_slopes;
  for (int w = 0; w < windows.count; ++w) {
    const auto run = [&](int row, int col, double nudge) {
      const auto nudged = [&](int t, int c) { return inputs(starts[w] + t, c) + (t == row && c == col ? nudge : 0); };
      return plain_gru(nudged, recurrent, lengths[w], width);
    };
    const std::vector<double> plain = run(0, 0, 0);
    for (int i = 0; i < lengths[w] * width; ++i) {
      states.should(starts[w] + i / width, i % width) = plain[i];
      before.should(starts[w] + i / width, i % width) = i < width ? 0 : plain[i - width];
    }
    for (int part = 0; part < 3; ++part) {
      const int row = make.below(lengths[w]), col = part * width + make.below(width);
      const std::vector<double> up = run(row, col, 1e-5), down = run(row, col, -1e-5);
      double& slope = expected_slopes.emplace_back();
      for (int i = 0; i < lengths[w] * width; ++i)
        slope += out_gradient(starts[w] + i / width, i % width) * (up[i] - down[i]) / 2e-5;
      derivatives.push_back(found[(starts[w] + row) * 3 * width + col]);
    }
  }
  states.check("states");
  const std::vector<float> values = states.read();
  CHECK(std::all_of(values.begin(), values.end(), [](float g) { return std::abs(g) < 1; }));
  before.check("states before");
  check_close("input gradient", derivatives, expected_slopes);
}

}  // namespace cdib::detail::testing
