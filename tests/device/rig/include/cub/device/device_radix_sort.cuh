#pragma once

// Stands in for CUB's sort, with Thrust's on the host.

#include <cuda_runtime.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <algorithm>

namespace cub {

struct DeviceRadixSort {
  /// Stable, and by the bits from `begin_bit` up to `end_bit` alone.
  static cudaError_t SortPairs(void* scratch, std::size_t& bytes, const unsigned* keys, unsigned* sorted_keys,
                               const int* values, int* sorted_values, int count, int begin_bit, int end_bit,
                               cudaStream_t stream) {
    const std::size_t needed = 8 * static_cast<std::size_t>(count) + 1;
    if (scratch == nullptr) {
      bytes = needed;
      return cudaSuccess;
    }
    if (bytes < needed || !rig::on_device(scratch, bytes) || begin_bit >= end_bit) return cudaErrorInvalidValue;
    rig::enqueue(stream, [=] {
      const auto bits = [=](unsigned key) { return key << (32 - end_bit) >> (32 - end_bit + begin_bit); };
      std::copy_n(keys, count, sorted_keys);
      std::copy_n(values, count, sorted_values);
      thrust::stable_sort_by_key(thrust::device, sorted_keys, sorted_keys + count, sorted_values,
                                 [=](unsigned a, unsigned b) { return bits(a) < bits(b); });
    });
    return cudaSuccess;
  }
};

}  // namespace cub
