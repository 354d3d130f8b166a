#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iomanip>
#include <iterator>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/time_unit.hpp"
#include "cdib/data/vocabulary.hpp"

namespace cdib {

/// Who chose what and when. User u's events are [offsets[u], offsets[u + 1]), ordered by time and then by input row.
struct EventLog {
  Vocabulary user_ids{}, item_ids{};
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> items{};
  std::vector<std::int64_t> times{};
  TimeUnit time_unit = TimeUnit::order;

  Vocabulary type_ids{};                    ///< Such as "view" and "purchase", the commonest first.
  std::vector<std::uint8_t> types{};        ///< One for each event; or none.
  std::vector<std::string> target_types{};  ///< Those that are predicted and scored; by default all.
  /// Whether a user's events of one time are a basket: they have no order, and are not each other's history. Where it
  /// is unset, they are if at least 70% of the cases are tied.
  std::optional<bool> baskets{};
  std::shared_ptr<const EventLog> dropped{};  ///< The rows that the reader's conditions dropped. They count as seen.

  bool has_baskets() const { return baskets.value_or(false); }
  std::int32_t user_count() const { return user_ids.size(); }
  std::int32_t item_count() const { return item_ids.size(); }
  std::int32_t event_count() const { return static_cast<std::int32_t>(items.size()); }
};

namespace detail {

inline constexpr std::size_t max_id_bytes = 4096;
inline constexpr std::size_t max_events = std::numeric_limits<std::int32_t>::max();

inline constexpr std::int32_t most_types = 64;

/// A log without users, items or events, whose events are to be taken from `other`.
inline EventLog empty_like(const EventLog& other) {
  return {.time_unit = other.time_unit,
          .type_ids = other.type_ids,
          .target_types = other.target_types,
          .baskets = other.baskets,
          .dropped = other.dropped};
}

/// `item` is the event's item in the numbers of `to`.
inline void copy_event(const EventLog& from, std::int32_t event, std::int32_t item, EventLog& to) {
  to.items.push_back(item);
  to.times.push_back(from.times[event]);
  if (!from.types.empty()) to.types.push_back(from.types[event]);
}

inline std::int32_t user_of(const EventLog& log, std::int32_t event) {
  const auto after = std::upper_bound(log.offsets.begin(), log.offsets.end(), event);
  return static_cast<std::int32_t>(after - log.offsets.begin()) - 1;
}

/// Orders the events [begin, end) by `key(event)`, and keeps the order of equals.
template <class Key>
void sort_events(EventLog& log, std::int32_t begin, std::int32_t end, const Key& key) {
  std::vector<std::pair<std::int64_t, std::int32_t>> order;
  order.reserve(end - begin);
  for (std::int32_t e = begin; e < end; ++e) order.emplace_back(key(e), e - begin);
  std::sort(order.begin(), order.end());
  const auto reorder = [&](auto& column) {
    const std::vector before(column.begin() + begin, column.begin() + end);
    for (std::int32_t e = begin; e < end; ++e) column[e] = before[order[e - begin].second];
  };
  reorder(log.items);
  reorder(log.times);
  if (!log.types.empty()) reorder(log.types);
}

/// The same by time. Most users have few events, for which an insertion sort needs no memory.
inline void sort_by_time(EventLog& log, std::int32_t begin, std::int32_t end) {
  if (std::is_sorted(log.times.begin() + begin, log.times.begin() + end)) return;
  if (end - begin > 32 || !log.types.empty())
    return sort_events(log, begin, end, [&](std::int32_t e) { return log.times[e]; });
  for (std::int32_t e = begin + 1; e < end; ++e) {
    const std::int64_t time = log.times[e];
    const std::int32_t item = log.items[e];
    std::int32_t place = e;
    for (; place > begin && log.times[place - 1] > time; --place) {
      log.times[place] = log.times[place - 1];
      log.items[place] = log.items[place - 1];
    }
    log.times[place] = time;
    log.items[place] = item;
  }
}

/// Raw ids on their way to being numbers, which they get a batch at a time.
class IdColumn {
 public:
  Vocabulary ids{};
  std::vector<std::int32_t> numbers{};

