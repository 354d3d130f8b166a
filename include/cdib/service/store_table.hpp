#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "cdib/io/table.hpp"
#include "cdib/service/event_store.hpp"

namespace cdib::detail::service {

/// A store as a log, in the order of arrival and as of one moment. A server may go on writing to it.
class StoreTable final : public Table {
 public:
  static bool is_database(const std::filesystem::path& path) {
    std::error_code left_to_the_reader;
    if (!std::filesystem::is_regular_file(path, left_to_the_reader)) return false;
    std::string start(16, ' ');
    std::ifstream(path, std::ios::binary).read(start.data(), 16);
    return start.starts_with("SQLite format 3") && start.back() == '\0';
  }

  explicit StoreTable(const std::string& path) try : database_(path, SQLITE_OPEN_READONLY) {
    EventStore::require_format(database_);
    rows_ = database_.query("SELECT user, item, time, type FROM events ORDER BY number");
  } catch (const StoreError& error) {
    throw InputError(concat("cannot read the store ", error.what()));
  }

  const std::string& name() const override { return database_.name(); }
  const std::vector<std::string>& columns() const override { return columns_; }
  bool next() override { return rows_->next(); }
  std::string_view text(std::size_t column) override { return rows_->text(static_cast<int>(column)); }

  std::optional<Time> time(std::size_t column) override {
    if (columns_[column] != "time") return std::nullopt;
    const std::int64_t time = rows_->integer(static_cast<int>(column));
    const std::int64_t seconds = convert_time(time, TimeUnit::nanoseconds, TimeUnit::seconds);
    return Time{seconds, time - seconds * 1'000'000'000, true};
  }

 private:
  Database database_;
  std::optional<Database::Rows> rows_;
  std::vector<std::string> columns_{"user", "item", "time", "type"};
};

}  // namespace cdib::detail::service
