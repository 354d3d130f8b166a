#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/model/count_method.hpp"
#include "cdib/model/model.hpp"
#include "cdib/serve/scorer.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/methods/ease/inverse.hpp"
#include "cdib/serve/item_matrix.hpp"
#endif

namespace cdib {

namespace detail {

struct EaseMethod {
  static constexpr std::string_view name = "ease";

  static std::vector<Tunable> tunables();
  static TensorFile count(const CountingContext& context);
  static CountScores scores(const TensorFile& file, const Settings& settings, const Catalogue& catalogue);
};

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE std::vector<Tunable> EaseMethod::tunables() {
  return {{{"ease_recency", "the weight of an item, relative to the next newer one", 0, 1}, 0.8, recency_grid()},
          {{"ease_lambda", "the strength of the ridge", 1e-3, 1e9},
           300,
           {3, 10, 30, 100, 300, 1000, 3000, 1e4, 3e4, 1e5},
           Tunable::real,
           Tunable::counting},
          {{"ease_items", "how many of the most popular items it covers", 1, 40'000},
           15'000,
           {15'000},
           Tunable::whole,
           Tunable::counting}};
}

/// Each item's place in the list, or -1.
inline std::vector<int> places_in(std::span<const std::int32_t> list, std::int32_t items) {
  std::vector<int> places(items, -1);
  for (int place = 0; place < std::ssize(list); ++place) places[list[place]] = place;
  return places;
}

CDIB_ENGINE TensorFile EaseMethod::count(const CountingContext& context) {
  const std::int32_t all = context.events.log->item_count();
  const Lists items = UserItems(context.events).items, users = items.transposed(all);
  Lists covered{{0}, std::vector<std::int32_t>(all)};
  std::iota(covered.entries.begin(), covered.entries.end(), 0);
  std::ranges::stable_sort(covered.entries, std::greater(), [&](std::int32_t item) { return users[item].size(); });
  const int size = std::min(all, static_cast<int>(value_of(context.settings, "ease_items")));
  if (size < all)
    context.warn(concat("ease covers the ", size, " most popular of the ", all,
                        " items, and ranks the others last; the setting ease_items is its limit"));
  covered.entries.resize(size);
  covered.close_list();
  const std::vector<int> places = places_in(covered.entries, all);

  SymmetricMatrix gram(size, static_cast<float>(value_of(context.settings, "ease_lambda")));
  for (int row = 0; row < size; ++row) {
    for (const std::int32_t user : users[covered.entries[row]]) {
      for (const std::int32_t other : items[user]) {
        if (places[other] >= 0 && places[other] <= row) ++gram.lower(row, places[other]);
      }
    }
  }
  gram.sweep(context.multiply_add);

  Bytes bytes(sizeof(float) * size * size);
  const Matrix weights{bytes.edit<float>().data(), size, size};
  std::vector<float> scales(size);
  for (int i = 0; i < size; ++i) scales[i] = -1 / gram(i, i);
  for (int r = 0; r < size; ++r) {
    for (int c = 0; c < size; ++c) weights(r, c) = r == c ? 0 : gram(r, c) * scales[c];
  }
  TensorFile file;
  put_lists(file, "covered", covered);
  file.tensors["weights"] = {"F32", {size, size}, std::move(bytes)};
  return file;
}

CDIB_ENGINE CountScores EaseMethod::scores(const TensorFile& file, const Settings& settings,
                                           const Catalogue& catalogue) {
  const std::vector<std::int32_t> covered = lists_in(file, "covered", catalogue.ids.size()).entries;
  const int size = static_cast<int>(covered.size());
  weight_in(file, "weights", {0, size, size});
  std::vector<float> otherwise;  // far below any weight's reach, by popularity
  for (const std::int64_t count : catalogue.counts) otherwise.push_back(std::log1p(static_cast<float>(count)) - 100);

  return [covered, size, otherwise, places = places_in(covered, catalogue.ids.size()), bytes = file.at("weights").bytes,
          recency = value_of(settings, "ease_recency")](const CountQuery& query, std::span<float> row) {
    const ConstMatrix weights{bytes.as<float>().data(), size, size};
    std::vector<float> sums;
    for (const RecentItem& one : recent_items(query, recency, row.size())) {
      if (places[one.item] < 0) continue;
      sums.resize(size);
      const float* from = weights.row(places[one.item]);
      CDIB_SIMD
      for (int c = 0; c < size; ++c) sums[c] += one.weight * from[c];
    }
    std::ranges::copy(otherwise, row.begin());
    for (std::size_t c = 0; c < sums.size(); ++c) row[covered[c]] = sums[c];
  };
}

#endif

}  // namespace detail

/// Ridge regression of each item on all others (Steck, 2019). It is dense, and so covers only the most popular items.
using Ease = detail::CountBased<detail::EaseMethod, Host>;

template <>
inline constexpr VariantNames published<Ease>{detail::EaseMethod::name,
                                              "a linear model from each item to each other, in closed form", "EASE"};

}  // namespace cdib
