#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "cdib/core/error.hpp"

namespace cdib::detail::service {

class StoreError : public Error {
 public:
  using Error::Error;
};

/// A connection to SQLite, for whichever thread holds its mutex.
class Database {
 public:
  /// A running statement. Its text lasts until the next row.
  class Rows {
   public:
    Rows(const Database& database, sqlite3_stmt* statement)
        : database_(&database), statement_(statement, &sqlite3_reset) {}

    bool next() { return database_->checked(sqlite3_step(statement_.get())) == SQLITE_ROW; }
    std::int64_t integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }
    std::string_view text(int column) const {
      const auto* first = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
      return {first, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
    }

   private:
    const Database* database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  };

  /// An empty path makes a temporary database.
  Database(const std::string& path, int flags) : name_(path.empty() ? "the temporary store" : path) {
    sqlite3* handle = nullptr;
    const int code = sqlite3_open_v2(path.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(handle);
    checked(code);
    sqlite3_busy_timeout(handle, patience);
  }

  std::mutex mutex;

  const std::string& name() const { return name_; }

  void script(const std::string& sql) { checked(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr)); }

  /// Empty text is bound as null.
  template <class... Values>
  Rows query(std::string_view sql, const Values&... values) {
    sqlite3_stmt* statement = prepared(sql);
    [[maybe_unused]] int place = 0;
    (bind(statement, ++place, values), ...);
    return {*this, statement};
  }

  /// The first cell of the result, or 0.
  template <class... Values>
  std::int64_t number(std::string_view sql, const Values&... values) {
    Rows rows = query(sql, values...);
    return rows.next() ? rows.integer(0) : 0;
  }

  /// The number of rows that it changed.
  template <class... Values>
  int change(std::string_view sql, const Values&... values) {
    query(sql, values...).next();
    return sqlite3_changes(handle_.get());
  }

  /// It waits only for a brief reader.
  bool try_to_empty_log() {
    sqlite3_busy_timeout(handle_.get(), 5);
    const int code = sqlite3_wal_checkpoint_v2(handle_.get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
    sqlite3_busy_timeout(handle_.get(), patience);
    return code == SQLITE_OK;
  }

  template <class Work>
  void transaction(const Work& work) {
    change("BEGIN IMMEDIATE");
    try {
      work();
      change("COMMIT");
    } catch (...) {
      sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
  }

 private:
  static constexpr int patience = 2000;  // in milliseconds, with another process's lock

  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  int checked(int code) const {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return code;
    throw StoreError(concat(name_, ": ", sqlite3_errmsg(handle_.get())));
  }

  sqlite3_stmt* prepared(std::string_view sql) {
    if (const auto found = statements_.find(sql); found != statements_.end()) return found->second.get();
    sqlite3_stmt* statement = nullptr;
    checked(sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr));
    statements_.emplace(sql, Statement(statement, &sqlite3_finalize));
    return statement;
  }

  void bind(sqlite3_stmt* statement, int place, std::int64_t value) const {
    checked(sqlite3_bind_int64(statement, place, value));
  }
  void bind(sqlite3_stmt* statement, int place, std::string_view text) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant
    checked(sqlite3_bind_text64(statement, place, text.empty() ? nullptr : text.data(), text.size(), SQLITE_TRANSIENT,
                                SQLITE_UTF8));
  }

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, &sqlite3_close};
  std::map<std::string, Statement, std::less<>> statements_;
};

}  // namespace cdib::detail::service
