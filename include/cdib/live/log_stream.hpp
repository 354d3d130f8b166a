#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "cdib/data/dropped_rows.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/live/network.hpp"

namespace cdib::detail::live {

/// Some of a log's baskets, or else its events, in the order of time, and of the log within a tie. Each has its user's
/// earlier events as its history. The log must outlive it.
class LogStream {
 public:
  static constexpr std::int32_t whole_history = INT32_MAX;

  /// Takes the events for which `wanted(user, event, time)` holds. All its times are in `unit`. A history is cut to its
  /// last `reach` events, and has its dropped rows only if it is whole.
  template <class Wanted>
  LogStream(const EventLog& log, TimeUnit unit, const Wanted& wanted, std::int32_t reach = whole_history) : log_(log) {
    const auto time_of = [&](std::int32_t e) { return convert_time(log.times[e], log.time_unit, unit); };
    for (std::int32_t user = 0; user < log.user_count(); ++user) {
      std::int32_t next = log.offsets[user];  // the first event that isn't in the columns
      for (std::int32_t e = next; e < log.offsets[user + 1]; ++e) {
        if (!wanted(user, e, time_of(e))) continue;
        const bool joins = log.has_baskets() && next == e && e > log.offsets[user] && log.times[e] == log.times[e - 1];
        const std::int32_t length = std::min(e - log.offsets[user], reach);
        for (next = std::max(next, e - length); next <= e; ++next) {
          items_.push_back(log.item_ids[log.items[next]]);
          times_.push_back(time_of(next));
          if (!log.types.empty()) types_.push_back(log.type_ids[log.types[next]]);
        }
        if (!joins)
          entries_.push_back(
              {times_.back(), e, user, static_cast<std::int32_t>(items_.size()) - 1 - length, length, 0});
        ++entries_.back().size;
      }
    }
    std::ranges::sort(entries_, {}, [](const Entry& entry) { return std::pair(entry.time, entry.number); });
    if (reach != whole_history) return;
    for (const Entry& entry : entries_) {
      if (is_long(entry) && !seen_.contains(entry.user)) seen_[entry.user] = all_seen_by(entry.user);
    }
    if (!log.dropped) return;
    for (const std::int32_t item : log.dropped->items) dropped_.push_back(log.dropped->item_ids[item]);
  }

  std::size_t size() const { return entries_.size(); }
  std::int64_t time(std::size_t i) const { return entries_[i].time; }

  /// The number in the log of its first event.
  std::int32_t number(std::size_t i) const { return entries_[i].number; }

  Basket operator[](std::size_t i) const {
    const auto [time, number, user, first, length, size] = entries_[i];
    const auto part = [](const auto& column, std::int32_t from, std::int32_t count) {
      return column.empty() ? std::span(column) : std::span(column).subspan(from, count);
    };
    return {part(items_, first + length, size),
            time,
            {recent_part(part(items_, first, length)), recent_part(part(times_, first, length)), log_.user_ids[user],
             recent_part(part(types_, first, length)), also_seen(entries_[i])},
            part(types_, first + length, size)};
  }

 private:
  struct Entry {
    std::int64_t time;
    std::int32_t number, user;
    std::int32_t first, length;  // of its history in the columns
    std::int32_t size;           // of the basket, which follows there
  };

  /// A user's distinct items, those of dropped rows included, and the first event whose history has each.
  struct Seen {
    std::vector<std::string_view> items;
    std::vector<std::int32_t> since;
  };

  Rows dropped_before(const Entry& entry) const {
    return detail::dropped_before(log_, entry.user, log_.times[entry.number]);
  }

  bool is_long(const Entry& entry) const {
    return std::cmp_greater(std::max(entry.length, dropped_before(entry).count), longest_history);
  }

  Seen all_seen_by(std::int32_t user) const {
    Seen seen;
    std::unordered_set<std::string_view> met;
    const Rows dropped = detail::dropped_before(log_, user, INT64_MAX);
    for (std::int32_t e = log_.offsets[user], row = dropped.first; e < log_.offsets[user + 1]; ++e) {
      const auto meet = [&](std::string_view item) {
        if (!met.insert(item).second) return;
        seen.items.push_back(item);
        seen.since.push_back(e);
      };
      if (e > log_.offsets[user]) meet(log_.item_ids[log_.items[e - 1]]);
      for (; row < dropped.first + dropped.count && log_.dropped->times[row] < log_.times[e]; ++row)
        meet(log_.dropped->item_ids[log_.dropped->items[row]]);
    }
    return seen;
  }

  std::span<const std::string_view> also_seen(const Entry& entry) const {
    if (const auto found = seen_.find(entry.user); found != seen_.end() && is_long(entry)) {
      const Seen& seen = found->second;
      return std::span(seen.items).first(std::ranges::upper_bound(seen.since, entry.number) - seen.since.begin());
    }
    const Rows dropped = dropped_.empty() ? Rows{} : dropped_before(entry);
    return std::span(dropped_).subspan(dropped.first, dropped.count);
  }

  const EventLog& log_;
  std::map<std::int32_t, Seen> seen_;  // of the users with a long history
  std::vector<Entry> entries_;
  std::vector<std::string_view> items_, types_, dropped_;
  std::vector<std::int64_t> times_;
};

/// The network's scores for a stream's events, worked out a batch at a time as they are asked for.
class ScoredStream {
 public:
  /// `needed` are the places in the stream that may be asked for, rising.
  ScoredStream(const LogStream& stream, std::vector<std::size_t> needed, const Network& network, int threads)
      : stream_(stream), needed_(std::move(needed)), network_(network), threads_(threads) {}

  /// Good until the next call.
  const NetworkScores& operator[](std::size_t place) {
    const auto index = static_cast<std::size_t>(std::ranges::lower_bound(needed_, place) - needed_.begin());
    if (index < first_ || index >= first_ + batch_.size()) {
      std::vector<History> histories;
      for (std::size_t i = index; i < std::min(index + network_.batch(), needed_.size()); ++i)
        histories.push_back(stream_[needed_[i]].history);
      batch_ = network_.score(histories, threads_);
      first_ = index;
    }
    return batch_.at(index - first_);
  }

 private:
  const LogStream& stream_;
  std::vector<std::size_t> needed_;
  const Network& network_;
  int threads_;
  std::size_t first_ = 0;
  std::vector<NetworkScores> batch_;
};

}  // namespace cdib::detail::live