  void push(std::string_view id) {
    waiting_.append(id);
    ends_[count_++] = waiting_.size();
    if (count_ == batch) flush();
  }

  /// `memo` holds the id's number, or gets it; until then it is -1, and `id` is read.
  void push(std::string_view id, std::int32_t& memo) {
    if (count_ > 0) flush();
    if (memo < 0) memo = ids.add(id);
    numbers.push_back(memo);
  }

  /// Brings `ids` and `numbers` up to date.
  void flush() {
    std::array<std::string_view, batch> views;
    for (std::size_t i = 0, begin = 0; i < count_; begin = ends_[i++]) views[i] = {&waiting_[begin], ends_[i] - begin};
    ids.add_all({views.data(), std::exchange(count_, 0)}, numbers);
    waiting_.clear();
  }

 private:
  static constexpr std::size_t batch = 64;

  std::string waiting_;
  std::array<std::size_t, batch> ends_{};
  std::size_t count_ = 0;
};

/// Events in the order of their arrival, before they are grouped by user.
struct EventRows {
  IdColumn users{}, items{};
  std::vector<std::int64_t> times{};
  Vocabulary type_ids{};
  std::vector<std::uint8_t> types{};  // one for each row; or none

  /// Of the row that was added last.
  void add_type(std::string_view type) {
    types.push_back(static_cast<std::uint8_t>(type_ids.add(type)));
    if (type_ids.size() > most_types)
      throw InputError(concat("there are more than ", most_types, " event types; is the type's column the right one?"));
  }

  void add(std::string_view user, std::string_view item, std::int64_t time) {
    add_time(time);
    users.push(user);
    items.push(item);
  }

  void reserve(std::size_t rows) {
    users.numbers.reserve(rows);
    items.numbers.reserve(rows);
    times.reserve(rows);
  }

  void add_time(std::int64_t time) {
    if (times.size() == max_events) throw InputError(concat("too many events: the limit is ", max_events));
    times.push_back(time);
  }

  void flush() {
    users.flush();
    items.flush();
  }
};

/// The commonest type comes first, since it stands in for a missing or unknown one.
inline void number_types_by_count(EventLog& log, const Vocabulary& ids) {
  std::vector<std::pair<std::int64_t, std::string_view>> counted;
  counted.reserve(ids.size());
  for (std::int32_t type = 0; type < ids.size(); ++type) counted.emplace_back(0, ids[type]);
  for (const std::uint8_t type : log.types) --counted[type].first;
  std::sort(counted.begin(), counted.end());
  std::array<std::uint8_t, most_types> numbers{};
  for (const auto& one : counted)
    numbers[ids.find(one.second).value()] = static_cast<std::uint8_t>(log.type_ids.add(one.second));
  for (std::uint8_t& type : log.types) type = numbers[type];
}

/// A counting sort by user, which keeps the rows' order, and then a stable sort by time.
inline EventLog group_by_user(EventRows rows, TimeUnit unit) {
  rows.flush();
  EventLog log{.user_ids = std::move(rows.users.ids), .item_ids = std::move(rows.items.ids), .time_unit = unit};
  log.offsets.assign(static_cast<std::size_t>(log.user_count()) + 1, 0);
  for (const std::int32_t user : rows.users.numbers) ++log.offsets[user + 1];
  std::partial_sum(log.offsets.begin(), log.offsets.end(), log.offsets.begin());

  std::vector<std::int32_t> places = std::move(rows.users.numbers), next = log.offsets;
  for (std::int32_t& user_then_place : places) user_then_place = next[user_then_place]++;
  // One column at a time, each freed before the next, to keep the peak of memory low.
  const auto moved_into_place = [&](auto column) {
    decltype(column) placed(column.size());
    for (std::size_t row = 0; row < column.size(); ++row) {
      __builtin_prefetch(&placed[places[std::min(row + 32, column.size() - 1)]], 1);
      placed[places[row]] = column[row];
    }
    return placed;
  };
  log.items = moved_into_place(std::move(rows.items.numbers));
  log.times = moved_into_place(std::move(rows.times));
  if (!rows.types.empty()) {
    log.types = moved_into_place(std::move(rows.types));
    number_types_by_count(log, rows.type_ids);
  }
  for (std::int32_t user = 0; user < log.user_count(); ++user)
    sort_by_time(log, log.offsets[user], log.offsets[user + 1]);
  return log;
}

template <class Id>
auto id_text(const Id& id) {
  if constexpr (std::is_integral_v<Id>) {
    return std::to_string(id);
  } else {
    return std::string_view(id);
  }
}

/// A 64-bit hash that is the same on every platform, which std::hash is not.
class StableHash {
 public:
  StableHash& add(std::uint64_t word) {
    state_ = (state_ ^ word) * 0x9e3779b97f4a7c15U + 1;
    state_ ^= state_ >> 29U;
    return *this;
  }
  StableHash& add(std::string_view text) {
    for (const char c : text) add(static_cast<unsigned char>(c));
    return add(text.size());
  }
  std::uint64_t value() const { return state_; }

