#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cub/device/device_radix_sort.cuh>

#include "cdib/backend/cuda/late_sums.hpp"

// Each row of the table has one writer, so there are no atomics, and the order of additions is fixed. Few rows are
// simply searched. Many are sorted by their index, stably, and each run of one index is summed: a long one first in
// pieces.
namespace cdib::detail::cuda {

/// A block for each row. That of the first row with an index finds the others, and adds them all.
struct AddLikeRows {
  static constexpr int warps = 8;
  static constexpr int most_threads = warps * warp_size;
  static constexpr int share = 4;  // columns of a lane, and rows that it loads at once
  static constexpr int width = share * warp_size;
  struct Shared {
    OverBlock<int> over_block;
    float sums[warps][width];
  };

  Indices indices;
  ConstMatrix rows;
  Matrix table;

  __device__ void operator()(Shared& shared) const {
    const int index = indices[block_x()];
    int earlier = 0;
    for (int r = thread(); r < block_x(); r += most_threads) earlier += indices[r] == index ? 1 : 0;
    if (shared.over_block(Sum{}, earlier) > 0) return;

    const int first = block_y() * width;
    float sums[share] = {};
    for (int start = block_x() + warp() * warp_size; start < rows.rows; start += most_threads) {
      const bool like = start + lane() < rows.rows && indices[start + lane()] == index;
      for (unsigned left = __ballot_sync(0xFFFFFFFFU, like); left != 0;) {
        CDIB_UNROLL
        for (int i = 0; i < share; ++i, left &= left - 1)
          add_row(left != 0, start + __ffs(static_cast<int>(left)) - 1, first + lane(), sums);
      }
    }
    CDIB_UNROLL
    for (int j = 0; j < share; ++j) shared.sums[warp()][j * warp_size + lane()] = sums[j];
    __syncthreads();
    if (thread() >= width || first + thread() >= rows.cols) return;
    float total = table(index, first + thread());
    for (const auto& of_warp : shared.sums) total += of_warp[thread()];
    table(index, first + thread()) = total;
  }

 private:
  __device__ void add_row(bool exists, int r, int c, float (&sums)[share]) const {
    CDIB_UNROLL
    for (int j = 0; j < share; ++j) sums[j] += exists && c + j * warp_size < rows.cols ? rows(r, c + j * warp_size) : 0;
  }
};

struct NumberRows {
  int* numbers;

  CDIB_SHARED void operator()(int r) const { numbers[r] = r; }
};

struct Runs {
  static constexpr int piece = 16;  // pieces start where a run does, and at each multiple of this

  const unsigned* indices;
  const int* rows;
  Matrix sums;  // of each piece, at its first place

  CDIB_SHARED bool starts_run(int place) const { return place == 0 || indices[place - 1] != indices[place]; }

  /// The first place in (place, limit] that is not of the same run.
  CDIB_SHARED int end_of_run(int place, int limit) const {
    int inside = place;
    for (int outside = limit < sums.rows ? limit : sums.rows; inside + 1 < outside;) {
      const int middle = inside + (outside - inside) / 2;
      (indices[middle] == indices[place] ? inside : outside) = middle;
    }
    return inside + 1;
  }
};

struct SumPiece {
  Runs runs;
  ConstMatrix values;

  CDIB_SHARED void operator()(int place, int c) const {
    if (place % Runs::piece != 0 && !runs.starts_run(place)) return;
    const int end = runs.end_of_run(place, round_up(place + 1, Runs::piece));
    float sum = 0;
    for (int i = place; i < end; ++i) sum += values(runs.rows[i], c);
    runs.sums(place, c) = sum;
  }
};

struct AddRun {
  Runs runs;
  Matrix table;

  CDIB_SHARED void operator()(int place, int c) const {
    if (!runs.starts_run(place)) return;
    const int end = runs.end_of_run(place, runs.sums.rows);
    float sum = runs.sums(place, c);
    for (int i = round_up(place + 1, Runs::piece); i < end; i += Runs::piece) sum += runs.sums(i, c);
    table(static_cast<int>(runs.indices[place]), c) += sum;
  }
};

inline void scatter_add(Device& device, Indices indices, ConstMatrix rows, Matrix table) {
  if (rows.rows == 0) return;
  if (table.rows == 1) return sum_columns(device, rows, {table.data, true});
  if (rows.rows <= Device::limits.unsorted_rows)
    return launch(device, dim3(rows.rows, pieces(rows.cols, AddLikeRows::width)), AddLikeRows{indices, rows, table});

  int* numbers = device.take<int>(rows.rows);
  int* sorted_rows = device.take<int>(rows.rows);
  auto* sorted_indices = device.take<unsigned>(rows.rows);
  for_each_index(device, rows.rows, NumberRows{numbers});

  // Thrust's sort would allocate and wait. CUB's, given no scratch, only says how much it needs.
  const auto bits = static_cast<int>(std::bit_width(static_cast<unsigned>(table.rows - 1)));
  std::size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    check(cub::DeviceRadixSort::SortPairs(scratch, bytes, reinterpret_cast<const unsigned*>(indices.data),
                                          sorted_indices, numbers, sorted_rows, rows.rows, 0, bits, device.stream()),
          "sorting rows");
  };
  sort(nullptr);
  sort(device.take<std::byte>(bytes));

  const Runs runs{sorted_indices, sorted_rows, {device.take<float>(rows.size()), rows.rows, rows.cols}};
  for_each(device, rows.rows, rows.cols, SumPiece{runs, rows});
  for_each(device, rows.rows, rows.cols, AddRun{runs, table});
}

}  // namespace cdib::detail::cuda
