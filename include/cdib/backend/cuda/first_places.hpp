#pragma once

#include "cdib/backend/cuda/loops.hpp"

namespace cdib::detail::cuda {

/// The least of some integers is the same in any order, so these atomics repeat.
struct ClaimPlace {
  static constexpr int most_threads = 256;

  Indices indices;
  int* places;
  bool resets;

  __device__ void operator()() const {
    const int place = block_x() * threads() + thread();
    if (place >= indices.count) return;
    if (resets) {
      atomicExch(places + indices[place], place);
    } else {
      atomicMin(places + indices[place], place);
    }
  }
};

inline void first_places(Device& device, Indices indices, int* places) {
  for (const bool resets : {true, false})
    launch(device, dim3(pieces(indices.count, ClaimPlace::most_threads)), ClaimPlace{indices, places, resets});
}

}  // namespace cdib::detail::cuda
