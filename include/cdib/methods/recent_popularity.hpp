#pragma once

#include <string_view>
#include <vector>

#include "cdib/live/count_rule.hpp"
#include "cdib/model/count_method.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

namespace detail {

struct RecentPopularityMethod {
  static constexpr std::string_view name = "recent-popularity";

  static std::vector<Tunable> tunables() { return {}; }
  static live::CountRule live_rule(const Settings& /*settings*/) { return {}; }
};

}  // namespace detail

/// Ranks items by their decayed counts, for every user alike. Without `Trends` it is `Popularity`.
using RecentPopularity = detail::CountBased<detail::RecentPopularityMethod, Host>;

template <>
inline constexpr VariantNames published<RecentPopularity>{
    detail::RecentPopularityMethod::name, "the most frequent items lately, new ones too, for every user alike",
    "Recent popularity"};

}  // namespace cdib
