#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "cdib/backend/host/device.hpp"
#include "cdib/core/portable.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// A row's reduction keeps this many partial results: two of the processor's vectors. These loops do without Eigen,
/// whose headers would be a large part of compiling a policy.
#if defined(__AVX512F__) && !defined(CDIB_DISPATCH)
constexpr int partials = 32;
#elif defined(__AVX__) || defined(CDIB_DISPATCH)
constexpr int partials = 16;
#else
constexpr int partials = 8;
#endif

template <int Count>
CDIB_INLINE float pairwise_sum(float* values) {
  if constexpr (Count == 1) {
    return values[0];
  } else {
    CDIB_SIMD
    for (int i = 0; i < Count / 2; ++i) values[i] += values[i + Count / 2];
    return pairwise_sum<Count / 2>(values);
  }
}

template <class Function>
void for_each(Device& device, int rows, int cols, const Function& function) {
  as_team(device.team_for(std::int64_t{rows} * cols), [&](Member member) {
    const Function local = function;  // a copy that no store in the loop can alias
    const int width = cols;
    const Range mine = member.share(rows);
    for (int r = mine.begin; r < mine.end; ++r) {
      CDIB_SIMD
      for (int c = 0; c < width; ++c) local(r, c);
    }
  });
}

/// For a function with a loop of its own around the columns, which `for_each` could not vectorise.
template <class Function>
void for_each_stretch(Device& device, int rows, int cols, const Function& function) {
  as_team(device.team_for(std::int64_t{rows} * cols), [&](Member member) {
    const Function local = function;
    const Range mine = member.share(rows);
    for (int r = mine.begin; r < mine.end; ++r) local(r, 0, cols);
  });
}

template <class Term, class Store>
void sum_rows(Device& device, int rows, int cols, const Term& term, const Store& store) {
  as_team(device.team_for(std::int64_t{rows} * cols), [&](Member member) {
    const Term local = term;
    const Range mine = member.share(rows);
    for (int r = mine.begin; r < mine.end; ++r) {
      float sums[partials] = {};
      int c = 0;
      for (; c + partials <= cols; c += partials) {
        CDIB_SIMD
        for (int lane = 0; lane < partials; ++lane) sums[lane] += local(r, c + lane);
      }
      float total = pairwise_sum<partials>(sums);
      for (; c < cols; ++c) total += local(r, c);
      store(r, total);
    }
  });
}

template <class Term, class Store>
void max_rows(Device& device, int rows, int cols, const Term& term, const Store& store) {
  as_team(device.team_for(std::int64_t{rows} * cols), [&](Member member) {
    const Term local = term;
    const Range mine = member.share(rows);
    for (int r = mine.begin; r < mine.end; ++r) {
      float tops[partials];
      std::fill_n(tops, partials, local(r, 0));
      int c = 0;
      for (; c + partials <= cols; c += partials) {
        CDIB_SIMD
        for (int lane = 0; lane < partials; ++lane) {
          const float value = local(r, c + lane);
          tops[lane] = math::select(value > tops[lane], value, tops[lane]);
        }
      }
      for (; c < cols; ++c) tops[0] = std::max(tops[0], local(r, c));
      store(r, *std::max_element(tops, tops + partials));
    }
  });
}

/// Each row of the table belongs to one thread, so there are no atomics and the order of additions is fixed.
inline void scatter_add(Device& device, Indices indices, ConstMatrix rows, Matrix table) {
  as_team(device.team_for(rows.size()), [&](Member member) {
    const int width = rows.cols;
    for (int r = 0; r < rows.rows; ++r) {
      if (indices[r] % member.team != member.index) continue;
      const float* from = rows.row(r);
      float* to = table.row(indices[r]);
      CDIB_SIMD
      for (int c = 0; c < width; ++c) to[c] += from[c];
    }
  });
}

inline void sum_segments(Device& device, const Segments& segments, ConstMatrix x, Gradient out) {
  as_team(device.team_for(x.size()), [&](Member member) {
    const int width = x.cols;
    // Segments may grow or shrink along the list, so the members take turns.
    for (int s = member.index; s < segments.count; s += member.team) {
      float* sum = out.data + x.index(s, 0);
      if (!out.adds) std::fill_n(sum, width, 0.F);
      for (int entry = segments.offsets[s]; entry < segments.offsets[s + 1]; ++entry) {
        const float* row = x.row(segments.row(entry));
        const float weight = segments.weight(entry);
        CDIB_SIMD
        for (int c = 0; c < width; ++c) sum[c] += weight * row[c];
      }
    }
  });
}

inline void first_places(Device& /*device*/, Indices indices, int* places) {
  for (int r = indices.count - 1; r >= 0; --r) places[indices[r]] = r;
}

template <class Work>
void with_late_sums(Device& /*device*/, std::span<const float> /*unread*/, const Work& work) {
  work();
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
