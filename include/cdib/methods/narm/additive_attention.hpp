#pragma once

#include <cstddef>

#include "cdib/nn/layers/attention.hpp"
#include "cdib/nn/ops/shapes.hpp"

// Attention whose weights are no dot products. Its kernels sum a term over the columns, the keys or the queries.
namespace cdib::detail {

/// An asker, a row that it sees, and their place in a matrix of query_rows by positions.
struct Pair {
  int asker, key;
  std::ptrdiff_t place;
};

/// Each asker sees its window's rows up to its own.
struct CausalPairs {
  Windows windows;
  bool last_only;

  CDIB_SHARED int row_of(int asker) const { return last_only ? windows.last[asker] : asker; }
  CDIB_SHARED int seen_by(int asker) const { return windows.position_of[row_of(asker)] + 1; }
  CDIB_SHARED Pair at(int asker, int position) const {
    return {asker, row_of(asker) - seen_by(asker) + 1 + position, std::ptrdiff_t{asker} * windows.longest + position};
  }
};

template <class Term>
struct SumOverColumns {
  CausalPairs pairs;
  Term term;
  int cols;
  float* sums;  // for each pair

  CDIB_SHARED void operator()(int asker, int first, int end) const {
    constexpr int parts = 16;  // so that the loop vectorises, in an order that is the same everywhere
    for (int position = first; position < end && position < pairs.seen_by(asker); ++position) {
      const Pair pair = pairs.at(asker, position);
      float part[parts] = {}, sum = 0;
      int c = 0;
      for (; c + parts <= cols; c += parts) {
        CDIB_SIMD
        for (int i = 0; i < parts; ++i) part[i] += term(pair, c + i);
      }
      for (; c < cols; ++c) sum += term(pair, c);
      for (const float one : part) sum += one;
      sums[pair.place] = sum;
    }
  }
};

/// Adds to a matrix with a row for each asker, or `ByKey` for each key.
template <class Term, bool ByKey>
struct SumOverPairs {
  CausalPairs pairs;
  Term term;
  Matrix sums;

  CDIB_SHARED void operator()(int r, int first, int end) const {
    if constexpr (ByKey) {
      const int w = pairs.windows.window_of[r], position = pairs.windows.position_of[r];
      const int askers_end = pairs.last_only ? w + 1 : pairs.windows.offsets[w + 1];
      for (int asker = pairs.last_only ? w : r; asker < askers_end && position < pairs.seen_by(asker); ++asker)
        add(pairs.at(asker, position), sums.row(r), first, end);
    } else {
      for (int position = 0; position < pairs.seen_by(r); ++position)
        add(pairs.at(r, position), sums.row(r), first, end);
    }
  }

  CDIB_SHARED void add(Pair pair, float* row, int first, int end) const {
    CDIB_SIMD
    for (int c = first; c < end; ++c) row[c] += term(pair, c);
  }
};

struct Gate {
  ConstMatrix queries, keys;

  CDIB_SHARED float operator()(Pair p, int c) const { return math::sigmoid(queries(p.asker, c) + keys(p.key, c)); }
};

struct GateGradient {
  Gate gate;

  CDIB_SHARED float operator()(Pair p, int c) const {
    const float open = gate(p, c);
    return open * (1 - open);
  }
};

template <bool OfKey>
struct RowOf {
  ConstMatrix x;

  CDIB_SHARED float operator()(Pair p, int c) const { return x(OfKey ? p.key : p.asker, c); }
};

struct PairWeight {
  const float* weights;

  CDIB_SHARED float operator()(Pair p, int /*c*/) const { return weights[p.place]; }
};

template <class A, class B>
struct PairProduct {
  A a;
  B b;

  CDIB_SHARED float operator()(Pair p, int c) const { return a(p, c) * b(p, c); }
};

template <class A, class B>
PairProduct<A, B> times(const A& a, const B& b) {
  return {a, b};
}

template <class Device, class Term>
PairWeight sum_over_columns(Device& device, const CausalPairs& pairs, int query_rows, int cols, const Term& term) {
  float* sums = take_matrix(device, query_rows, pairs.windows.longest).data;
  for_each_stretch(device, query_rows, pairs.windows.longest, SumOverColumns<Term>{pairs, term, cols, sums});
  return {sums};
}

template <bool ByKey, class Device, class Term>
void add_over_pairs(Device& device, const CausalPairs& pairs, const Term& term, Matrix sums) {
  for_each_stretch(device, sums.rows, sums.cols, SumOverPairs<Term, ByKey>{pairs, term, sums});
}

}  // namespace cdib::detail

namespace cdib::nn {

/// For each asker t, the sum over its window's rows j up to its own of  (judge . sigmoid(queries_t + keys_j)) values_j.
/// There is no softmax. The queries are those of the rows that `outputs` names, and the judge is one row.
template <class Pass>
Tensor<Pass> additive_attention(const Tensor<Pass>& queries, const Tensor<Pass>& keys, const Tensor<Pass>& values,
                                const Tensor<Pass>& judge, const Windows& windows, Outputs outputs) {
  using detail::times;
  using OfAsker = detail::RowOf<false>;
  using OfKey = detail::RowOf<true>;
  const detail::CausalPairs pairs{windows, outputs == Outputs::last};
  detail::require_shape("additive attention", queries, pairs.last_only ? windows.count : windows.rows(), judge.cols);
  detail::require_shape("additive attention", keys, windows.rows(), judge.cols);
  detail::require_shape("additive attention", values, windows.rows(), values.cols);
  auto& device = queries.pass->device();
  const Tensor<Pass> judges = repeated(judge, queries.rows);
  const detail::Gate gate{queries.view(), keys.view()};
  const detail::PairWeight weights =
      sum_over_columns(device, pairs, queries.rows, judge.cols, times(OfAsker{judges.view()}, gate));
  const Matrix out = detail::take_matrix(device, queries.rows, values.cols);
  device.zero(out.data, out.size());
  detail::add_over_pairs<false>(device, pairs, times(weights, OfKey{values.view()}), out);

  return queries.pass->result(out, [pairs, queries, keys, values, judges, gate, weights](auto& tape, Matrix gradient) {
    const auto to = [&](const Tensor<Pass>& x) { return Matrix{tape.gradient_sum(x), x.rows, x.cols}; };
    const OfAsker above{gradient};
    const detail::PairWeight to_weights =
        sum_over_columns(tape.device(), pairs, queries.rows, values.cols, times(above, OfKey{values.view()}));
    const auto to_gate = times(times(to_weights, OfAsker{judges.view()}), detail::GateGradient{gate});
    detail::add_over_pairs<true>(tape.device(), pairs, times(weights, above), to(values));
    detail::add_over_pairs<true>(tape.device(), pairs, to_gate, to(keys));
    detail::add_over_pairs<false>(tape.device(), pairs, to_gate, to(queries));
    detail::add_over_pairs<false>(tape.device(), pairs, times(to_weights, gate), to(judges));
  });
}

}  // namespace cdib::nn
