#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/matmul.hpp"
#include "cdib/core/compiled.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

constexpr float excluded_score = -std::numeric_limits<float>::infinity();

CDIB_ENGINE Buffer<float, HostMemory> index_items(Device& /*device*/, ConstMatrix table) {
  Buffer<float, HostMemory> index(packed_size(table.cols, table.rows));
  pack(strided(table).transposed(), table.cols, table.rows, index.data());
  return index;
}

inline Panels item_panels(const ScoringOp& op, int first, int count) {
  const int width = op.queries.cols;
  return Panels{op.index, width, op.items, lanes, std::ptrdiff_t{width} * lanes}.columns(first, round_up(count, lanes));
}

CDIB_ENGINE void all_dots(Device& device, const ScoringOp& op, Matrix dots) {
  as_team(device.team_for(dots.rows > 1 ? dots.size() : 0), [&](Member member) {
    constexpr int stretch = 512;  // items that stay in cache for all rows
    const Range mine = member.share(dots.rows);
    for (int first = 0; first < op.items; first += stretch) {
      const int count = std::min(stretch, op.items - first);
      multiply(strided(op.queries).from(mine.begin, 0), mine.size(), item_panels(op, first, count).columns(0, count),
               into(dots.data, dots.cols).from(mine.begin, first));
    }
  });
}

/// Some rows' scores for a stretch of items that starts a panel, before any bias.
inline void fill_scores(const ScoringOp& op, Range rows, Range items, Output out) {
  if (op.own_scores.data == nullptr)
    return multiply(strided(op.queries).from(rows.begin, 0), rows.size(), item_panels(op, items.begin, items.size()),
                    out);
  for (int r = 0; r < rows.size(); ++r)
    std::copy_n(op.own_scores.row(rows.begin + r) + items.begin, items.size(), out.from(r, 0).data);
}

inline bool has_seen(const ScoringOp& op, int row, int item) {
  const Indices seen = op.seen.of(row);
  int found = 0;  // a loop that never leaves early is vectorised
  for (int i = 0; i < seen.count; ++i) found |= seen[i] == item ? 1 : 0;
  return found != 0;
}

inline float with_bias_and_term(const ScoringOp& op, int row, int item, float dot) {
  return op.terms.added_to(dot + (op.seen_bias != nullptr && has_seen(op, row, item) ? *op.seen_bias : 0), row, item);
}

/// Scores the item's whole panel, so that the arithmetic is that of a full ranking.
inline float score_pair(const ScoringOp& op, int row, int item) {
  float scores[lanes];
  fill_scores(op, {row, row + 1}, {item - item % lanes, item + 1}, into(scores, lanes));
  return with_bias_and_term(op, row, item, scores[item % lanes]);
}

/// The same for up to `lanes` items of one row, which it gathers into a panel of their own.
inline void score_gathered(const ScoringOp& op, int row, Indices items, float* scratch, float* scores) {
  const int width = op.queries.cols;
  const ConstMatrix table{op.table, op.items, width};
  for (int i = 0; i < lanes; ++i)
    std::copy_n(table.row(items[std::min(i, items.count - 1)]), width, scratch + i * width);
  float dots[lanes];
  multiply(strided(op.queries).from(row, 0), 1, pack({scratch, 1, width}, width, lanes, scratch + lanes * width),
           into(dots, lanes));
  for (int i = 0; i < items.count; ++i) scores[i] = with_bias_and_term(op, row, items[i], dots[i]);
}

CDIB_INLINE void add_terms(const float* terms, Range items, float* scores) {
  if (terms == nullptr) return;
  CDIB_SIMD
  for (int item = items.begin; item < items.end; ++item) scores[item - items.begin] += terms[item];
}

/// Finds a row's seen items in one stretch of the catalogue after another. A vast list is walked only once.
class SeenInStretches {
 public:
  void start(const ScoringOp& op, int row) {
    list_ = op.exclude_seen || op.seen_bias != nullptr ? op.seen.of(row) : Indices{};
    flags_.assign(list_.count > 2048 ? op.items : 0, false);
    for (int i = 0; i < list_.count && !flags_.empty(); ++i) flags_[list_[i]] = true;
  }

  template <class Visit>
  void for_each(Range items, const Visit& visit) const {
    if (flags_.empty()) {
      for (int i = 0; i < list_.count; ++i) {
        if (items.contains(list_[i])) visit(list_[i]);
      }
      return;
    }
    for (int item = items.begin; item < items.end; ++item) {
      if (flags_[item]) visit(item);
    }
  }

 private:
  Indices list_;
  std::vector<bool> flags_;
};

