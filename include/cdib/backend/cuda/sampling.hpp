#pragma once

#include "cdib/backend/cuda/first_places.hpp"
#include "cdib/backend/sampling.hpp"

// A softmax's sample in two kernels, in which a whole block goes through a user's history.
namespace cdib::detail::cuda {

/// Shared memory through which all of a block counts its threads' flags, a round at a time.
struct FlagCounts {
  static constexpr int warps = 8;

  unsigned votes[warps];

  /// A barrier must come before the next round.
  __device__ void vote(bool flag) {
    const unsigned of_warp = __ballot_sync(0xFFFFFFFFU, flag);
    if (lane() == 0) votes[warp()] = of_warp;
    __syncthreads();
  }

  /// How many of the first `count` threads raised theirs.
  __device__ int before(int count) const {
    int flags = 0;
    for (int w = 0; w * warp_size < count; ++w) flags += __popc(votes[w] << max(0, (w + 1) * warp_size - count));
    return flags;
  }
};

/// A block for each window does what `PlaceTargets` does. Further blocks correct the candidates.
struct RestateWindows : PlaceTargets {
  static constexpr int most_threads = FlagCounts::warps * warp_size;
  using Shared = FlagCounts;

  int windows;
  CorrectCandidates correct;

  __device__ void operator()(FlagCounts& flags) const {
    if (block_x() >= windows) {
      const int place = (block_x() - windows) * most_threads + thread();
      if (place < items.count) correct(place, 0);
      return;
    }
    const int first = first_row(block_x()), end = first_row(block_x() + 1);
    list_seen(flags, first, end);
    list_others(flags, first, end);
  }

 private:
  __device__ void list_seen(FlagCounts& flags, int first, int end) const {
    const Indices history = histories.of(end - 1);
    const int begin = block_x() * items.count;
    for (int r = first + thread(); r < end; r += most_threads) {
      seen_begin[r] = begin;
      seen_count[r] = 0;
    }
    for (int start = 0, found = 0; start < history.count; start += most_threads) {
      const int place = start + thread() < history.count ? place_of(history[start + thread()]) : -1;
      flags.vote(place >= 0);
      if (place >= 0) seen[begin + found + flags.before(thread())] = place;
      for (int r = first + thread(); r < end; r += most_threads)
        seen_count[r] += flags.before(min(histories.of(r).count - start, most_threads));
      found += flags.before(most_threads);
      __syncthreads();
    }
  }

  /// A warp compares one row's target with all the others. A row's `others_begin` and `others_count` first hold the
  /// earliest row with its target, and the number of those.
  __device__ void list_others(FlagCounts& flags, int first, int end) const {
    const auto target = [&](int r) { return items[negatives + r]; };
    for (int r = first + warp(); r < end; r += FlagCounts::warps) {
      int earliest = end, rows = 0;
      for (int other = first + lane(); other < end; other += warp_size) {
        if (weights[other] <= 0 || target(other) != target(r)) continue;
        earliest = min(earliest, other);
        ++rows;
      }
      earliest = over_warp(Min{}, earliest);
      rows = over_warp(Sum{}, rows);
      if (lane() != 0) continue;
      target_places[r] = places[target(r)];
      others_begin[r] = earliest;
      others_count[r] = rows;
    }
    __syncthreads();

    // The second half of the list first holds where each earliest row's target is in the first.
    int *list = others + 2 * first, *ranks = list + (end - first), distinct = 0;
    for (int start = first; start < end; start += most_threads) {
      const int r = start + thread();
      const bool is_earliest = r < end && others_begin[r] == r;
      flags.vote(is_earliest);
      if (is_earliest) list[ranks[r - first] = distinct + flags.before(thread())] = target_places[r];
      distinct += flags.before(most_threads);
      __syncthreads();
    }
    for (int r = first + thread(); r < end; r += most_threads) {
      others_begin[r] = 2 * first + (others_begin[r] <= r ? ranks[others_begin[r] - first] + 1 : 0);
      others_count[r] = others_count[r] == 1 ? distinct - 1 : distinct;
    }
    __syncthreads();
    for (int i = thread(); i < distinct; i += most_threads) list[distinct + i] = list[i];
  }
};

inline void sample_candidates(Device& device, const SamplingOp& op) {
  const int count = op.place.items.count;
  first_places(device, count, op.draw, op.places);
  launch(device, dim3(op.windows + pieces(count, RestateWindows::most_threads)),
         RestateWindows{op.place, op.windows, op.correct});
}

}  // namespace cdib::detail::cuda
