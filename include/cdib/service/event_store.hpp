#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <mutex>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/data/event_log.hpp"
#include "cdib/serve/query.hpp"
#include "cdib/service/sqlite.hpp"

namespace cdib::detail::service {

/// The store's times count nanoseconds from 1970, so that it outlives any model's unit.
inline std::int64_t clock_time() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// For a model that knows only an order, any unit keeps that.
inline TimeUnit unit_for(TimeUnit of_model) { return of_model == TimeUnit::order ? TimeUnit::nanoseconds : of_model; }

struct Event {
  std::string user{}, item{}, type{}, id{};  // the last two may be empty
  std::int64_t time = 0;
  std::int64_t number = 0, post = 0;  // the store's: its place in the order of arrival, and what came in one request
};

/// The events of a service, in SQLite. Any thread may call it, and reading waits for no disk.
class EventStore {
 public:
  static constexpr std::int64_t application = 0x63646962, version = 1;  // "cdib"
  static constexpr std::int64_t last = std::numeric_limits<std::int64_t>::max();

  static void require_format(Database& database) {
    if (database.number("PRAGMA application_id") != application)
      throw InputError(database.name() + " is an SQLite database, but not a store of `cdib serve`");
    if (database.number("PRAGMA user_version") > version)
      throw InputError(database.name() + " is the store of a newer cdib");
  }

  /// Without a path it is temporary.
  explicit EventStore(const std::filesystem::path& path) try {
    const std::string name = path.empty() ? "" : std::filesystem::absolute(path).string();
    reader_ = writer_ = std::make_shared<Database>(name, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    if (writer_->number("SELECT count(*) FROM sqlite_master") == 0) create();
    require_format(*writer_);
    writer_->script("PRAGMA secure_delete = ON");
    if (path.empty()) return;
    writer_->script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216");
    reader_ = std::make_shared<Database>(name, SQLITE_OPEN_READWRITE);
  } catch (const StoreError& error) {
    throw InputError(concat("cannot open the store ", error.what()));
  }

  bool is_seeded() const {
    const std::lock_guard lock(reader_->mutex);
    return reader_->number("SELECT count(*) FROM seedings") > 0;
  }

  /// Adds each user's events that are earlier than those that the user has here, and says how many. A log that has only
  /// an order ends now.
  std::int64_t seed(const EventLog& log) {
    std::vector<std::int32_t> order(log.event_count());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::int32_t event) { return log.times[event]; });
    const std::int64_t now = clock_time();
    const auto stored = [&](std::int64_t time) {
      return log.time_unit == TimeUnit::order ? now - (log.times[order.back()] - time)
                                              : convert_time(time, log.time_unit, TimeUnit::nanoseconds);
    };
    std::int64_t added = 0;
    const std::lock_guard lock(writer_->mutex);
    writer_->transaction([&] {
      std::vector<std::int64_t> ends(log.user_count());
      for (std::int32_t user = 0; user < log.user_count(); ++user)
        ends[user] =
            writer_->number("SELECT coalesce(min(time), ?) FROM events WHERE user = ?", last, log.user_ids[user]);
      for (const std::int32_t e : order) {
        const std::int32_t user = user_of(log, e);
        if (stored(log.times[e]) >= ends[user]) continue;
        added += insert(log.user_ids[user], log.item_ids[log.items[e]], stored(log.times[e]),
                        log.types.empty() ? "" : log.type_ids[log.types[e]], "", -1);
      }
      const EventLog* dropped = log.dropped.get();
      for (std::int32_t e = 0; dropped != nullptr && e < dropped->event_count(); ++e) {
        writer_->change("INSERT OR REPLACE INTO seen VALUES (?, ?, ?)", dropped->user_ids[user_of(*dropped, e)],
                        dropped->item_ids[dropped->items[e]], stored(dropped->times[e]));
      }
      writer_->change("INSERT INTO seedings VALUES (?, ?)", now, added);
    });
    return added;
  }

  /// Stores some requests' events in one commit, and gives how many of each were new.
  std::vector<std::int64_t> add(std::span<const std::vector<Event>> posts) {
    std::vector<std::int64_t> added;
    const std::lock_guard lock(writer_->mutex);
    writer_->transaction([&] {
      for (const std::vector<Event>& events : posts) {
        const std::int64_t post = writer_->number("SELECT seq FROM sqlite_sequence WHERE name = 'events'");
        std::int64_t& count = added.emplace_back();
        for (const Event& one : events) count += insert(one.user, one.item, one.time, one.type, one.id, post);
      }
    });
    return added;
  }

  std::int64_t erase(const std::string& user) {
    std::int64_t erased = 0;
    {
      const std::lock_guard lock(writer_->mutex);
      writer_->transaction([&] {
        for (const char* table : {"events", "seen"})
          erased += writer_->change(concat("DELETE FROM ", table, " WHERE user = ?"), user);
      });
      log_has_erased_text_ |= erased > 0;
    }
    scrub();
    return erased;
  }

