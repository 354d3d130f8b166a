#pragma once

#include <algorithm>

#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/lanes.hpp"
#include "cdib/core/compiled.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// Row r of input + drop(branch). It is written to `scratch` only if there is a branch.
CDIB_INLINE const float* residual_row(const NormOp& op, int r, float* scratch) {
  const float* input = op.input.row(r);
  if (op.branch == nullptr) return input;
  const float* branch = op.branch + op.input.index(r, 0);
  const int width = op.input.cols;
  with_dropout(op.branch_dropout, r, [=](auto keep) {
    CDIB_SIMD
    for (int c = 0; c < width; ++c) scratch[c] = input[c] + branch[c] * keep(c);
  });
  return scratch;
}

[[gnu::noinline]] CDIB_ENGINE void norm(Device& device, const NormOp& op, Matrix out, float* moments) {
  as_team(device.team_for(out.size()), [&](Member member) {
    const int width = out.cols;
    const float share = 1 / static_cast<float>(width);
    const float* gain = op.gain;
    const float* bias = op.bias;
    const Range mine = member.share(out.rows);
    for (int r = mine.begin; r < mine.end; ++r) {
      float* y = out.row(r);
      const float* x = residual_row(op, r, y);
      const float mean = share * sum_over(width, [=](int c) { return x[c]; });
      const float variance = share * sum_over(width, [=](int c) { return (x[c] - mean) * (x[c] - mean); });
      const float scale = NormOp::scale_for(variance);
      with_dropout(op.out_dropout, r, [=](auto keep) {
        CDIB_SIMD
        for (int c = 0; c < width; ++c) y[c] = ((x[c] - mean) * scale * gain[c] + bias[c]) * keep(c);
      });
      if (moments != nullptr) {
        moments[2 * r] = mean;
        moments[2 * r + 1] = scale;
      }
    }
  });
}

[[gnu::noinline]] CDIB_ENGINE void norm_backward(Device& device, const NormOp& op, const float* moments,
                                                 ConstMatrix out_gradient, const NormGradients& to) {
  const int team = device.team_for(out_gradient.size());
  const TeamScratch gain_sums(device, team, out_gradient.cols);
  const TeamScratch bias_sums(device, team, out_gradient.cols);
  const TeamScratch standardised(device, team, out_gradient.cols);
  const TeamScratch gradients(device, team, out_gradient.cols);

  as_team(team, [&](Member member) {
    const int width = out_gradient.cols;
    const float share = 1 / static_cast<float>(width);
    const float* gain = op.gain;
    float* gain_sum = gain_sums.of(member);
    float* bias_sum = bias_sums.of(member);
    float* z = standardised.of(member);
    float* g = gradients.of(member);
    std::fill_n(gain_sum, width, 0.F);
    std::fill_n(bias_sum, width, 0.F);

    const Range mine = member.share(out_gradient.rows);
    for (int r = mine.begin; r < mine.end; ++r) {
      const float mean = moments[2 * r];
      const float scale = moments[2 * r + 1];
      const float* x = residual_row(op, r, z);
      const float* dy = out_gradient.row(r);
      with_dropout(op.out_dropout, r, [=](auto keep) {
        CDIB_SIMD
        for (int c = 0; c < width; ++c) {
          const float kept = dy[c] * keep(c);
          z[c] = (x[c] - mean) * scale;
          gain_sum[c] += kept * z[c];
          bias_sum[c] += kept;
          g[c] = kept * gain[c];
        }
      });
      const float along_ones = share * sum_over(width, [=](int c) { return g[c]; });
      const float along_z = share * sum_over(width, [=](int c) { return g[c] * z[c]; });

      const auto hand_on = [=, start = out_gradient.index(r, 0)](Gradient gradient, const Dropout& dropout) {
        if (gradient.data == nullptr) return;
        with_dropout(dropout, r, [=](auto keep) {
          CDIB_SIMD
          for (int c = 0; c < width; ++c)
            gradient.put(start + c, scale * (g[c] - along_ones - z[c] * along_z) * keep(c));
        });
      };
      hand_on(to.input, {});
      hand_on(to.branch, op.branch_dropout);
    }
  });
  gain_sums.sum_into({to.gain, true}, out_gradient.cols);
  bias_sums.sum_into({to.bias, true}, out_gradient.cols);
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
