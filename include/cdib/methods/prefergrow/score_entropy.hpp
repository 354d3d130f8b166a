#pragma once

#include "cdib/nn/nn.hpp"

#ifdef __CUDACC__
#include "cdib/methods/prefergrow/exponentials_on_cuda.hpp"
#else
#include "cdib/methods/prefergrow/exponentials_on_host.hpp"
#endif

namespace cdib::detail {

/// Of all y but x, as if the target had no probability beyond pi:
///   pi_x Z + c (sum of pi_y (ln pi_y - s_y) - (1 - pi_x) (ln d + 1)),   c = pi_x / d
/// `sum` includes x.
struct EntropyOfAll {
  CDIB_SHARED auto operator()(auto pi_x, auto d, auto pi_x_z, auto sum, auto s_x) const {
    return pi_x_z + pi_x / d * (sum - pi_x * (nn::ln(pi_x) - s_x) - (1 - pi_x) * (nn::ln(d) + 1));
  }
};

/// What the target's further probability k adds.
struct EntropyOfTarget {
  CDIB_SHARED auto operator()(auto pi, auto d, auto k, auto s) const {
    return (pi + k) * nn::ln(pi + k) - pi * nn::ln(pi) - k * (nn::ln(d) + 1 + s);
  }
};

struct TimesLogarithm {
  CDIB_SHARED auto operator()(auto x) const { return x * nn::ln(x); }
};

/// Finite at 0, where a fading never reaches a state.
struct Logarithm {
  CDIB_SHARED auto operator()(auto x) const { return nn::ln(x); }
};

struct AreEqual {
  Indices a, b;

  CDIB_SHARED float operator()(int r, int /*c*/) const { return a[r] == b[r] ? 1 : 0; }
};

/// The mean score entropy of scores s_y = query . table[y], where a target x0 has faded to x:
///   rate * sum over y != x of (pi_x exp(s_y) - T_y s_y + T_y (ln(T_y / pi_x) - 1))
///   T_y = (pi_y + k [y = x0]) pi_x / d,   d = pi_x + k [x = x0]
/// With `has_offset`, s_y also has the term ln(pi_y / pi_x), which is the true ratio once all has faded.
/// All but Z, the sum of the exponentials, is linear in the scores, and so needs only the table's mean under pi.
template <class Tape>
struct ScoreEntropy {
  using Tensor = nn::Tensor<Tape>;

  Tensor queries, table;
  Tensor shares;  // pi, a column
  nn::Targets targets;
  Indices faded;
  Tensor odds, rates;  // for each row; the odds k that a target is kept
  bool has_offset = false;

  Tensor minimise(float weight) const {
    Tape& tape = *queries.pass;
    const Tensor pi_x = nn::gather(shares, faded);
    const Tensor kept_odds = odds * nn::tabulated(tape, odds.rows, 1, AreEqual{faded, targets.items});
    const Tensor d = pi_x + kept_odds;
    const Tensor pi_target = nn::gather(shares, targets.items);
    const Tensor row_weights = tape.constant({targets.weights.data, odds.rows, 1});
    Tensor pi_x_z, excess = minus_mean_dots(), s_target = scores_of(targets.items);
    if (has_offset) {
      const Tensor ln_pi_x = nn::map(Logarithm{}, pi_x);
      pi_x_z = exponentials(weight * (rates * row_weights));
      excess = excess + ln_pi_x;
      s_target = s_target + (nn::map(Logarithm{}, pi_target) - ln_pi_x);
    } else {
      pi_x_z = pi_x * exponentials(weight * (rates * pi_x * row_weights));
      excess = excess + nn::repeated(nn::row_sums(nn::map(TimesLogarithm{}, pi())), odds.rows);
    }
    const Tensor of_all = nn::map(EntropyOfAll{}, pi_x, d, pi_x_z, excess, scores_of(faded));
    const Tensor of_target = nn::map(EntropyOfTarget{}, pi_target, d, odds - kept_odds, s_target);
    return nn::mean(rates * (of_all + of_target), targets.weights);
  }

  /// Where only the last state, a mask, has any probability: the loss of the scores s_y + ln(k / N), for N items. The
  /// true ratios are then k p(y | u), and a network that has to find k, which spans seven powers of ten, stops telling
  /// users apart.
  ScoreEntropy from_even_ratios() const {
    const auto items = static_cast<float>(table.rows - 1);
    return {queries, table, shares, targets, faded, nn::filled_column(odds, items), 1 / items * (rates * odds)};
  }

 private:
  Tensor scores_of(Indices states) const { return nn::row_sums(queries * nn::gather(table, states)); }

  Tensor pi() const { return nn::reshaped(shares, 1, shares.rows); }

  /// Minus the sum over all y of pi_y query . table[y].
  Tensor minus_mean_dots() const {
    return nn::matmul(queries, -1 * nn::reshaped(nn::matmul(pi(), table), table.cols, 1));
  }

  /// Z, or with the offset pi_x Z, as a constant. Its gradient, times these weights, goes on the tape at once.
  Tensor exponentials(const Tensor& weights) const {
    Tape& tape = *queries.pass;
    ExponentialsOp op{queries.view(), table.view(), faded.data, weights.data};
    ExponentialsGradients gradients{{tape.gradient_sum(queries), true}, tape.gradient_sum(table)};
    if (has_offset) {
      const Tensor offsets = nn::map(Logarithm{}, pi());
      op.offsets = offsets.data;
      if (shares.node >= 0) gradients.offsets = tape.gradient_sum(offsets);
    }
    const Matrix sums = take_matrix(tape.device(), queries.rows, 1);
    sum_exponentials(tape.device(), op, sums.data, gradients);
    return tape.constant(sums);
  }
};

}  // namespace cdib::detail
