#pragma once

#include <cmath>

#include "cdib/backend/operations.hpp"

// sample_candidates(device, SamplingOp) draws a softmax's candidates, and restates its rows as places among them. The
// version here is made of the other operations, and a backend may have its own.
namespace cdib::detail {

/// Uniform draws come first, and then each row's target. A row without a weight repeats the first draw.
struct DrawCandidates {
  Draws draws;
  int negatives, catalogue;
  const int* targets;
  const float* weights;
  int* items;

  CDIB_SHARED int operator()(int place, int /*c*/ = 0) const {
    const int r = place - negatives;
    const bool is_target = r >= 0 && weights[r] > 0;
    return items[place] = is_target ? targets[r] : draws.row(0).below(r < 0 ? place : 0, catalogue);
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
  const float* weights;
  SeenItems histories;
  Indices items;
  const int* places;  // stale or unset for an item that is no candidate
  int negatives;
  int *target_places, *seen, *seen_begin, *seen_count, *others, *others_begin, *others_count;

  CDIB_SHARED int first_row(int w) const { return offsets != nullptr ? offsets[w] : w; }

  /// -1 for an item that is no candidate.
  CDIB_SHARED int place_of(int item) const {
    const int place = places[item];
    return place >= 0 && place < items.count && items[place] == item ? place : -1;
  }

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    const int first = first_row(w), end = first_row(w + 1);
    int* found = seen + w * items.count;
    int walked = 0, found_count = 0;
    for (int r = first; r < end; ++r) {
      for (const Indices history = histories.of(r); walked < history.count; ++walked) {
        if (const int place = place_of(history[walked]); place >= 0) found[found_count++] = place;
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
      if (i == distinct && weights[r] > 0) list[distinct++] = target_places[r];
      others_begin[r] = 2 * first + (i < distinct ? i + 1 : 0);
    }
    for (int i = 0; i < distinct; ++i) list[distinct + i] = list[i];
    for (int r = first; r < end; ++r) {
      int rows = 0;
      for (int other = first; other < end; ++other)
        rows += weights[other] > 0 && target_places[other] == target_places[r] ? 1 : 0;
      others_count[r] = rows == 1 ? distinct - 1 : distinct;
    }
  }
};

struct SamplingOp {
  DrawCandidates draw;
  int* places;  // one for each item of the catalogue
  CorrectCandidates correct;
  PlaceTargets place;
  int windows;
};

template <class Device>
void sample_candidates(Device& device, const SamplingOp& op) {
  const Indices items = op.place.items;
  for_each(device, items.count, 1, op.draw);
  first_places(device, items, op.places);
  for_each(device, items.count, 1, op.correct);
  for_each(device, op.windows, 1, op.place);
}

}  // namespace cdib::detail
