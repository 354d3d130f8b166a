#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/io/item_metadata.hpp"
#include "cdib/live/quota_tally.hpp"
#include "cdib/serve/catalogue.hpp"

namespace cdib {

/// At most so many hits may share a value of a column, such as a brand. An item counts for each of its values, and one
/// without any is free. Build it once: it is cheap to copy, safe to share between threads, and works with any model.
class Quota {
 public:
  Quota(const ItemMetadata& table, std::string_view column, int most) : most_(most) {
    const std::size_t place = table.rows().column(column);
    if (most < 1) throw InputError(detail::concat("the quota of '", column, "' is ", most, ", but must be at least 1"));
    detail::Lists lists;
    Vocabulary distinct;
    for (std::int32_t row = 0; row < table.ids().size(); ++row) {
      std::vector<std::int32_t>& values = lists.entries;
      table.rows().for_each_value_in(row, place,
                                     [&](std::string_view value) { values.push_back(distinct.add(value)); });
      std::sort(values.begin() + lists.offsets.back(), values.end());
      values.erase(std::unique(values.begin() + lists.offsets.back(), values.end()), values.end());
      lists.close_list();
    }
    column_ = std::make_shared<const Column>(Column{table.ids(), std::move(lists), distinct.size()});
  }

 private:
  friend class Recommender;
  using Limit = detail::live::Limit;
  using Column = Limit::Column;

  std::shared_ptr<const Limit> limit_in(const std::shared_ptr<const detail::Catalogue>& catalogue) const {
    return limits_->get(catalogue, [&] {
      Limit limit{most_, column_, {}, {}};
      for (std::int32_t item = 0; item < catalogue->ids.size(); ++item) {
        const std::span<const std::int32_t> values = limit.values_of(-1, catalogue->ids[item]);
        limit.values.entries.insert(limit.values.entries.end(), values.begin(), values.end());
        limit.values.close_list();
      }
      limit.items = limit.values.transposed(column_->distinct);
      return limit;
    });
  }

  int most_;
  std::shared_ptr<const Column> column_;
  std::shared_ptr<detail::PerCatalogue<Limit>> limits_ = std::make_shared<detail::PerCatalogue<Limit>>();
};

}  // namespace cdib
