#pragma once

#include <cmath>

#include "cdib/nn/ops/chain.hpp"
#include "cdib/nn/ops/choices.hpp"

// PreferGrow's reverse step, from the state x to an earlier time, a few passes over each row's scores s:
//   r_y = exp(s_y),   S = sum of r,   g_y = r_y - (1 - a) pi_y S,   q_y = g_y (pi_x (1 - a) / a + [y = x])
// where a is the probability of being kept between the two times.
namespace cdib::detail {

/// A state's ratio to itself is 1.
struct ZeroOwnScore {
  Matrix scores;
  const int* states;

  CDIB_SHARED void operator()(int r, int /*c*/) const { scores(r, states[r]) = 0; }
};

/// The offset ln(pi_y / pi_x), but for a term that all of a row's scores share.
struct AddOffset {
  Matrix scores;
  const float* shares;

  CDIB_SHARED void operator()(int r, int y) const { scores(r, y) += math::log(shares[y]); }
};

/// The formulas are the same for any multiple of r, so the largest is made 1.
struct TakeRatio {
  Matrix scores;
  const float* tops;

  CDIB_SHARED float operator()(int r, int y) const { return scores(r, y) = math::exp(scores(r, y) - tops[r]); }
};

struct Growth {
  Matrix ratios;
  const float* totals;
  const float* shares;
  const int* states;
  float lost;       // 1 - a
  float lost_odds;  // (1 - a) / a

  CDIB_SHARED float g(int r, int y) const { return ratios(r, y) - lost * totals[r] * shares[y]; }
  CDIB_SHARED float away(int r) const { return shares[states[r]] * lost_odds; }
  CDIB_SHARED float q(int r, int y) const { return g(r, y) * (away(r) + math::select(y == states[r], 1, 0)); }

  /// Learned ratios can make q negative.
  CDIB_SHARED float operator()(int r, int y) const { return nn::relu(q(r, y)); }
};

/// Turns the scores into ratios, in place, for a step over which sigma falls by `fall`.
template <class Device>
Growth growth_from(Device& device, Matrix scores, const float* shares, const int* states, double fall) {
  auto* tops = device.template take<float>(scores.rows);
  auto* totals = device.template take<float>(scores.rows);
  max_rows(device, scores.rows, scores.cols, ElementOf{scores}, PutRow{{tops}});
  sum_rows(device, scores.rows, scores.cols, TakeRatio{scores, tops}, PutRow{{totals}});
  return {scores, totals, shares, states, static_cast<float>(-std::expm1(-fall)), static_cast<float>(std::expm1(fall))};
}

/// ln(g_y / S + (1 - a) max pi) has the order of g. Unlike g it doesn't round small ratios away, and where the items
/// have equal probabilities it is the logarithm of the softmax. For the order of q, x's g counts 1 + 1 / away times.
struct PutRankingScore {
  Growth growth;
  const float* top_share;
  bool by_q;

  CDIB_SHARED void operator()(int r, int y) const {
    const float bonus = math::select(by_q & (y == growth.states[r]), growth.g(r, y) / growth.away(r), 0);
    const float lifted =
        (growth.ratios(r, y) + bonus) / growth.totals[r] + growth.lost * (*top_share - growth.shares[y]);
    growth.ratios(r, y) = math::log(nn::relu(lifted));
  }
};

/// Replaces the items' ratios by their scores.
template <class Device>
ConstMatrix ranking_scores(Device& device, const Growth& growth, int items, bool by_q) {
  auto* top_share = device.template take<float>(1);
  max_rows(device, 1, items, ElementOf{{growth.shares, 1, items}}, PutRow{{top_share}});
  for_each(device, growth.ratios.rows, items, PutRankingScore{growth, top_share, by_q});
  return growth.ratios;
}

}  // namespace cdib::detail
