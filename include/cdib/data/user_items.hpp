#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "cdib/data/training_events.hpp"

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

/// The binary matrix of the training events: each user's distinct items, newest first.
struct UserItems {
  static constexpr std::size_t most_of_a_user = 4096;  // pairs cost its square

  Lists items;
  std::vector<std::int32_t> steps;  // for each entry, how many events or baskets followed the user's last on it

  explicit UserItems(const TrainingEvents& events) {
    const EventLog& log = *events.log;
    std::vector<std::int32_t> last_user(log.item_count(), -1);
    for (std::int32_t user = 0; user < log.user_count(); ++user) {
      const std::size_t limit = steps.size() + most_of_a_user;
      for (std::int32_t e = events.end[user] - 1, step = 0; e >= log.offsets[user] && steps.size() < limit; --e) {
        if (e + 1 < events.end[user] && !(log.has_baskets() && log.times[e] == log.times[e + 1])) ++step;
        if (last_user[log.items[e]] == user) continue;
        last_user[log.items[e]] = user;
        items.entries.push_back(log.items[e]);
        steps.push_back(step);
      }
      items.close_list();
    }
  }
};

}  // namespace cdib::detail
