#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/model/count_method.hpp"
#include "cdib/model/model.hpp"
#include "cdib/serve/scorer.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/live/item_counts.hpp"
#include "cdib/methods/vstan/neighbours.hpp"
#endif

namespace cdib {

namespace detail {

struct VstanMethod {
  static constexpr std::string_view name = "vstan";

  static std::vector<Tunable> tunables();
  static TensorFile count(const CountingContext& context);
  static CountScores scores(const TensorFile& file, const Settings& settings, const Catalogue& catalogue);
};

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE std::vector<Tunable> VstanMethod::tunables() {
  const std::vector<double> places{0.25, 0.5, 1, 2, 4, 8, 16, 64, 1000};
  return {
      {{"vstan_place_scale", "the places back in which a history's item fades by e", 0.01, 1e9}, 2, places},
      {{"vstan_distance_scale", "the same for a neighbour's item, from the latest shared one", 0.01, 1e9}, 4, places},
      {{"vstan_shared_scale", "the same for a neighbour, by how far back that shared item is", 0.01, 1e9}, 8, places},
      {{"vstan_age_scale", "the days in which a neighbour fades by e", 1e-4, 1e9},
       256,
       {0.25, 1, 4, 16, 64, 256, 1024, 1e5}},
      {{"vstan_idf", "the weight of an item's inverse document frequency", 0, 1e3}, 0, {0, 0.1, 1, 10}},
      {{"vstan_neighbours", "how many sessions are neighbours", 1, 1e6},
       500,
       {10, 20, 50, 100, 200, 500, 1000, 2000},
       Tunable::whole},
      {{"vstan_sample", "of how many of the latest that share an item", 1, 1e7},
       2500,
       {100, 250, 500, 1000, 2500, 5000, 10'000},
       Tunable::whole}};
}

CDIB_ENGINE TensorFile VstanMethod::count(const CountingContext& context) {
  const EventLog& log = *context.events.log;
  const UserItems all(context.events);
  std::vector<std::pair<std::int64_t, std::int32_t>> latest;  // without times, a later user stands for a later session
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    if (all.items[user].empty()) continue;
    latest.emplace_back(log.time_unit == TimeUnit::order ? 0 : log.times[context.events.end[user] - 1], user);
  }
  std::ranges::sort(latest, std::greater());

  Lists sessions;
  std::vector<float> steps, ages;
  for (const auto& [time, user] : latest) {
    for (std::int64_t i = all.items.offsets[user]; i < all.items.offsets[user + 1]; ++i) {
      sessions.entries.push_back(all.items.entries[i]);
      steps.push_back(static_cast<float>(all.steps[i]));
    }
    sessions.close_list();
    ages.push_back(static_cast<float>(live::ticks_between(time, latest.front().first) / ticks_per_day(log.time_unit)));
  }
  TensorFile file;
  put_lists(file, "sessions", sessions);
  put_list<float>(file, "sessions.steps", steps);
  put_list<float>(file, "sessions.ages", ages);
  return file;
}

CDIB_ENGINE CountScores VstanMethod::scores(const TensorFile& file, const Settings& settings,
                                            const Catalogue& catalogue) {
  return with_ties_by_popularity(SessionNeighbours(file, settings, catalogue.ids.size()), catalogue);
}

#endif

}  // namespace detail

/// Nearest sessions, weighted by order and age (Ludewig et al., 2021). It keeps every user's items, without their ids.
using Vstan = detail::CountBased<detail::VstanMethod, Host>;

template <>
inline constexpr VariantNames published<Vstan>{detail::VstanMethod::name, "what the most similar recent sessions held",
                                               "VSTAN"};

}  // namespace cdib
