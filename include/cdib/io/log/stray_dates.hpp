#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "cdib/data/event_log.hpp"

// A few events far after all others would pass for a model's present, and an update would find nothing newer.
namespace cdib::detail {

inline std::size_t most_stray_dates(std::size_t events) {
  return std::max(std::min<std::size_t>(events / 20, 1000), events / 1000);
}

/// The last time before such events. Their gap is a month and five times the others'
/// span, or else a year and either that span or 100 mean gaps.
inline std::optional<std::int64_t> end_before_stray_dates(const std::vector<std::int64_t>& times, TimeUnit unit) {
  if (unit == TimeUnit::order || times.size() < 20) return std::nullopt;
  const std::size_t few = most_stray_dates(times.size());
  std::vector<std::int64_t> latest(few + 1), earliest(few + 1);
  std::ranges::partial_sort_copy(times, earliest);
  // From the end, since most logs rise.
  std::partial_sort_copy(times.rbegin(), times.rend(), latest.begin(), latest.end(), std::greater());
  const auto years = [&](std::int64_t time) { return static_cast<double>(time) / ticks_per_day(unit) / 365; };
  const double fraction = std::min(1., 100 / static_cast<double>(times.size()));
  for (std::size_t count = few; count > 0; --count) {
    const double end = years(latest[count]), span = end - years(earliest.back());
    if (years(latest[count - 1]) - end >= std::min(std::max(1. / 12, 5 * span), std::max(1., fraction * span)))
      return latest[count];
  }
  return std::nullopt;
}

/// By more than any time zone explains.
inline bool is_in_the_future(std::int64_t time, TimeUnit unit) {
  return static_cast<double>(time) / ticks_per_day(unit) > static_cast<double>(std::time(nullptr)) / 86'400 + 2;
}

/// `rows` rise. An empty column stays so.
template <class T>
void erase_rows(std::vector<T>& column, const std::vector<std::size_t>& rows) {
  if (column.empty() || rows.empty()) return;
  std::size_t kept = 0;
  for (std::size_t row = 0, next = 0; row < column.size(); ++row) {
    if (next < rows.size() && rows[next] == row) {
      ++next;
    } else {
      column[kept++] = column[row];
    }
  }
  column.resize(kept);
}

/// Leaves the ids and their numbers as if those rows had never been read.
template <class Number>
void erase_rows(Vocabulary& ids, std::vector<Number>& numbers, const std::vector<std::size_t>& rows) {
  erase_rows(numbers, rows);
  const Vocabulary before = std::exchange(ids, {});
  std::vector<std::int32_t> renumbered(before.size(), -1);
  for (Number& number : numbers) {
    if (renumbered[number] < 0) renumbered[number] = ids.add(before[number]);
    number = static_cast<Number>(renumbered[number]);
  }
}

inline void erase_rows(EventRows& events, const std::vector<std::size_t>& rows) {
  erase_rows(events.users.ids, events.users.numbers, rows);
  erase_rows(events.items.ids, events.items.numbers, rows);
  erase_rows(events.type_ids, events.types, rows);
  erase_rows(events.times, rows);
}

}  // namespace cdib::detail
