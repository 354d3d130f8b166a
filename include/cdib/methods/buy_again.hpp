#pragma once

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

struct BuyAgainMethod {
  static constexpr std::string_view name = "buy-again";

  static std::vector<Tunable> tunables();
  static CountScores scores(const TensorFile& file, const Settings& settings, const Catalogue& catalogue);
  static live::CountRule live_rule(const Settings& settings) { return {value_of(settings, "own_half_life")}; }
};

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE std::vector<Tunable> BuyAgainMethod::tunables() {
  return {{{"own_half_life", "the days in which a user's own event counts half", 1e-6, 1e9},
           60,
           {1e-4, 1e-3, 0.01, 0.1, 1, 4, 15, 30, 60, 120, 240, 1000, 1e5}}};
}

CDIB_ENGINE CountScores BuyAgainMethod::scores(const TensorFile& /*file*/, const Settings& settings,
                                               const Catalogue& catalogue) {
  return with_ties_by_popularity(
      [rule = live_rule(settings)](const CountQuery& query, std::span<float> row) {
        // Positive, however far a count has faded.
        for (const auto& [item, level] : rule.own_levels(query.items, query.times, query.time_unit))
          row[item] = static_cast<float>(level > 0 ? 1 + level : 1 / (1 - level));
      },
      catalogue);
}

#endif

}  // namespace detail

/// The user's own items by their decayed counts. The others follow by popularity, which is recent with `Trends`.
using BuyAgain = detail::CountBased<detail::BuyAgainMethod, Host>;

template <>
inline constexpr VariantNames published<BuyAgain>{
    detail::BuyAgainMethod::name, "the user's own items by a count that fades, and then the most popular lately",
    "Buy again"};

}  // namespace cdib
