#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "cdib/data/lists.hpp"
#include "cdib/data/training_events.hpp"

namespace cdib::detail {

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
