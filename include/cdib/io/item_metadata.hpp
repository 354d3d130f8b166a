#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/data/vocabulary.hpp"
#include "cdib/io/log/column_names.hpp"
#include "cdib/io/read_options.hpp"

namespace cdib {
namespace detail {

/// Calls `use` with each value between separators, other than one that is missing.
template <class Use>
void for_each_value(std::string_view cell, char separator, const Use& use) {
  for (std::size_t begin = 0, end = 0; begin < cell.size(); begin = end + 1) {
    end = std::min(cell.find(separator, begin), cell.size());
    if (const std::string_view value = trimmed(cell.substr(begin, end - begin)); !is_missing(value)) use(value);
  }
}

/// The cells of an item table.
struct ItemRows {
  std::string source{};
  Names columns{};
  std::size_t id_column = 0;
  Vocabulary ids{};
  std::string text{};
  std::vector<std::size_t> starts{0};  // of each cell in `text`, row after row
  std::vector<std::string> warnings{};

  void add(const Fields& cells) {
    if (cells.size() != columns.size())
      throw BadRow(concat("expected ", columns.size(), " fields but found ", cells.size()));
    const std::string_view id = cells[id_column];
    if (id.empty()) throw BadRow("the item id is empty");
    if (const std::int32_t next = ids.size(); ids.add(id) != next)
      throw BadRow(concat("the id ", shown(id), " has a row already"));
    for (const std::string_view cell : cells) starts.push_back(text.append(is_missing(cell) ? "" : cell).size());
  }

  /// By its name, or its number from 1.
  std::size_t column(std::string_view name) const {
    if (const auto found = column_called(name, columns)) return *found;
    std::string all;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (name == std::to_string(i + 1)) return i;
      if (i <= 30) all += concat(i > 0 ? ", " : "; it has ", i < 30 ? shown(columns[i]) : "...");
    }
    throw InputError(concat(source, " has no column ", shown(name), all));
  }

  std::string_view cell(std::int32_t row, std::size_t column) const {
    const std::size_t place = row * columns.size() + column;
    return std::string_view(text).substr(starts[place], starts[place + 1] - starts[place]);
  }

  /// RecBole's sequences have spaces between their values.
  template <class Use>
  void for_each_value_in(std::int32_t row, std::size_t column, const Use& use) const {
    for_each_value(cell(row, column), columns[column].ends_with(":token_seq") ? ' ' : '|', use);
  }
};

/// `missing` are the numbers of those of the `items` that the table lacks. It is an error if the header is one's row.
inline std::string describe_missing_rows(const ItemRows& table, const Vocabulary& items,
                                         const std::vector<std::int32_t>& missing) {
  if (const std::string& name = table.columns[table.id_column]; items.find(name))
    throw InputError(
        concat(table.source, " needs a header that names its columns, but starts with the item ", shown(name)));
  std::string fact = concat(table.source, " has no row for the item ", shown(items[missing.front()]), " (",
                            missing.size(), " of the ", items.size(), " have none)");
  if (2 * std::ssize(missing) < items.size()) return fact;
  return concat(fact, ". Its ids, in the column ", shown(table.columns[table.id_column]), ", start with ",
                shown(table.ids[0]), "; spell them as the log does, or name another column with --items-id");
}

}  // namespace detail

/// An item table: a row of text for each item, by raw id. A cell may hold several values, as a|b. Cheap to copy.
class ItemMetadata {
 public:
  ItemMetadata() = default;

  /// The first column is the id. Messages call the table `source`.
  ItemMetadata(std::vector<std::string> columns, const std::vector<std::vector<std::string>>& rows,
               std::string source = "the item table") {
    detail::ItemRows table{std::move(source), std::move(columns)};
    if (table.columns.empty()) throw InputError(table.source + " has no columns");
    for (std::size_t row = 0; row < rows.size(); ++row) {
      try {
        table.add({rows[row].begin(), rows[row].end()});
      } catch (const detail::BadRow& fault) {
        throw InputError(detail::concat(table.source, ", row ", row + 1, ": ", fault.what()));
      }
    }
    rows_ = std::make_shared<const detail::ItemRows>(std::move(table));
  }

  explicit ItemMetadata(detail::ItemRows rows) : rows_(std::make_shared<const detail::ItemRows>(std::move(rows))) {}

  const Vocabulary& ids() const { return rows_->ids; }
  const std::vector<std::string>& columns() const { return rows_->columns; }
  const std::vector<std::string>& warnings() const { return rows_->warnings; }  ///< Of reading it.

  /// Empty for an item without a row. An unknown column is an error.
  std::string_view at(std::string_view id, std::string_view column) const {
    const std::size_t place = rows_->column(column);
    const std::optional<std::int32_t> row = ids().find(id);
    return row ? rows_->cell(*row, place) : std::string_view();
  }

  /// The items that have a wanted value in each of these columns, for an `ItemSet`. Values of one column are
  /// alternatives.
  std::vector<std::string> ids_where(const std::vector<Condition>& conditions) const {
    std::map<std::size_t, std::set<std::string_view>> wanted;
    for (const Condition& one : conditions) {
      std::set<std::string_view>& values = wanted[rows_->column(one.column)];
      detail::for_each_value(one.value, '|', [&](std::string_view value) { values.insert(value); });
    }
    std::vector<std::string> found;
    for (std::int32_t row = 0; row < ids().size(); ++row) {
      const auto holds = [&](const auto& column) {
        bool any = false;
        rows_->for_each_value_in(row, column.first, [&](std::string_view one) { any |= column.second.contains(one); });
        return any;
      };
      if (std::ranges::all_of(wanted, holds)) found.emplace_back(ids()[row]);
    }
    return found;
  }

  /// For the library alone.
  const detail::ItemRows& rows() const { return *rows_; }

 private:
  std::shared_ptr<const detail::ItemRows> rows_ = std::make_shared<const detail::ItemRows>();
};

/// What a model learns from an item table.
struct ItemAttributes {
  ItemMetadata table{};
  std::vector<std::string> columns{};  ///< Of categories, tags or numbers. By default an update has its model's.
  std::vector<std::string> text{};     ///< Columns whose words count as values.
  bool adds_items = true;              ///< The model also ranks the table's items that have no events.
};

}  // namespace cdib
