#pragma once

#include <optional>
#include <vector>

#include "cdib/core/settings.hpp"
#include "cdib/serve/catalogue.hpp"
#include "cdib/serve/quota.hpp"
#include "cdib/serve/trends.hpp"

namespace cdib {

/// What to do with an id that the model doesn't know.
enum class Unknown { skip, fail };

struct RecommendOptions {
  int k = 10;
  Seen seen = Seen::automatic;
  std::optional<ItemSet> allow{};  ///< Only these items.
  std::optional<ItemSet> deny{};   ///< Never these.
  Unknown unknown = Unknown::skip;
  int threads = 1;                 ///< For many histories at once; 0: all.
  std::optional<Trends> trends{};  ///< With them, the model's ranker or its hand-weighted terms apply.
  std::vector<Quota> at_most{};    ///< An item that would exceed one is passed over for the next best.
};

}  // namespace cdib
