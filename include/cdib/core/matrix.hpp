#pragma once

#include <cstddef>
#include <type_traits>

#include "cdib/core/portable.hpp"

namespace cdib::detail {

/// A view of contiguous rows in a backend's memory.
template <class T>
struct MatrixView {
  T* data = nullptr;
  int rows = 0;
  int cols = 0;

  template <class U, class = std::enable_if_t<std::is_same_v<U, const T>>>
  CDIB_SHARED operator MatrixView<U>() const {
    return {data, rows, cols};
  }

  CDIB_SHARED std::ptrdiff_t size() const { return std::ptrdiff_t{rows} * cols; }
  CDIB_SHARED std::ptrdiff_t index(int r, int c) const { return std::ptrdiff_t{r} * cols + c; }
  CDIB_SHARED T* row(int r) const { return data + index(r, 0); }
  CDIB_SHARED T& operator()(int r, int c) const { return data[index(r, c)]; }
};

using Matrix = MatrixView<float>;
using ConstMatrix = MatrixView<const float>;

/// A view of a list in a backend's memory.
template <class T>
struct List {
  const T* data = nullptr;
  int count = 0;

  CDIB_SHARED T operator[](int i) const { return data[i]; }
};

using Indices = List<int>;

template <class Integer>
CDIB_SHARED constexpr Integer round_up(Integer value, Integer multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

}  // namespace cdib::detail
