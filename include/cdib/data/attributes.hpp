#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "cdib/data/lists.hpp"
#include "cdib/data/vocabulary.hpp"

namespace cdib::detail {

/// The attribute values, such as "brand=Acme", of a catalogue's items.
struct Attributes {
  static constexpr int most_values = 16384, most_of_an_item = 32;

  Vocabulary values;
  Lists of_items;
  int longest = 0;         // of those lists
  std::vector<float> idf;  // each value's inverse document frequency, where an item is a document

  Attributes(Vocabulary all_values, Lists lists)
      : values(std::move(all_values)), of_items(std::move(lists)), idf(values.size()) {
    for (std::int32_t item = 0; item < of_items.size(); ++item)
      longest = std::max(longest, static_cast<int>(of_items[item].size()));
    for (const std::int32_t value : of_items.entries) ++idf[value];
    for (float& count : idf) count = std::log(static_cast<float>(of_items.size() + 2) / (count + 1));
  }
};

}  // namespace cdib::detail
