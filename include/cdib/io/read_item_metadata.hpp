#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "cdib/core/compiled.hpp"
#include "cdib/io/item_metadata.hpp"
#include "cdib/io/table.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/io/log/ids.hpp"
#include "cdib/io/log/json_lines.hpp"
#include "cdib/io/log/layout.hpp"
#include "cdib/io/log/table_records.hpp"
#endif

namespace cdib {

/// Reads an item table: delimited text with a header, or JSON lines. By default the ids are in the column whose name is
/// most like an item's id, or else in the first.
CDIB_ENGINE ItemMetadata read_item_metadata(const std::filesystem::path& path, const std::string& id_column = "");

namespace detail {
CDIB_ENGINE ItemMetadata read_items_from(Table& table, const std::string& id_column);
}

#if CDIB_DEFINES_ENGINE

namespace detail {

/// Lower is likelier. A bare "id" may only number the rows, and a bare "product" may be its name.
inline int rank_as_item_id(const std::string& name) {
  const std::string plain = plain_name(name);
  const bool is_word =
      std::ranges::count(stems_of(Role::item), plain) > 0 && plain != "sku" && plain != "asin" && plain != "stockcode";
  if (rank_of(name, Role::item)) return is_word ? 2 : 0;
  return plain == "id" ? 1 : name.empty() ? 4 : 3;  // pandas and R give their row numbers no name
}

/// The header is the first record that fills half of the columns, and two of them. Titles above it are thinner.
inline const Sample::Record& header_of_items(const Sample& sample) {
  const auto is_full = [&](const Sample::Record& record) {
    const auto filled = record.fields.size() - std::ranges::count(record.fields, "");
    return 2 * filled >= sample.width && filled > 1 && !record.fields.front().starts_with("# ");
  };
  const auto found = std::ranges::find_if(sample.records, is_full);
  return found != sample.records.end() ? *found : sample.records.front();
}

template <class Lines, class Records>
ItemRows read_item_rows(const Lines& lines, Records& records, Names columns, const std::string& id_column) {
  ItemRows table{lines.name(), std::move(columns)};
  table.id_column = id_column.empty()
                        ? std::ranges::min_element(table.columns, {}, rank_as_item_id) - table.columns.begin()
                        : table.column(id_column);
  const std::size_t width = table.columns.size();
  try {
    if (!std::ranges::all_of(table.columns, is_utf8)) throw BadRow("the header is not UTF-8; save the file as UTF-8");
    for (Fields fields; records.next(fields);) {
      // Empty fields at the end may come or go, and files that were joined end to end repeat their header.
      while (fields.size() > width && fields.back().empty()) fields.pop_back();
      fields.resize(std::max(fields.size(), width));
      if (std::ranges::equal(fields, table.columns)) continue;
      check_id(fields[table.id_column], "item", table.ids);
      for (const std::string_view cell : fields) {
        if (!std::ranges::all_of(cell, is_ascii) && !is_utf8(cell))
          throw BadRow("the text is not UTF-8; save the file as UTF-8");
      }
      table.add(fields);
    }
  } catch (const BadRow& fault) {
    throw InputError(concat(lines.place(std::max<std::int64_t>(records.line_number(), 1)), ": ", fault.what()));
  }
  if (table.ids.size() == 0) throw InputError(lines.name() + " holds no items");
  return table;
}

CDIB_ENGINE ItemMetadata read_items_from(Table& table, const std::string& id_column) {
  struct WholeRows : TableRecords {
    Table& table;

    bool next(Fields& fields) {
      if (!TableRecords::next(fields)) return false;
      for (std::size_t c = 0; c < fields.size(); ++c) fields[c] = table.has_text(c) ? table.text(c) : "";
      return true;
    }
  } records{TableRecords(table), table};
  ItemRows rows = read_item_rows(records, records, table.columns(), id_column);
  for (std::size_t c = 0; c < rows.columns.size(); ++c) {
    if (!table.has_text(c))
      rows.warnings.push_back(
          concat(table.name(), ": the column ", shown(rows.columns[c]), " is nested, and so counts as empty"));
  }
  return ItemMetadata(std::move(rows));
}

}  // namespace detail

CDIB_ENGINE ItemMetadata read_item_metadata(const std::filesystem::path& path, const std::string& id_column) {
  detail::LineReader lines(path);
  if (detail::is_json(lines)) {
    detail::JsonRecords records(lines, detail::JsonRecords::Arrays::joined);
    if (records.names().empty()) throw InputError(lines.name() + " holds no items");
    lines.stream();
    return ItemMetadata(detail::read_item_rows(lines, records, records.names(), id_column));
  }
  const detail::Layout layout = detail::separated(lines, {});
  const detail::Sample& sample = layout.sample;
  if (sample.records.empty()) throw InputError(sample.fault.empty() ? lines.name() + " holds no items" : sample.fault);
  if (sample.width > detail::max_columns)
    throw InputError(detail::concat(lines.name(), " has more than ", detail::max_columns, " columns"));
  const detail::Sample::Record& header = detail::header_of_items(sample);
  lines.stream(header.line);
  detail::DelimitedRecords records(lines, layout.separator);
  detail::ItemRows table = detail::read_item_rows(lines, records, header.fields, id_column);
  if (const std::int64_t line = records.first_line_of_joined_rows(); line > 0)
    table.warnings.push_back(
        lines.place(line) +
        ": a quoted field holds lines that look like rows; if its quotes are stray, those rows are lost");
  return ItemMetadata(std::move(table));
}

#endif

}  // namespace cdib
