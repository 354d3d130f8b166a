#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>

#include "cdib/backend/cuda/loops.hpp"
#include "cdib/backend/cuda/parts.hpp"

// Sums over the rows of a batch, such as the gradients of weights: first in parts, side by side, and then the parts.
namespace cdib::detail::cuda {

struct PutParts {
  Parts parts;
  Gradient to;

  CDIB_SHARED void operator()(int i) const { to.put(i, parts.sum(i)); }
};

inline void put_sum(Device& device, Parts parts, Gradient to) {
  if (to.adds && device.late_sums().covers(to.data)) return device.late_sums().waiting.push_back({parts, to.data});
  for_each_index(device, parts.size, PutParts{parts, to});
}

/// Sums with the same destination follow one another, and share their blocks.
struct AddLateSums {
  static constexpr int most_threads = 128;
  static constexpr int most_sums = 100;  // a kernel's arguments have 4 KiB

  LateSums::Sum sums[most_sums];
  int first_blocks[most_sums];
  int count;

  __device__ void operator()() const {
    int last = 0;
    for (int beyond = count; last + 1 < beyond;) {
      const int middle = (last + beyond) / 2;
      (first_blocks[middle] <= block_x() ? last : beyond) = middle;
    }
    const int i = (block_x() - first_blocks[last]) * most_threads + thread();
    if (i >= sums[last].parts.size) return;
    float total = sums[last].to[i];
    for (int s = last; s >= 0 && first_blocks[s] == first_blocks[last]; --s) total += sums[s].parts.sum(i);
    sums[last].to[i] = total;
  }
};

template <class Work>
void with_late_sums(Device& device, std::span<const float> unread, const Work& work) {
  device.late_sums() = {unread.data(), unread.data() + unread.size()};
  try {
    work();
  } catch (...) {
    device.late_sums() = {};
    throw;
  }
  auto sums = std::exchange(device.late_sums(), {}).waiting;
  std::stable_sort(sums.begin(), sums.end(), [](const auto& a, const auto& b) { return std::less()(a.to, b.to); });
  for (std::size_t next = 0; next < sums.size();) {
    AddLateSums kernel{};
    int blocks = 0;
    for (int& s = kernel.count; s < AddLateSums::most_sums && next < sums.size(); ++s, ++next) {
      const bool shares = s > 0 && sums[next].to == kernel.sums[s - 1].to;
      kernel.sums[s] = sums[next];
      kernel.first_blocks[s] = shares ? kernel.first_blocks[s - 1] : blocks;
      blocks = kernel.first_blocks[s] + pieces(sums[next].parts.size, AddLateSums::most_threads);
    }
    launch(device, dim3(blocks), kernel);
  }
}

/// A block sums 32 columns of term(r, c) over one strip of rows, and calls each term once.
template <class Term>
struct SumStrips {
  static constexpr int warps = 8;
  static constexpr int most_threads = warps * warp_size;
  using Shared = float[warps][warp_size];

  Term term;
  int rows, strip;
  Matrix sums;  // a row for each strip

  SumStrips(Device& device, int height, int cols, const Term& of)
      : term(of), rows(height), strip(std::max(32, pieces(height, 64))), sums{nullptr, pieces(rows, strip), cols} {
    sums.data = device.take<float>(sums.size());
  }

  int blocks() const { return sums.rows * pieces(sums.cols, warp_size); }
  Parts parts(int first, int count) const { return {sums.data + first, sums.rows, count, sums.cols}; }

  __device__ void operator()(Shared& of_warps) const { as_block(block_x(), of_warps); }

  __device__ void as_block(int block, Shared& of_warps) const {
    const int c = block / sums.rows * warp_size + lane();
    const int first = block % sums.rows * strip;
    const int end = c < sums.cols ? min(rows, first + strip) : 0;
    float sum = 0;
    for (int r = first + warp(); r < end; r += warps) sum += term(r, c);
    of_warps[warp()][lane()] = sum;
    __syncthreads();
    if (warp() != 0 || c >= sums.cols) return;
    for (int other = 1; other < warps; ++other) sum += of_warps[other][lane()];
    sums(block % sums.rows, c) = sum;
  }
};

template <class Term>
void sum_columns(Device& device, int rows, int cols, const Term& term, Gradient to) {
  const SumStrips<Term> strips(device, rows, cols, term);
  launch(device, dim3(strips.blocks()), strips);
  put_sum(device, strips.parts(0, cols), to);
}

}  // namespace cdib::detail::cuda
