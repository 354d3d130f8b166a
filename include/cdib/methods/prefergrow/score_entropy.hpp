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
  CDIB_SHARED auto operator()(auto pi_x, auto d, auto z, auto sum, auto s_x) const {
    return pi_x * z + pi_x / d * (sum - pi_x * (nn::ln(pi_x) - s_x) - (1 - pi_x) * (nn::ln(d) + 1));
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

struct AreEqual {
  Indices a, b;

  CDIB_SHARED float operator()(int r, int /*c*/) const { return a[r] == b[r] ? 1 : 0; }
};

/// The mean score entropy of scores s_y = query . table[y], where a target x0 has faded to x:
///   rate * sum over y != x of (pi_x exp(s_y) - T_y s_y + T_y (ln(T_y / pi_x) - 1))
///   T_y = (pi_y + k [y = x0]) pi_x / d,   d = pi_x + k [x = x0]
/// All but Z, the sum of the exponentials, is linear in the scores, and so needs only the table's mean under pi.
template <class Tape>
struct ScoreEntropy {
  using Tensor = nn::Tensor<Tape>;

  Tensor queries, table;
  Tensor shares;  // pi, a column
  nn::Targets targets;
  Indices faded;
  Tensor odds, rates;  // for each row; the odds k that a target is kept

  Tensor minimise(float weight) const {
    Tape& tape = *queries.pass;
    const Tensor pi_x = nn::gather(shares, faded);
    const Tensor kept_odds = odds * nn::tabulated(tape, odds.rows, 1, AreEqual{faded, targets.items});
    const Tensor d = pi_x + kept_odds;
    const Tensor z = exponentials(weight * (rates * pi_x * tape.constant({targets.weights.data, odds.rows, 1})));
    const Tensor of_all = nn::map(EntropyOfAll{}, pi_x, d, z, expected_excess(), scores_of(faded));
    const Tensor of_target =
        nn::map(EntropyOfTarget{}, nn::gather(shares, targets.items), d, odds - kept_odds, scores_of(targets.items));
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

  /// The sum over all y of pi_y (ln pi_y - s_y).
  Tensor expected_excess() const {
    const Tensor pi = nn::reshaped(shares, 1, shares.rows);
    const Tensor mean_vector = nn::reshaped(nn::product(pi, table), table.cols, 1);
    return nn::affine(queries, -1 * mean_vector, nn::row_sums(nn::map(TimesLogarithm{}, pi)), {});
  }

  /// Z as a constant. Its gradient, times these weights, goes on the tape at once.
  Tensor exponentials(const Tensor& weights) const {
    Tape& tape = *queries.pass;
    const Matrix sums = take_matrix(tape.device(), queries.rows, 1);
    sum_exponentials(tape.device(), ExponentialsOp{queries.view(), table.view(), faded.data, weights.data}, sums.data,
                     ExponentialsGradients{{tape.gradient_sum(queries), true}, tape.gradient_sum(table)});
    return tape.constant(sums);
  }
};

}  // namespace cdib::detail
