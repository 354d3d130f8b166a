#pragma once

#include "cdib/backend/cuda/block.hpp"

namespace cdib::detail::cuda {

/// One block, since all places are set before any is lowered. The least of some integers is the same in any order, so
/// these atomics repeat.
template <class IndexAt>
struct FirstPlaces {
  static constexpr int most_threads = 1024;

  IndexAt index_at;  // called twice for each place, by the same thread
  int count;
  int* places;

  __device__ void operator()() const {
    for (int place = thread(); place < count; place += threads()) atomicExch(places + index_at(place), place);
    __syncthreads();
    for (int place = thread(); place < count; place += threads()) atomicMin(places + index_at(place), place);
  }
};

template <class IndexAt>
void first_places(Device& device, int count, const IndexAt& index_at, int* places) {
  launch(device, dim3(1), FirstPlaces<IndexAt>{index_at, count, places}, count <= 1024 ? 256 : 1024);
}

struct Listed {
  Indices indices;

  __device__ int operator()(int place) const { return indices[place]; }
};

inline void first_places(Device& device, Indices indices, int* places) {
  first_places(device, indices.count, Listed{indices}, places);
}

}  // namespace cdib::detail::cuda
