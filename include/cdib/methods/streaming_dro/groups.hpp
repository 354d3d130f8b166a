#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

inline constexpr int user_groups = 3;  // niche, diverse and blockbuster

/// Row g is the weight of each target of group g, times its loss if there are losses.
struct GroupTerm {
  const float* groups;
  nn::RowWeights weights;
  float batch_share;
  const float* losses;

  CDIB_SHARED float operator()(int group, int r) const {
    return static_cast<int>(groups[r]) == group ? batch_share * weights[r] * (losses != nullptr ? losses[r] : 1) : 0;
  }
};

/// Turns a mean over rows into  (1 - mix) that + mix sum_g w_g l_g.
struct GroupFactor {
  const float* groups;
  const float* shares;
  const float* log_weights;
  float mix;

  CDIB_SHARED float operator()(int r, int /*c*/) const {
    const int group = static_cast<int>(groups[r]);
    const float whole = shares[0] + shares[1] + shares[2];
    return shares[group] > 0 ? 1 - mix + mix * math::exp_negative(log_weights[group]) * whole / shares[group] : 0;
  }
};

/// S_g <- (1 - a) S_g + a l_g for the groups present, and then w <- softmax(ln w + eta S).
struct UpdateGroups {
  const float* shares;
  const float* loss_sums;
  float memory_rate, step_size;
  float* running;
  float* log_weights;

  CDIB_SHARED void operator()(int /*r*/, int /*c*/) const {
    float top = CrossEntropyOp::impossible;
    for (int g = 0; g < user_groups; ++g) {
      if (shares[g] > 0) running[g] += memory_rate * (loss_sums[g] / shares[g] - running[g]);
      log_weights[g] += step_size * running[g];
      top = log_weights[g] > top ? log_weights[g] : top;
    }
    float total = 0;
    for (int g = 0; g < user_groups; ++g) total += math::exp_negative(log_weights[g] -= top);
    for (int g = 0; g < user_groups; ++g) log_weights[g] -= math::log(total);
  }
};

}  // namespace cdib::detail
