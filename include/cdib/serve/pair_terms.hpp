#pragma once

#include <span>
#include <vector>

#include "cdib/backend/operations.hpp"
#include "cdib/live/pair_counts.hpp"
#include "cdib/nn/ops/reductions.hpp"

// An item with a share of the recent pairs gains  weight log(1 + 5 share / p),  where p is its probability under the
// softmax of the scores so far. So it gains most where the model least expects it.
namespace cdib::detail {

struct AddSeenBias {
  static constexpr int lanes = 32;  // which share a history

  ScoringOp op;
  Matrix scores;

  CDIB_SHARED void operator()(int r, int lane) const {
    const Indices seen = op.seen.of(r);
    for (int i = lane; i < seen.count; i += lanes) {
      if (seen[i] >= 0 && seen[i] < scores.cols) scores(r, seen[i]) += *op.seen_bias;
    }
  }
};

struct AddTerms {
  ItemTerms terms;
  Matrix scores;

  CDIB_SHARED void operator()(int r, int begin, int end) const {
    const float* of_row = terms.of(r);
    CDIB_SIMD
    for (int c = begin; c < end; ++c) scores(r, c) += of_row[c];
  }
};

/// Finishes the dot products as ranking would.
template <class Device>
void add_bias_and_terms(Device& device, const ScoringOp& op, Matrix scores) {
  if (op.seen_bias != nullptr) for_each(device, scores.rows, AddSeenBias::lanes, AddSeenBias{op, scores});
  if (op.terms.values != nullptr) for_each_stretch(device, scores.rows, scores.cols, AddTerms{op.terms, scores});
}

/// Every query's score of every item, without the seen rule.
template <class Device>
Matrix score_matrix(Device& device, const ScoringOp& op) {
  const Matrix scores = take_matrix(device, op.queries.rows, op.items);
  if (op.own_scores.data == nullptr) {
    all_dots(device, op, scores);
  } else {
    put_elements(device, scores.rows, scores.cols, ElementOf{op.own_scores}, {scores.data});
  }
  add_bias_and_terms(device, op, scores);
  return scores;
}

struct ShareOfTop {
  ConstMatrix scores;
  const float* tops;

  CDIB_SHARED float operator()(int r, int c) const { return math::exp_negative(scores(r, c) - tops[r]); }
};

struct LiftPartners {
  struct Partner {
    int row;
    live::Partner share;
  };

  const Partner* partners;
  const float *tops, *totals;
  float weight;
  Matrix scores;

  CDIB_SHARED void operator()(int i, int /*c*/) const {
    const auto [r, share] = partners[i];
    float& score = scores(r, share.item);
    if (math::is_finite(score))
      score += weight * math::softplus(math::log(5 * share.amount * totals[r]) + tops[r] - score);
  }
};

/// The same ranking, with all of its scores worked out and lifted. There is a list of shares for each query.
template <class Device>
ScoringOp with_pair_terms(Device& device, ScoringOp op, std::span<const std::vector<live::Partner>> shares,
                          float weight) {
  std::vector<LiftPartners::Partner> partners;
  for (int r = 0; r < op.queries.rows; ++r) {
    for (const live::Partner share : shares[r]) {
      if (share.amount > 1e-30F) partners.push_back({r, share});
    }
  }
  if (partners.empty()) return op;

  const Matrix scores = score_matrix(device, op);
  auto* tops = device.template take<float>(scores.rows);
  auto* totals = device.template take<float>(scores.rows);
  max_rows(device, scores.rows, scores.cols, ElementOf{scores}, PutRow{{tops}});
  sum_rows(device, scores.rows, scores.cols, ShareOfTop{scores, tops}, PutRow{{totals}});
  auto* sent = device.template take<LiftPartners::Partner>(partners.size());
  device.upload(partners.data(), partners.size(), sent);
  for_each(device, static_cast<int>(partners.size()), 1, LiftPartners{sent, tops, totals, weight, scores});

  op.own_scores = scores;
  op.seen_bias = nullptr;
  op.terms = {};
  return op;
}

}  // namespace cdib::detail