  /// Empties the write-ahead log after an erasure. A long reader prevents that, so it must be called again later.
  void scrub() {
    const std::lock_guard lock(writer_->mutex);
    if (log_has_erased_text_) log_has_erased_text_ = !writer_->try_to_empty_log();
  }

  /// Erases a few of the earlier events, so that new ones don't wait long. False once none is left.
  bool expire_some(std::int64_t before) {
    const std::lock_guard lock(writer_->mutex);
    return std::ranges::any_of(std::array{"events", "seen"}, [&](const char* table) {
      return writer_->change(concat("DELETE FROM ", table, " WHERE rowid IN (SELECT rowid FROM ", table,
                                    " WHERE time < ? LIMIT 1000)"),
                             before) > 0;
    });
  }

  /// A user's newest `most` events up to a time, among those that arrived before a number.
  Ids history(const std::string& user, TimeUnit unit, int most, std::int64_t until = last,
              std::int64_t before = last) const {
    std::vector<std::string> items, types, seen;
    std::vector<std::int64_t> times;
    {
      const std::lock_guard lock(reader_->mutex);
      Database::Rows rows = reader_->query(
          "SELECT item, time, type FROM events WHERE user = ? AND time <= ? AND +number < ? "
          "ORDER BY time DESC, number DESC LIMIT ?",
          user, until, before, most);
      while (rows.next()) {
        items.emplace_back(rows.text(0));
        times.push_back(convert_time(rows.integer(1), TimeUnit::nanoseconds, unit_for(unit)));
        types.emplace_back(rows.text(2));
      }
      Database::Rows others =
          reader_->query("SELECT item FROM seen WHERE user = ? AND time <= ? LIMIT ?", user, until, most);
      while (others.next()) seen.emplace_back(others.text(0));
    }
    std::ranges::reverse(items);
    std::ranges::reverse(times);
    std::ranges::reverse(types);
    Ids history(items);
    history.of_user(user).at_times(std::move(times)).having_seen(seen);
    if (!std::ranges::all_of(types, &std::string::empty)) history.of_types(types);
    return history;
  }

  /// The next few events to have arrived after a number, among those later than a time. It cuts no basket in two.
  std::vector<Event> arrivals(std::int64_t after_number, std::int64_t after_time) const {
    constexpr std::size_t few = 256;
    std::vector<Event> events;
    const std::lock_guard lock(reader_->mutex);
    Database::Rows rows = reader_->query(
        "SELECT user, item, type, time, number, post FROM events WHERE number > ? AND +time > ? ORDER BY number",
        after_number, after_time);
    while (rows.next()) {
      Event event{std::string(rows.text(0)),
                  std::string(rows.text(1)),
                  std::string(rows.text(2)),
                  "",
                  rows.integer(3),
                  rows.integer(4),
                  rows.integer(5)};
      if (events.size() >= few && !share_basket(event, events.back())) break;
      events.push_back(std::move(event));
    }
    return events;
  }

  /// The numbers just before the first event that is later than a time, and of the last event.
  std::pair<std::int64_t, std::int64_t> numbers_after(std::int64_t time) const {
    const std::lock_guard lock(writer_->mutex);  // it may take a while, and requests don't need this one
    const std::int64_t newest = writer_->number("SELECT max(number) FROM events");
    return {writer_->number("SELECT coalesce(min(+number) - 1, ?) FROM events WHERE time > ?", newest, time), newest};
  }

  static bool share_basket(const Event& a, const Event& b) {
    return a.post == b.post && a.time == b.time && a.user == b.user;
  }

 private:
  void create() {
    writer_->script(concat(R"(BEGIN IMMEDIATE;
      CREATE TABLE events (number INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT NOT NULL, item TEXT NOT NULL,
                           time INTEGER NOT NULL, type TEXT, id TEXT, post INTEGER NOT NULL);
      CREATE INDEX histories ON events (user, time, number, item, type);
      CREATE INDEX times ON events (time);
      CREATE UNIQUE INDEX ids ON events (id) WHERE id IS NOT NULL;
      CREATE TABLE seen (user TEXT NOT NULL, item TEXT NOT NULL, time INTEGER NOT NULL, UNIQUE (user, time, item));
      CREATE INDEX seen_times ON seen (time);
      CREATE TABLE seedings (time INTEGER NOT NULL, events INTEGER NOT NULL);
      PRAGMA application_id = )",
                           application, "; PRAGMA user_version = ", version, "; COMMIT"));
  }

  int insert(std::string_view user, std::string_view item, std::int64_t time, std::string_view type,
             std::string_view id, std::int64_t post) {
    return writer_->change("INSERT OR IGNORE INTO events (user, item, time, type, id, post) VALUES (?, ?, ?, ?, ?, ?)",
                           user, item, time, type, id, post);
  }

  std::shared_ptr<Database> writer_, reader_;
  bool log_has_erased_text_ = false;
};

}  // namespace cdib::detail::service
