#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/data/attributes.hpp"
#include "cdib/io/item_metadata.hpp"
#include "cdib/io/log/decimal.hpp"
#include "cdib/io/model_info.hpp"

namespace cdib::detail {

/// From the cells of an item table to a model's attribute values. Those depend on the item's own row alone, so that a
/// later table gives the same. Saved models depend on their spelling.
class AttributeValues {
 public:
  /// The arguments must outlive it.
  AttributeValues(const ItemRows& table, const ModelInfo& model) : table_(table) {
    for (const std::string& name : model.attribute_columns) columns_.push_back({name + '=', table.column(name), false});
    for (const std::string& name : model.text_columns) columns_.push_back({name + '~', table.column(name), true});
  }

  /// Adds the commonest of the table's values. One that a single item has would say no more than its id. Words come
  /// last, and leave room for the categories of later tables.
  void extend(Vocabulary& known) const {
    for (const bool words : {false, true}) {
      Vocabulary met;
      std::vector<std::int32_t> counts, last_row;
      for (std::int32_t row = 0; row < table_.ids.size(); ++row) {
        for (const Column& column : columns_) {
          if (column.is_text != words) continue;
          for_each_in(row, column, [&](const std::string& value) {
            const std::int32_t number = met.add(value);
            counts.resize(met.size());
            last_row.resize(met.size(), -1);
            if (std::exchange(last_row[number], row) != row) ++counts[number];
          });
        }
      }
      std::vector<std::int32_t> order(met.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {}, [&](std::int32_t value) { return std::pair(-counts[value], met[value]); });
      for (const std::int32_t value : order) {
        if (counts[value] > 1 && known.size() < Attributes::most_values / 4 * (words ? 3 : 4)) known.add(met[value]);
      }
    }
  }

  /// Appends a row's list of `known` values. The columns take turns, so that a long one crowds out no other.
  void add_list(std::int32_t row, const Vocabulary& known, Lists& lists) const {
    std::vector<std::pair<int, std::int32_t>> found;  // each value's turn, and its number
    for (const Column& column : columns_) {
      int turn = 0;
      for_each_in(row, column, [&](const std::string& value) {
        const auto number = turn < Attributes::most_of_an_item ? known.find(value) : std::nullopt;
        if (number && std::none_of(found.end() - turn, found.end(), [&](auto one) { return one.second == *number; }))
          found.emplace_back(turn++, *number);
      });
    }
    std::ranges::sort(found);
    found.resize(std::min<std::size_t>(found.size(), Attributes::most_of_an_item));
    for (const auto& one : found) lists.entries.push_back(one.second);
    lists.close_list();
  }

 private:
  struct Column {
    std::string prefix;
    std::size_t place;
    bool is_text;
  };

  template <class Use>
  void for_each_in(std::int32_t row, const Column& column, const Use& use) const {
    const auto named = [&](const std::string& value) { use(column.prefix + value); };
    if (column.is_text) return for_each_word(table_.cell(row, column.place), named);
    table_.for_each_value_in(row, column.place, [&](std::string_view value) { spell(value, named); });
  }

  /// Also as a spreadsheet shows a price: $1,201.50 or 1 201,50 €.
  static std::optional<Decimal> amount_in(std::string_view text) {
    for (const std::string_view sign : {"$", "€", "£", "¥"}) {
      if (!take(text, sign) && text.ends_with(sign)) text.remove_suffix(sign.size());
    }
    std::string digits(trimmed(text));
    const std::size_t first = digits.find_first_of(",. '"), last = digits.find_last_of(",.");
    if (first < last && last != std::string::npos && digits[first] != digits[last] && (last - first) % 4 == 0) {
      digits[last] = '#';
      std::erase(digits, char{digits[first]});
      std::ranges::replace(digits, '#', '.');
    }
    return decimal_in(digits);
  }

  /// A number may be a code or an amount. So it counts as itself, however it is written, and by its size, to within a
  /// factor of the root of 2.
  template <class Use>
  static void spell(std::string_view value, const Use& use) {
    const std::optional<Decimal> number = amount_in(value);
    if (!number) return use(std::string(value));
    use(concat(number->whole, '+', number->billionths, "e-9"));
    if (number->value() > 0) use(concat("about 2^", std::lround(2 * std::log2(number->value())), "/2"));
  }

  template <class Use>
  static void for_each_word(std::string_view text, const Use& use) {
    const auto is_in_word = [](char c) { return is_letter(c) || is_digit(c) || !is_ascii(c); };
    for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
      for (end = begin; end < text.size() && is_in_word(text[end]);) ++end;
      if (end > begin) use(lowered(text.substr(begin, end - begin)));
    }
  }

  const ItemRows& table_;
  std::vector<Column> columns_;
};

}  // namespace cdib::detail