 private:
  std::uint64_t state_ = 0xcbf29ce484222325U;
};

}  // namespace detail

/// A log from a program's own columns: spans, vectors or arrays of strings or of integers. Without `times`, the
/// order of the rows is the order in time. `types` are optional too.
template <class Users, class Items, class Types = std::vector<std::string>>
EventLog events_from_columns(const Users& users, const Items& items, std::span<const std::int64_t> times = {},
                             TimeUnit unit = TimeUnit::seconds, const Types& types = {}) {
  const std::size_t count = std::size(users);
  if (std::size(items) != count || (!times.empty() && times.size() != count)) {
    throw InputError(detail::concat("the columns differ in length: ", count, " users, ", std::size(items),
                                    " items and ", times.size(), " times"));
  }
  if (!std::empty(types) && std::size(types) != count)
    throw InputError(
        detail::concat("the columns differ in length: ", count, " users and ", std::size(types), " types"));
  detail::EventRows rows;
  for (std::size_t row = 0; row < count; ++row) {
    const auto user = detail::id_text(users[row]);
    const auto item = detail::id_text(items[row]);
    if (user.empty() || item.empty() || std::max(user.size(), item.size()) > detail::max_id_bytes) {
      throw InputError(detail::concat("row ", row, " of the columns has an id that is empty or longer than ",
                                      detail::max_id_bytes, " bytes"));
    }
    rows.add(user, item, times.empty() ? static_cast<std::int64_t>(row) : times[row]);
    if (std::empty(types)) continue;
    const auto type = detail::id_text(types[row]);
    if (type.empty()) throw InputError(detail::concat("row ", row, " of the columns has an empty type"));
    rows.add_type(type);
  }
  return detail::group_by_user(std::move(rows), times.empty() ? TimeUnit::order : unit);
}

/// Sixteen hex digits that change with any raw id, type or time, and the order of users or events.
inline std::string fingerprint(const EventLog& log) {
  std::vector<std::uint64_t> item_hashes(log.item_count());
  for (std::int32_t item = 0; item < log.item_count(); ++item) {
    item_hashes[item] = detail::StableHash().add(log.item_ids[item]).value();
  }
  detail::StableHash hash;
  hash.add(name_of(log.time_unit));
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    hash.add(log.user_ids[user]).add(log.offsets[user + 1]);
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      hash.add(item_hashes[log.items[e]]).add(log.times[e]);
      if (!log.types.empty()) hash.add(log.type_ids[log.types[e]]);
    }
  }
  return detail::concat(&std::hex, std::setfill('0'), std::setw(16), hash.value());
}

}  // namespace cdib
