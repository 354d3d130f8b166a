#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "cdib/backend/sampling.hpp"
#include "cdib/nn/ops/cross_entropy.hpp"
#include "cdib/nn/ops/rows.hpp"

namespace cdib::nn {

/// The items among which some rows pick their targets: the whole catalogue, or a sample that they share.
template <class Tensor>
struct Candidates {
  Tensor vectors{};
  Targets targets{};                   // with every item as its place among the candidates
  const float* corrections = nullptr;  // for a sample: minus the log of each item's probability to be in it
};

}  // namespace cdib::nn

namespace cdib::detail {

struct CountOfWeighted {
  nn::RowWeights weights;

  CDIB_SHARED float operator()(int /*only_row*/, int r) const { return math::select(weights[r] > 0, 1, 0); }
  Combination combination() const { return Combination::of(1, Factor::per_column(weights.data).flags()); }
};

/// Samples the candidates of a softmax: the batch's own targets, which are popular, and uniform draws, which reach the
/// rest. A step then costs the same for any catalogue.
class NegativeSampler {
 public:
  /// As `nn::Candidates`, with the items in place of their vectors.
  struct Sample {
    Indices items;
    nn::Targets targets;
    const float* corrections;
  };

  explicit NegativeSampler(const nn::Builder& builder)
      : negatives_(builder.negatives()),
        shares_(builder.state("target_shares", builder.items(), 1, nn::target_shares(1))) {}

  /// `offsets` divide the targets among `windows` windows, or are null if each has one.
  template <class Pass>
  Sample operator()(Pass& pass, const nn::Targets& targets, int windows, const int* offsets) const {
    auto& device = pass.device();
    const auto integers = [&](int count) { return device.template take<int>(count); };
    const int rows = targets.items.count;
    const int count = negatives_ + rows;
    if (std::int64_t{windows} * count > 1 << 28) throw InputError("a sampled softmax needs a lower batch or negatives");

    auto* target_count = device.template take<float>(1);
    sum_rows(device, 1, rows, CountOfWeighted{targets.weights}, PutRow{{target_count}});

    const DrawCandidates drawn{pass.draws(),       negatives_,           shares_.rows,
                               targets.items.data, targets.weights.data, integers(count)};
    const Indices items{drawn.items, count};
    int* places = integers(shares_.rows);
    auto* corrections = device.template take<float>(count);
    const CorrectCandidates corrected{
        items, places, pass[shares_].data, target_count, negatives_ * std::log1p(-1.0 / shares_.rows), corrections};
    const PlaceTargets placed{offsets,        targets.weights.data, targets.seen,       items,
                              places,         negatives_,           integers(rows),     integers(windows * count),
                              integers(rows), integers(rows),       integers(2 * rows), integers(rows),
                              integers(rows)};
    sample_candidates(device, SamplingOp{drawn, places, corrected, placed, windows});
    return {items,
            {{placed.target_places, rows},
             targets.weights,
             {placed.seen, placed.seen_begin, placed.seen_count},
             {placed.others, placed.others_begin, placed.others_count}},
            corrections};
  }

 private:
  int negatives_;
  nn::Weight shares_;
};

}  // namespace cdib::detail
