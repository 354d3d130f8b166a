#pragma once

#include "cdib/model/model.hpp"

namespace cdib {

namespace detail {

template <class B>
struct CountsOn {
  using Backend = B;
  static constexpr bool takes_ranker = true;

  template <class Other>
  using on = CountsOn<Other>;
};

}  // namespace detail

/// The live ranker without a network, which shows what a network earns. Without `Trends` it is `Popularity`.
using Counts = detail::CountsOn<Host>;

template <>
inline constexpr VariantNames published<Counts>{
    "counts", "the live ranker without a network: recent popularity, pairs and the user's own items", "Counts"};

}  // namespace cdib
