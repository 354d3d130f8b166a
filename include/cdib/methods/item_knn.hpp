#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/model/count_method.hpp"
#include "cdib/model/model.hpp"
#include "cdib/serve/scorer.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/serve/item_matrix.hpp"
#endif

namespace cdib {

namespace detail {

struct ItemKnnMethod {
  static constexpr std::string_view name = "item-knn";

  static std::vector<Tunable> tunables();
  static TensorFile count(const CountingContext& context);
  static CountScores scores(const TensorFile& file, const Settings& settings, const Catalogue& catalogue);
};

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE std::vector<Tunable> ItemKnnMethod::tunables() {
  return {{{"knn_recency", "the weight of an item, relative to the next newer one", 0, 1}, 0.8, recency_grid()},
          {{"knn_self", "an item's similarity to itself", 0, 100}, 0, {0, 0.1, 0.3, 1}},
          {{"knn_neighbours", "how many similar items each keeps", 1, 1e6},
           200,
           {10, 20, 50, 100, 200, 500, 1000},
           Tunable::whole,
           Tunable::counting},
          {{"knn_shrinkage", "added to a cosine's denominator", 0, 1e6},
           10,
           {0, 3, 10, 30, 100, 300, 1000},
           Tunable::real,
           Tunable::counting}};
}

CDIB_ENGINE TensorFile ItemKnnMethod::count(const CountingContext& context) {
  const std::int32_t count = context.events.log->item_count();
  const Lists items = UserItems(context.events).items, users = items.transposed(count);
  const auto shrinkage = static_cast<float>(value_of(context.settings, "knn_shrinkage"));
  const auto tally = [&](std::int32_t item, const auto& add) {
    for (const std::int32_t user : users[item]) {
      for (const std::int32_t other : items[user]) {
        if (other != item) add(other, 1);
      }
    }
  };
  const auto cosine = [&](std::int32_t a, std::int32_t b, float shared) {
    return shared / (std::sqrt(static_cast<float>(users[a].size() * users[b].size())) + shrinkage);
  };
  const auto most = static_cast<std::size_t>(value_of(context.settings, "knn_neighbours"));
  return ItemMatrix::summed(count, most, tally, cosine).as_file();
}

CDIB_ENGINE CountScores ItemKnnMethod::scores(const TensorFile& file, const Settings& settings,
                                              const Catalogue& catalogue) {
  return with_ties_by_popularity(
      [matrix = ItemMatrix::in(file, catalogue.ids.size()), recency = value_of(settings, "knn_recency"),
       self = static_cast<float>(value_of(settings, "knn_self"))](const CountQuery& query, std::span<float> row) {
        for (const RecentItem& one : recent_items(query, recency, row.size())) {
          matrix.add_row(one.item, one.weight, row);
          row[one.item] += self * one.weight;
        }
      },
      catalogue);
}

#endif

}  // namespace detail

/// Sums the cosines between the columns of the binary user-item matrix over the history (Deshpande and Karypis, 2004).
using ItemKnn = detail::CountBased<detail::ItemKnnMethod, Host>;

template <>
inline constexpr VariantNames published<ItemKnn>{
    detail::ItemKnnMethod::name, "the items whose users most resemble those of the history's items", "Item kNN"};

}  // namespace cdib
