#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>

#include "cdib/backend/cuda/loops.hpp"

// Sums over the rows of a batch, such as the gradients of weights: first in parts, side by side, and then the parts.
// What nothing reads before the optimiser is left to two kernels at the end of the backward pass.
namespace cdib::detail::cuda {

/// The last of some jobs whose first block is not after this one.
__device__ inline int job_of_block(const int* first_blocks, int count) {
  int last = 0;
  for (int beyond = count; last + 1 < beyond;) {
    const int middle = (last + beyond) / 2;
    (first_blocks[middle] <= block_x() ? last : beyond) = middle;
  }
  return last;
}

/// Sums with the same destination follow one another, and share their blocks.
struct AddLateSums {
  static constexpr int most_threads = 128;
  static constexpr int most_sums = 100;  // a kernel's arguments have 4 KiB

  LateSums::Sum sums[most_sums];
  int first_blocks[most_sums];
  int count;

  __device__ void operator()() const {
    const int last = job_of_block(first_blocks, count);
    const int i = (block_x() - first_blocks[last]) * most_threads + thread();
    if (i >= sums[last].parts.size) return;
    float total = sums[last].to[i];
    for (int s = last; s >= 0 && first_blocks[s] == first_blocks[last]; --s) total += sums[s].parts.sum(i);
    sums[last].to[i] = total;
  }
};

inline void add_sums(Device& device, std::span<LateSums::Sum> sums) {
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

/// A block for each tile of each part of several products.
struct MakeParts {
  static constexpr int most_threads = ProductTile::threads;
  static constexpr int most_products = 80;
  static constexpr int part_rows = 2 * ProductTile::depth;
  using Shared = ProductTile;

  LateSums::Product products[most_products];
  int first_blocks[most_products];
  int count;
  bool tf32;

  __device__ void operator()(ProductTile& product) const {
    const int job = job_of_block(first_blocks, count);
    const ConstMatrix left = products[job].left, right = products[job].right;
    const int block = block_x() - first_blocks[job], tiles = ProductTile::tiles(left.cols, right.cols);
    const int part = block / tiles, first = part * part_rows, rows = min(part_rows, left.rows - first);
    product(block % tiles, Side<false>{{left.row(first), rows, left.cols}},
            Side<false>{{right.row(first), rows, right.cols}}, tf32,
            PutCell{{products[job].parts + std::ptrdiff_t{part} * left.cols * right.cols}, right.cols});
  }
};

inline void make_parts(Device& device, std::span<const LateSums::Product> products) {
  for (std::size_t next = 0; next < products.size();) {
    MakeParts kernel{{}, {}, 0, device.tf32()};
    int blocks = 0;
    for (int& p = kernel.count; p < MakeParts::most_products && next < products.size(); ++p, ++next) {
      const LateSums::Product& product = kernel.products[p] = products[next];
      kernel.first_blocks[p] = blocks;
      blocks +=
          pieces(product.left.rows, MakeParts::part_rows) * ProductTile::tiles(product.left.cols, product.right.cols);
    }
    launch(device, dim3(blocks), kernel);
  }
}

inline void put_sum(Device& device, Parts parts, Gradient to) {
  if (to.adds && device.late_sums().covers(to.data)) return device.late_sums().waiting.push_back({parts, to.data});
  fuses(device, parts.size) ? chain(device, PutParts{parts, to})
                            : for_each_index(device, parts.size, PutParts{parts, to});
}

/// Adds left' right. Both must stay as they are until the late sums are made.
inline void add_product(Device& device, ConstMatrix left, ConstMatrix right, float* to) {
  const int count = pieces(left.rows, MakeParts::part_rows), size = left.cols * right.cols;
  const LateSums::Product product{left, right, device.take<float>(static_cast<std::size_t>(count) * size)};
  device.late_sums().covers(to) ? device.late_sums().products.push_back(product) : make_parts(device, {&product, 1});
  put_sum(device, {product.parts, count, size, size}, {to, true});
}

inline void sum_columns(Device& device, ConstMatrix values, Gradient to) {
  const StripSums sums(device, values.rows, values.cols);
  run_stage(device, SumColumns{values, sums});
  put_sum(device, sums.of_columns(0, values.cols), to);
}

template <class Work>
void with_late_sums(Device& device, std::span<const float> unread, const Work& work) {
  device.late_sums() = {unread.data(), unread.data() + unread.size()};
  try {
    device.fusing(work);
  } catch (...) {
    device.late_sums() = {};
    throw;
  }
  LateSums late = std::exchange(device.late_sums(), {});
  make_parts(device, late.products);
  add_sums(device, late.waiting);
}

}  // namespace cdib::detail::cuda
