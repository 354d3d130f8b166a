#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "cdib/backend/operations.hpp"

namespace cdib::detail::cuda {

/// Blocks that share a sum each write a part of it. These are `count` parts of `size` sums, `stride` apart.
struct Parts {
  const float* data;
  int count, size, stride;

  template <int AtOnce = 32>
  CDIB_SHARED float sum(int i) const {
    float total = 0;
    load_ahead<AtOnce>(
        count, [&](int part) { return data[std::ptrdiff_t{part} * stride + i]; },
        [&](int /*part*/, float value) { total += value; });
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
