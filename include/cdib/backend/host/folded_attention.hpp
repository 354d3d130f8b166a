#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/matmul.hpp"
#include "cdib/core/compiled.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// Turns one query's logits over some rows into weights. `bias` is that of distance 0, or null.
inline void weigh_rows(const float* query, ConstMatrix rows, float scale, const float* bias, float* weights) {
  for (int r = 0; r < rows.rows; ++r) {
    const float* row = rows.row(r);
    weights[r] = scale * sum_over(rows.cols, [=](int c) { return query[c] * row[c]; }) +
                 (bias != nullptr ? bias[rows.rows - 1 - r] : 0);
  }
  const float top = *std::max_element(weights, weights + rows.rows);
  const int padded = round_up(rows.rows, lanes);
  std::fill(weights + rows.rows, weights + padded, top);
  CDIB_SIMD
  for (int r = 0; r < padded; ++r) weights[r] = math::exp_negative(weights[r] - top);
  const float share = 1 / sum_over(rows.rows, [=](int r) { return weights[r]; });
  CDIB_SIMD
  for (int r = 0; r < padded; ++r) weights[r] *= share;
}

/// For each head,  q . (x K + k) = (K q) . x + a constant,  and  sum of w (x V + v) = (sum of w x) V + v.
/// So one query costs two projections, however long its window is.
[[gnu::noinline]] CDIB_ENGINE void folded_attention(Device& device, const AttentionOp& op, ConstMatrix weight,
                                                    const float* bias, Matrix out) {
  const ConstMatrix x = op.keys_values;
  const int width = x.cols, head_width = width / op.heads, longest = round_up(op.windows.longest, lanes);
  const float scale = 1 / std::sqrt(static_cast<float>(head_width));
  const int team = device.team_for(op.windows.count > 1 ? x.size() : 0);
  // For each window and head, first the query among the inputs, and then their weighted sum.
  const Matrix folded{device.take<float>(out.size() * op.heads), out.rows, op.heads * width};
  const TeamScratch weights(device, team, op.heads * longest);
  const TeamScratch packed(device, team, packed_size(std::max(width, longest), width));

  as_team(team, [&](Member member) {
    const Range mine = share_of(op.windows, member);
    for (int head = 0; head < op.heads; ++head) {
      const Strided keys = strided(weight).from(0, head * head_width).transposed();
      multiply(strided(op.queries).from(mine.begin, head * head_width), mine.size(),
               pack(keys, head_width, width, packed.of(member)),
               into(folded.row(mine.begin) + head * width, folded.cols));
    }
    for (int w = mine.begin; w < mine.end; ++w) {
      const ConstMatrix rows{x.row(op.windows.offsets[w]), op.windows.last[w] - op.windows.offsets[w] + 1, width};
      for (int head = 0; head < op.heads; ++head) {
        weigh_rows(folded.row(w) + head * width, rows, scale,
                   op.distance_bias != nullptr ? op.distance_bias + head * op.distances() + op.lookahead() : nullptr,
                   weights.of(member) + head * longest);
      }
      multiply({weights.of(member), longest}, op.heads,
               pack_if_needed(strided(rows), rows.rows, width, packed.of(member)), into(folded.row(w), width));
    }
    for (int head = 0; head < op.heads; ++head) {
      const int column = head * head_width;
      multiply(strided(folded).from(mine.begin, head * width), mine.size(),
               pack_if_needed(strided(weight).from(0, width + column), width, head_width, packed.of(member)),
               {out.row(mine.begin) + column, width, bias + width + column, 0});
    }
  });
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
