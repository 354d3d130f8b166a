#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace cdib::detail {

/// Lists of numbers, one after another.
struct Lists {
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int32_t> entries{};

  std::int32_t size() const { return static_cast<std::int32_t>(offsets.size()) - 1; }
  std::span<const std::int32_t> operator[](std::int32_t list) const {
    return std::span(entries).subspan(offsets[list], offsets[list + 1] - offsets[list]);
  }
  void close_list() { offsets.push_back(std::ssize(entries)); }

  /// For each of `count` numbers, `label(list, place in the entries)` of where it stands, in their order.
  template <class Label>
  Lists inverted(std::int32_t count, const Label& label) const {
    Lists result{std::vector<std::int64_t>(count + 1), std::vector<std::int32_t>(entries.size())};
    for (const std::int32_t entry : entries) ++result.offsets[entry + 1];
    std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
    std::vector<std::int64_t> next = result.offsets;
    for (std::int32_t list = 0; list < size(); ++list) {
      for (std::int64_t i = offsets[list]; i < offsets[list + 1]; ++i)
        result.entries[next[entries[i]]++] = label(list, static_cast<std::int32_t>(i));
    }
    return result;
  }

  /// For each of `count` numbers, the lists that hold it.
  Lists transposed(std::int32_t count) const {
    return inverted(count, [](std::int32_t list, std::int32_t /*place*/) { return list; });
  }
};

}  // namespace cdib::detail
