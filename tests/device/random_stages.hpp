#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "backend/fixture.hpp"
#include "cdib/backend/cuda.hpp"
#include "cdib/nn/ops/reductions.hpp"
#include "cdib/nn/ops/rows.hpp"

namespace cdib::detail::testing {

/// The memory after stages that read and write a few matrices at random, also from their second row on.
inline std::vector<float> after_random_stages(cuda::Device& device, int seed, bool in_chains) {
  constexpr int rows = 37, width = 5, matrices = 6, size = (rows + 1) * width;
  Fixture make(device);
  const auto memory = make.floats(matrices, size);
  const auto order = make.mirror(make.permutation(rows));
  const auto moments = make.floats(rows, 2);
  std::mt19937 random(seed);
  std::vector<int> slots{0, 1, 2, 3, 4, 5};
  device.fusing([&] {
    for (int i = 0; i < 24; ++i) {
      std::shuffle(slots.begin(), slots.end(), random);
      const auto matrix = [&](int slot) {
        return Matrix{memory.view().row(slots[slot]) + (random() % 4 == 0 ? width : 0), rows, width};
      };
      const Matrix x = matrix(0), y = matrix(1), z = matrix(2), out = matrix(3);
      const Gradient to{out.data, random() % 2 == 0};
      const LinearOp layer{x, {y.data, width, width}, {z.data, 1, width}, false, {}};
      const NormOp normed{x, y.data, z.data, z.row(1), {}, {}};
      switch (random() % 8) {
        case 0: copy_rows(device, x, to); break;
        case 1: put_elements(device, rows, width, Gathered{x, order.list()}, to); break;
        case 2: sum_rows(device, rows, width, ElementOf{x}, PutRow{to}); break;
        case 3: sum_columns(device, x, to); break;
        case 4: linear(device, layer, out, nullptr); break;
        case 5: linear_backward(device, layer, nullptr, matrix(4), {{}, to, matrix(5).data}); break;
        case 6: norm(device, normed, out, moments.data()); break;
        default: norm_backward(device, normed, moments.data(), matrix(4), {to, {}, matrix(5).data, matrix(5).row(2)});
      }
      if (!in_chains) device.stream();
    }
  });
  return memory.read();
}

}  // namespace cdib::detail::testing
