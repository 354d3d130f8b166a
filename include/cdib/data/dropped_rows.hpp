#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cdib/data/event_log.hpp"

// The rows that the reader's conditions dropped from a log. A user has seen their items all the same.
namespace cdib::detail {

struct Rows {
  std::int32_t first = 0, count = 0;
};

/// A user's rows in `log.dropped` that are earlier than `time`.
inline Rows dropped_before(const EventLog& log, std::int32_t user, std::int64_t time) {
  const auto same_user = log.dropped ? log.dropped->user_ids.find(log.user_ids[user]) : std::nullopt;
  if (!same_user) return {};
  const EventLog& dropped = *log.dropped;
  const std::int32_t first = dropped.offsets[*same_user];
  const auto times = std::span(dropped.times).subspan(first, dropped.offsets[*same_user + 1] - first);
  return {first, static_cast<std::int32_t>(std::lower_bound(times.begin(), times.end(), time) - times.begin())};
}

/// Their items in the log's own numbers, with -1 for one that it lacks. The log must outlive it.
class DroppedItems {
 public:
  explicit DroppedItems(const EventLog& log) : log_(log) {
    if (!log.dropped) return;
    std::vector<std::int32_t> numbers(log.dropped->item_count());
    for (std::int32_t item = 0; item < log.dropped->item_count(); ++item)
      numbers[item] = log.item_ids.find(log.dropped->item_ids[item]).value_or(-1);
    for (const std::int32_t item : log.dropped->items) items_.push_back(numbers[item]);
  }

  std::span<const std::int32_t> before(std::int32_t user, std::int64_t time) const {
    const Rows rows = dropped_before(log_, user, time);
    return std::span(items_).subspan(rows.first, rows.count);
  }

 private:
  const EventLog& log_;
  std::vector<std::int32_t> items_;
};

}  // namespace cdib::detail
