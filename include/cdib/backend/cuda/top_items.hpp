#pragma once

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cstddef>
#include <cstdint>

#include "cdib/backend/cuda/ranking.hpp"

// Each eligible item has a key of its own, larger for a better item. A block finds a row's k-th key a byte at a time,
// gathers the items that reach it, and sorts them. Its atomics only count, so the result never depends on timing.
namespace cdib::detail::cuda {

struct Finalist {
  std::uint64_t key;  // 0 for an empty entry
  int item;
};

struct ShortlistRow : ScoreTile {
  static constexpr int most_threads = 1024;
  static constexpr int digits = 256;
  struct Shared {
    int counts[digits];
    int digit;     // of the k-th key
    int wanted;    // how many of the keys that start as it does are in the list
    int gathered;  // finalists so far
  };

  Shortlist list;
  MatrixView<Finalist> finalists;  // for each of the tile's rows, a power of two
  int* items;
  float* best_scores;

  __device__ void operator()(Shared& shared) const {
    Finalist* chosen = finalists.row(block_x());
    for (int i = thread(); i < finalists.cols; i += threads()) chosen[i] = {0, -1};
    if (thread() == 0) shared.gathered = 0;
    const ScoreRow scores(*this);

    const std::uint64_t bar = lowest_listed_key(shared, scores);
    for (int item = thread(); item < op.items; item += threads()) {
      const std::uint64_t key = key_of(scores, item);
      if (key == 0 || key < bar) continue;
      const int place = atomicAdd(&shared.gathered, 1);
      if (place < finalists.cols) chosen[place] = {key, item};
    }
    __syncthreads();

    sort(chosen, finalists.cols);
    const std::ptrdiff_t start = std::ptrdiff_t{first_row + block_x()} * list.k;
    for (int i = thread(); i < list.k; i += threads()) {
      const int item = i < finalists.cols ? chosen[i].item : -1;
      items[start + i] = item;
      best_scores[start + i] = item >= 0 ? listed(scores[item]) : -INFINITY;
    }
  }

 private:
  __device__ static float listed(float score) { return score > -FLT_MAX ? score : -FLT_MAX; }

  /// 0 for an item that is not eligible.
  __device__ std::uint64_t key_of(const ScoreRow& scores, int item) const {
    if (scores.excludes(item) || (list.allowed != nullptr && list.allowed[item] == 0) ||
        (list.denied != nullptr && list.denied[item] != 0)) {
      return 0;
    }
    constexpr std::uint32_t sign = 0x80000000U;
    const auto bits = math::bits_as<std::uint32_t>(listed(scores[item]));
    const std::uint32_t ordered = bits >= sign ? 0U - bits : bits + sign;  // which also makes the two zeros equal
    return std::uint64_t{ordered} << 32 | (static_cast<std::uint32_t>(list.tie_order[item]) ^ ~sign);
  }

  /// A number that the k best keys reach, and no other.
  __device__ std::uint64_t lowest_listed_key(Shared& shared, const ScoreRow& scores) const {
    std::uint64_t bar = 0;
    int wanted = list.k;
    for (int shift = 56; shift >= 0; shift -= 8) {
      for (int digit = thread(); digit < digits; digit += threads()) shared.counts[digit] = 0;
      __syncthreads();
      for (int item = thread(); item < op.items; item += threads()) {
        const std::uint64_t key = key_of(scores, item);
        const std::uint64_t digit = (key ^ bar) >> shift;  // too large unless the key starts as the bar does
        if (key != 0 && digit < digits) atomicAdd(&shared.counts[digit], 1);
      }
      __syncthreads();
      if (thread() == 0) {
        int digit = digits - 1;
        for (; digit > 0 && shared.counts[digit] < wanted; --digit) wanted -= shared.counts[digit];
        shared.digit = digit;
        shared.wanted = shared.counts[digit] > wanted ? wanted : 0;  // 0: all of them, so the search is over
      }
      __syncthreads();
      bar |= static_cast<std::uint64_t>(shared.digit) << shift;
      wanted = shared.wanted;
      if (wanted == 0) break;
    }
    return bar;
  }

  /// A bitonic sort, largest first.
  __device__ static void sort(Finalist* entries, int count) {
    for (int run = 2; run <= count; run *= 2) {
      for (int gap = run / 2; gap > 0; gap /= 2) {
        for (int pair = thread(); pair < count / 2; pair += threads()) {
          const int low = 2 * pair - (pair & (gap - 1));
          const Finalist a = entries[low];
          const Finalist b = entries[low + gap];
          if ((a.key < b.key) != ((low & run) == 0)) continue;
          entries[low] = b;
          entries[low + gap] = a;
        }
        __syncthreads();
      }
    }
  }
};

inline void top_items(Device& device, const ScoringOp& op, const Shortlist& list, int* items, float* scores) {
  if (list.k == 0) return;
  const auto places = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min(list.k, op.items))));
  MatrixView<Finalist> finalists;
  stream_scores(device, op, [&](const ScoreTile& tile) {
    if (tile.first_row == 0) {
      finalists = {device.take<Finalist>(static_cast<std::size_t>(tile.dots.rows) * places), tile.dots.rows, places};
    }
    launch(device, dim3(tile.dots.rows), ShortlistRow{tile, list, finalists, items, scores}, threads_for(op.items));
  });
}

}  // namespace cdib::detail::cuda
