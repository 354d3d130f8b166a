// Any bytes must give either an InputError or an item table that attributes and rules can be made of.
#include <cstddef>
#include <cstdint>

#include "cdib/io/attribute_values.hpp"
#include "cdib/io/read_item_metadata.hpp"
#include "cdib/serve/quota.hpp"
#include "input.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  try {
    const cdib::ItemMetadata table = cdib::read_item_metadata(as_file(bytes, size));
    const std::string& last = table.columns().back();
    const cdib::detail::AttributeValues cells(table.rows(), {.attribute_columns = {last}, .text_columns = {last}});
    cdib::Vocabulary values;
    cells.extend(values);
    cdib::detail::Lists lists;
    for (std::int32_t row = 0; row < table.ids().size(); ++row) {
      require(cdib::detail::is_utf8(table.at(table.ids()[row], last)));
      cells.add_list(row, values, lists);
    }
    require(cdib::detail::Attributes(values, lists).longest <= cdib::detail::Attributes::most_of_an_item);
    const cdib::Quota quota(table, last, 1);
  } catch (const cdib::InputError&) {
    return 0;
  }
  return 0;
}
