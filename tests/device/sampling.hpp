#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "backend/fixture.hpp"
#include "cdib/backend/cuda.hpp"

namespace cdib::detail::testing {

/// Compares the backend's own sampling with the version that is made of loops, for windows of these lengths.
inline void check_sampling(cuda::Device& device, const std::vector<int>& lengths, int negatives, int catalogue) {
  Fixture make(device);
  std::vector<int> starts{0}, seen_counts;
  std::vector<float> row_weights;
  for (const int length : lengths) {
    starts.push_back(starts.back() + length);
    for (int i = 0, seen = make.below(catalogue / 2); i < length; ++i) {
      seen_counts.push_back(seen = std::min(seen + make.below(3), catalogue));
      row_weights.push_back(make.below(4) > 0 ? 0.1F : 0);
    }
  }
  const int rows = starts.back(), count = negatives + rows, windows = static_cast<int>(lengths.size());
  const auto offsets = make.mirror(starts), targets = make.integers(rows, catalogue);
  const auto weights = make.mirror(row_weights), shares = make.floats(catalogue, 1, 0, 0.01F),
             total = make.floats(1, 1, 1, 9);
  const Histories<cuda::Device> histories{make.mirror(make.permutation(catalogue)), make.mirror(std::vector<int>(rows)),
                                          make.mirror(seen_counts)};
  const Draws draws = make.dropout(true).on_device.draws;

  const auto results = [&](void (*sample)(cuda::Device&, const SamplingOp&)) {
    const std::size_t size = catalogue + (8 + windows) * count;
    const auto memory = zeros_on<int>(device, size);
    const auto corrections = zeros_on<float>(device, count);
    int* next = memory.data();
    const auto integers = [&](int wanted) { return std::exchange(next, next + wanted); };
    int *items = integers(count), *places = integers(catalogue);
    const PlaceTargets placed{offsets.data(), weights.data(), histories.lists(),  {items, count},
                              places,         negatives,      integers(rows),     integers(windows * count),
                              integers(rows), integers(rows), integers(2 * rows), integers(rows),
                              integers(rows)};
    sample(device, {{draws, negatives, catalogue, targets.data(), weights.data(), items},
                    places,
                    {{items, count}, places, shares.data(), total.data(), -0.5, corrections.data()},
                    placed,
                    windows});

    // What lies past a window's list of others is scratch.
    std::vector<int> all = copy_from(device, memory.data(), size);
    const std::vector<int> others = copy_from(device, placed.others, 2 * rows);
    std::fill_n(all.begin() + (placed.others - memory.data()), 2 * rows, 0);
    for (int r = 0; r < rows; ++r) {
      const auto first = others.begin() + all[placed.others_begin - memory.data() + r];
      all.insert(all.end(), first, first + all[placed.others_count - memory.data() + r]);
    }
    return std::pair(all, copy_from(device, corrections.data(), count));
  };
  CHECK((results(&cuda::sample_candidates) == results(&detail::sample_candidates<cuda::Device>)));
}

}  // namespace cdib::detail::testing
