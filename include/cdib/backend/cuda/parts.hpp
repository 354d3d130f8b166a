#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "cdib/core/matrix.hpp"

namespace cdib::detail::cuda {

/// Blocks that share a sum each write a part of it. These are `count` parts of `size` sums, `stride` apart.
struct Parts {
  const float* data;
  int count, size, stride;

  CDIB_SHARED float sum(int i) const {
    constexpr int at_once = 8;  // so that their loads are in flight together
    float total = 0;
    for (int first = 0; first < count; first += at_once) {
      CDIB_UNROLL
      for (int j = 0; j < at_once; ++j) total += first + j < count ? data[std::ptrdiff_t{first + j} * stride + i] : 0;
    }
    return total;
  }
};

/// Additions to memory that nothing reads yet. They wait, so that one kernel can make them all.
struct LateSums {
  struct Sum {
    Parts parts;
    float* to;
  };

  /// left' right, to be made in parts before those are added.
  struct Product {
    ConstMatrix left, right;
    float* parts;
  };

  const float *begin = nullptr, *end = nullptr;
  std::vector<Sum> waiting{};
  std::vector<Product> products{};

  bool covers(const float* to) const { return !std::less()(to, begin) && std::less()(to, end); }
};

}  // namespace cdib::detail::cuda
