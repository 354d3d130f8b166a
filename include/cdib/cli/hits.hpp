#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/cli/format.hpp"
#include "cdib/io/csv_field.hpp"
#include "cdib/io/item_metadata.hpp"
#include "cdib/service/hits_json.hpp"

namespace cdib::detail::cli {

/// Recommendations as text, with some columns of an item table beside them.
class HitPrinter {
 public:
  HitPrinter(ItemMetadata table, std::vector<std::string> columns)
      : table_(std::move(table)), columns_(std::move(columns)) {
    for (const std::string& column : columns_) table_.rows().column(column);
  }

  nlohmann::json json(const Recommendations& result) const { return service::hits_json(result, table_, columns_); }

  /// A line each, in which a cell's control characters are spaces.
  void print_lines(const Recommendations& result) const {
    for (const Hit& hit : result) {
      std::string line = fmt::format("{}\t{}", hit.id, hit.score);
      for (const std::string& column : columns_) {
        line += '\t';
        for (const char c : table_.at(hit.id, column)) line += is_ascii(c) && (c < ' ' || c == '\x7F') ? ' ' : c;
      }
      fmt::print("{}\n", line);
    }
  }

  void print_csv_header() const {
    std::string line = "user,rank,item,score";
    for (const std::string& column : columns_) line += ',' + csv_field(column);
    fmt::print("{}\n", line);
  }

  void print_csv(std::string_view user, const Recommendations& result) const {
    int rank = 0;
    for (const Hit& hit : result) {
      std::string more;
      for (const std::string& column : columns_) more += ',' + csv_field(table_.at(hit.id, column));
      fmt::print("{},{},{},{}{}\n", csv_field(user), ++rank, csv_field(hit.id), hit.score, more);
    }
  }

 private:
  ItemMetadata table_;
  std::vector<std::string> columns_;
};

}  // namespace cdib::detail::cli
