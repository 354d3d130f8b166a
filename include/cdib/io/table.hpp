#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cdib::detail {

/// Rows with typed cells, such as a data frame's or a database's. They are read once, in order.
class Table {
 public:
  struct Time {
    std::int64_t whole = 0, billionths = 0;
    bool is_date = false;  // and so in Unix seconds; otherwise it is a plain number
  };

  virtual ~Table() = default;

  virtual const std::string& name() const = 0;
  virtual const std::vector<std::string>& columns() const = 0;

  /// The first few rows as text, from which columns are guessed. It leaves them unread.
  virtual std::vector<std::vector<std::string>> first_rows() { return {}; }

  /// It has at least so many rows.
  virtual std::int64_t known_rows() const { return 0; }

  /// Moves to the next row, or at first to the first.
  virtual bool next() = 0;

  /// Whether `text` can spell the column's type.
  virtual bool has_text(std::size_t /*column*/) const { return true; }

  /// As a CSV file would have it, and empty if it is missing. It lasts until the next row.
  virtual std::string_view text(std::size_t column) = 0;

  /// Where the cell is a date or an integer. Otherwise its text is read.
  virtual std::optional<Time> time(std::size_t column) = 0;

  /// A place that the column's equal cells share, which starts as -1; or null. It saves looking an id up by its text.
  virtual std::int32_t* memo(std::size_t /*column*/) { return nullptr; }

  /// The columns in which a reader found a log.
  struct Roles {
    std::size_t user = 0, item = 0;
    std::optional<std::size_t> time{}, type{};
  } roles;
};

}  // namespace cdib::detail
