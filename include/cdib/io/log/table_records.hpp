#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "cdib/data/event_log.hpp"
#include "cdib/io/log/ids.hpp"
#include "cdib/io/log/layout.hpp"
#include "cdib/io/table.hpp"

namespace cdib::detail {

/// A table in the part of a file's lines and of its records.
class TableRecords {
 public:
  explicit TableRecords(Table& table) : table_(table) {
    if (table.columns().empty()) throw InputError(name() + " has no columns");
    if (table.columns().size() > max_columns)
      throw InputError(concat(name(), " has more than ", max_columns, " columns"));
  }

  const std::string& name() const { return table_.name(); }
  std::string place(std::int64_t row) const { return concat(name(), ", row ", row); }
  std::int64_t line_number() const { return row_; }

  Layout layout() const {
    Layout layout{.names = table_.columns(), .width = table_.columns().size()};
    for (Names& fields : table_.first_rows()) layout.sample.records.push_back({0, std::move(fields)});
    return layout;
  }

  /// Fills in no field, since a log needs few of them as text.
  bool next(Fields& fields) {
    fields.resize(table_.columns().size());
    ++row_;
    return table_.next();
  }

 private:
  Table& table_;
  std::int64_t row_ = 0;
};

/// An id of a table's row, checked. Its text is read only if the reader has not met it before.
class IdCell {
 public:
  IdCell(Table& table, std::size_t column, std::string_view role, IdColumn& ids, std::string_view advice = "")
      : ids_(ids), memo_(table.memo(column)) {
    if (memo_ != nullptr && *memo_ >= 0) return;
    text_ = table.text(column);
    check_id(text_, role, ids.ids, advice);
  }

  void push() const { memo_ != nullptr ? ids_.push(text_, *memo_) : ids_.push(text_); }

 private:
  IdColumn& ids_;
  std::int32_t* memo_;
  std::string_view text_;
};

}  // namespace cdib::detail
