#pragma once

#include <algorithm>
#include <cstdint>

#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/matmul.hpp"
#include "cdib/core/compiled.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

inline void activate_row(const Dropout& dropout, int row, int width, float* values, float* derivatives) {
  with_dropout(dropout, row, [=](auto keep) {
    if (derivatives == nullptr) {
      CDIB_SIMD
      for (int c = 0; c < width; ++c) values[c] = math::gelu(values[c]).value * keep(c);
      return;
    }
    CDIB_SIMD
    for (int c = 0; c < width; ++c) {
      const float factor = keep(c);
      const float x = values[c];
      values[c] = math::gelu(x).value * factor;
      derivatives[c] = math::gelu(x).derivative * factor;
    }
  });
}

[[gnu::noinline]] CDIB_ENGINE void linear(Device& device, const LinearOp& op, Matrix out, float* derivatives) {
  const int depth = op.input.cols;
  const int team = device.team_for(op.input.size() + out.size());
  const TeamScratch packed(device, team, packed_size(depth, out.cols));
  const Output result{out.data, out.cols, op.addend.data, op.addend.rows == 1 ? 0 : out.cols};

  as_team(team, [&](Member member) {
    const Range mine = member.share(out.rows);
    const auto prepare = mine.size() > 2 * tile_rows ? pack : pack_if_needed;
    const Panels weight = prepare(strided(op.weight), depth, out.cols, packed.of(member));
    // The activation follows each block while that is still in the nearest cache.
    constexpr int block = 2 * tile_rows;
    for (int first = mine.begin; first < mine.end; first += block) {
      const int end = std::min(first + block, mine.end);
      multiply(strided(op.input).from(first, 0), end - first, weight, result.from(first, 0));
      for (int r = first; op.gelu && r < end; ++r) {
        activate_row(op.dropout, r, out.cols, out.row(r),
                     derivatives != nullptr ? derivatives + out.index(r, 0) : nullptr);
      }
    }
  });
}

/// Takes some rows of the gradient back through the activation, and hands them on to the addend.
inline void deactivate_rows(Matrix gradient, Range rows, const float* derivatives, Gradient addend,
                            float* column_sums) {
  const int width = gradient.cols;
  for (int r = rows.begin; r < rows.end; ++r) {
    float* row = gradient.row(r);
    const std::ptrdiff_t start = gradient.index(r, 0);
    if (derivatives != nullptr) {
      CDIB_SIMD
      for (int c = 0; c < width; ++c) row[c] *= derivatives[start + c];
    }
    if (column_sums != nullptr) {
      CDIB_SIMD
      for (int c = 0; c < width; ++c) column_sums[c] += row[c];
    } else if (addend.data != nullptr) {
      CDIB_SIMD
      for (int c = 0; c < width; ++c) addend.put(start + c, row[c]);
    }
  }
}

[[gnu::noinline]] CDIB_ENGINE void linear_backward(Device& device, const LinearOp& op, const float* derivatives,
                                                   Matrix out_gradient, const LinearGradients& to) {
  constexpr int block = 16 * tile_rows;
  const int inputs = op.input.cols;
  const int outputs = out_gradient.cols;
  const bool sums_bias = op.addend.rows < op.input.rows && to.addend.data != nullptr;
  const int team = device.team_for(op.input.size() + out_gradient.size());
  const TeamScratch packed_weight(device, team, packed_size(outputs, inputs));
  const TeamScratch packed_block(device, team, packed_size(block, outputs));
  const TeamScratch weight_sums(device, team, op.weight.size());
  const TeamScratch bias_sums(device, team, outputs);

  as_team(team, [&](Member member) {
    const Range mine = member.share(out_gradient.rows);
    const Panels weight = pack(strided(op.weight).transposed(), outputs, inputs, packed_weight.of(member));
    std::fill_n(bias_sums.of(member), outputs, 0.F);
    if (mine.size() == 0) std::fill_n(weight_sums.of(member), op.weight.size(), 0.F);

    for (int first = mine.begin; first < mine.end; first += block) {
      const Range rows{first, std::min(first + block, mine.end)};
      // A tile at a time, so that its matmul hides the wait for what comes next.
      for (int r = first; r < rows.end; r += tile_rows) {
        const Range tile{r, std::min(r + tile_rows, rows.end)};
        deactivate_rows(out_gradient, tile, op.gelu ? derivatives : nullptr, to.addend,
                        sums_bias ? bias_sums.of(member) : nullptr);
        prefetch(op.input.data, op.input.index(r, 0), tile_rows * inputs);
        if (op.gelu) prefetch(derivatives, out_gradient.index(tile.end, 0), tile_rows * outputs);
        if (to.input.data == nullptr) continue;
        multiply(strided(out_gradient).from(r, 0), tile.size(), weight,
                 into(to.input.data, inputs, to.input.adds).from(r, 0));
      }
      const Strided gradient = strided(out_gradient).from(first, 0);
      multiply(strided(op.input).from(first, 0).transposed(), inputs,
               pack(gradient, rows.size(), outputs, packed_block.of(member)),
               into(weight_sums.of(member), outputs, first != mine.begin));
    }
  });
  as_team(device.team_for(team * op.weight.size() / 4), [&](Member member) {
    weight_sums.sum_into({to.weight, true}, inputs * outputs, member);
    if (sums_bias) bias_sums.sum_into(to.addend, outputs, member);
  });
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
