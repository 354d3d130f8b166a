#pragma once

#include <algorithm>
#include <cstdint>

#include "cdib/backend/backends.hpp"
#include "cdib/core/matrix.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

struct Range {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
  bool contains(int i) const { return static_cast<unsigned>(i - begin) < static_cast<unsigned>(size()); }
};

/// One place in a team. Its share of a kernel is fixed, so results don't depend on which thread does it.
struct Member {
  int index = 0;
  int team = 1;

  Range share(int count, int multiple = 1) const {
    const auto edge = [&](std::int64_t i) {
      return std::min(count, round_up(static_cast<int>(count * i / team), multiple));
    };
    return {edge(index), edge(index + 1)};
  }
};

using TeamWork = void (*)(const void* context, Member);

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