/// Shares the queries out, and calls `begin(row)`, then `visit(row, items, scores)` for one stretch of the catalogue
/// after another, then `end(row)`.
template <class Begin, class Visit, class End>
void stream_scores(Device& device, const ScoringOp& op, const Begin& begin, const Visit& visit, const End& end) {
  constexpr int block = 8 * tile_rows;
  constexpr int stretch = 512;
  const int team = device.team_for(op.queries.rows > 1 ? std::int64_t{op.queries.rows} * op.items : 0);
  const TeamScratch tiles(device, team, block * stretch);
  as_team(team, [&](Member member) {
    const Matrix tile{tiles.of(member), block, stretch};
    const Range mine = member.share(op.queries.rows);
    for (int row = mine.begin; row < mine.end; ++row) begin(row);
    std::array<SeenInStretches, block> seen;
    for (int first = mine.begin; first < mine.end; first += block) {
      const int rows = std::min(block, mine.end - first);
      for (int r = 0; r < rows; ++r) seen[r].start(op, first + r);
      for (Range items; (items = {items.end, std::min(items.end + stretch, op.items)}).size() > 0;) {
        fill_scores(op, {first, first + rows}, items, into(tile.data, stretch));
        for (int r = 0; r < rows; ++r) {
          seen[r].for_each(items, [&](int item) {
            float& score = tile(r, item - items.begin);
            score = op.exclude_seen ? excluded_score : score + *op.seen_bias;
          });
          add_terms(op.terms.of(first + r), items, tile.row(r));
          visit(first + r, items, tile.row(r));
        }
      }
    }
    for (int row = mine.begin; row < mine.end; ++row) end(row);
  });
}

/// How many of the scores are not below the bar. NaN is not below anything.
CDIB_INLINE int count_reaching(const float* scores, int count, float bar) {
  int below = 0;
  for (int i = 0; i < count; ++i) below += static_cast<int>(scores[i] < bar);
  return count - below;
}

CDIB_ENGINE void score_pairs(Device& device, const ScoringOp& op, Indices rows, Indices items, float* scores) {
  const int team = device.team_for(std::int64_t{items.count} * op.queries.cols);
  const TeamScratch scratch(device, team, 2 * packed_size(op.queries.cols, lanes));
  as_team(team, [&](Member member) {
    const Range mine = member.share(items.count);
    if (op.table == nullptr || op.own_scores.data != nullptr) {
      for (int i = mine.begin; i < mine.end; ++i) scores[i] = score_pair(op, rows[i], items[i]);
      return;
    }
    for (int first = mine.begin, end = first; first < mine.end; first = end) {
      for (; end < std::min(first + lanes, mine.end) && rows[end] == rows[first]; ++end)
        prefetch(op.table, std::ptrdiff_t{items[end]} * op.queries.cols, op.queries.cols);
      score_gathered(op, rows[first], {items.data + first, end - first}, scratch.of(member), scores + first);
    }
  });
}

CDIB_ENGINE void rank_targets(Device& device, const ScoringOp& op, const int* targets, int* ranks) {
  auto* bars = device.take<float>(op.queries.rows);
  stream_scores(
      device, op,
      [&](int row) {
        bars[row] = score_pair(op, row, targets[row]);
        ranks[row] = 0;
      },
      [&](int row, Range items, const float* scores) { ranks[row] += count_reaching(scores, items.size(), bars[row]); },
      [&](int row) {
        if (std::isnan(bars[row]) || (op.exclude_seen && has_seen(op, row, targets[row])))
          ranks[row] = ScoringOp::unranked;
      });
}

CDIB_ENGINE void top_items(Device& device, const ScoringOp& op, const Shortlist& list, int* items, float* scores) {
  struct Entry {
    float score;
    int item;
  };
  const auto better = [&](Entry a, Entry b) {
    return a.score != b.score ? a.score > b.score : a.item >= 0 && list.tie_order[a.item] < list.tie_order[b.item];
  };
  // Each row keeps a heap with its worst entry on top, which starts full of empty entries.
  const MatrixView<Entry> heaps{device.take<Entry>(static_cast<std::size_t>(op.queries.rows) * list.k), op.queries.rows,
                                list.k};
  const auto offer = [&](int row, int item, float score) {
    Entry* heap = heaps.row(row);
    if (score < heap->score) return;
    if ((list.allowed != nullptr && list.allowed[item] == 0) || (list.denied != nullptr && list.denied[item] != 0))
      return;
    if (score == excluded_score && op.exclude_seen && has_seen(op, row, item)) return;
    constexpr float lowest = std::numeric_limits<float>::lowest();
    const Entry entry{score > lowest ? score : lowest, item};
    if (!better(entry, *heap)) return;
    std::pop_heap(heap, heap + list.k, better);
    heap[list.k - 1] = entry;
    std::push_heap(heap, heap + list.k, better);
  };

  stream_scores(
      device, op,
      [&](int row) {
        std::fill_n(heaps.row(row), list.k, Entry{excluded_score, -1});
      },
      [&](int row, Range stretch, const float* stretch_scores) {
        // Most runs hold nothing good enough, which a vector comparison shows at once.
        constexpr int run = 64;
        for (int first = 0; first < stretch.size(); first += run) {
          const int count = std::min(run, stretch.size() - first);
          if (count_reaching(stretch_scores + first, count, heaps(row, 0).score) == 0) continue;
          for (int i = first; i < first + count; ++i) offer(row, stretch.begin + i, stretch_scores[i]);
        }
      },
      [&](int row) {
        std::sort_heap(heaps.row(row), heaps.row(row) + list.k, better);
        for (int i = 0; i < list.k; ++i) {
          items[heaps.index(row, i)] = heaps(row, i).item;
          scores[heaps.index(row, i)] = heaps(row, i).score;
        }
      });
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
