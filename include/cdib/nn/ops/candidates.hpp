#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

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

/// Uniform draws come first, and then each row's target. A row without a weight repeats the first draw.
struct DrawCandidates {
  Draws draws;
  int negatives, catalogue;
  nn::Targets targets;
  int* items;

  CDIB_SHARED void operator()(int place, int /*c*/) const {
    const int r = place - negatives;
    const bool is_target = r >= 0 && targets.weights[r] > 0;
    items[place] = is_target ? targets.items[r] : draws.row(0).below(r < 0 ? place : 0, catalogue);
  }
};

/// The logQ correction: minus the log of the probability that an item is in the sample. A duplicate is left out.
struct CorrectCandidates {
  Indices items;
  const int* places;
  const float* target_shares;
  const float* target_count;
  double log_missed_by_draws;
  float* corrections;

  CDIB_SHARED void operator()(int place, int /*c*/) const {
    const int item = items[place];
    const double log_missed = log_missed_by_draws + *target_count * log1p(-double{target_shares[item]});
    corrections[place] =
        places[item] == place ? static_cast<float>(-log(-expm1(log_missed))) : CrossEntropyOp::impossible;
  }
};

/// Restates a window's targets and seen items as places among the candidates. The lists of a window's rows are
/// prefixes of one another, so even a user with a vast history costs one walk.
struct PlaceTargets {
  const int* offsets;  // of each window's rows; null where it has one
  nn::Targets targets;
  Indices items;
  const int* places;  // stale or unset for an item that is no candidate
  int negatives;
  int *target_places, *seen, *seen_begin, *seen_count, *others, *others_begin, *others_count;

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    const int first = offsets != nullptr ? offsets[w] : w;
    const int end = offsets != nullptr ? offsets[w + 1] : w + 1;
    int* found = seen + w * items.count;
    int walked = 0, found_count = 0;
    for (int r = first; r < end; ++r) {
      for (const Indices history = targets.seen.of(r); walked < history.count; ++walked) {
        const int place = places[history[walked]];
        if (place >= 0 && place < items.count && items[place] == history[walked]) found[found_count++] = place;
      }
      seen_begin[r] = w * items.count;
      seen_count[r] = found_count;
      target_places[r] = places[items[negatives + r]];
    }
    list_other_targets(first, end);
  }

  /// The window's distinct targets are listed twice over, so that those of a row's neighbours are one stretch.
  CDIB_SHARED void list_other_targets(int first, int end) const {
    int* list = others + 2 * first;
    int distinct = 0;
    for (int r = first; r < end; ++r) {
      int i = 0;
      while (i < distinct && list[i] != target_places[r]) ++i;
      if (i == distinct && targets.weights[r] > 0) list[distinct++] = target_places[r];
      others_begin[r] = 2 * first + (i < distinct ? i + 1 : 0);
    }
    for (int i = 0; i < distinct; ++i) list[distinct + i] = list[i];
    for (int r = first; r < end; ++r) {
      int rows = 0;
      for (int other = first; other < end; ++other)
        rows += targets.weights[other] > 0 && target_places[other] == target_places[r] ? 1 : 0;
      others_count[r] = rows == 1 ? distinct - 1 : distinct;
    }
  }
};

struct CountTarget {
  nn::RowWeights weights;

  CDIB_SHARED float operator()(int /*only_row*/, int r) const { return math::select(weights[r] > 0, 1, 0); }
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

    const DrawCandidates drawn{pass.draws(), negatives_, shares_.rows, targets, integers(count)};
    for_each(device, count, 1, drawn);
    const Indices items{drawn.items, count};
    int* places = integers(shares_.rows);
    first_places(device, items, places);

    auto* target_count = device.template take<float>(1);
    sum_rows(device, 1, rows, CountTarget{targets.weights}, PutRow{{target_count}});
    auto* corrections = device.template take<float>(count);
    for_each(device, count, 1,
             CorrectCandidates{items, places, pass[shares_].data, target_count,
                               negatives_ * std::log1p(-1.0 / shares_.rows), corrections});

    const PlaceTargets placed{offsets,
                              targets,
                              items,
                              places,
                              negatives_,
                              integers(rows),
                              integers(windows * count),
                              integers(rows),
                              integers(rows),
                              integers(2 * rows),
                              integers(rows),
                              integers(rows)};
    for_each(device, windows, 1, placed);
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
