#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "cdib/core/random.hpp"
#include "cdib/core/settings.hpp"
#include "cdib/data/cases.hpp"
#include "cdib/data/split.hpp"

namespace cdib {
namespace detail {

/// `count` of the elements, in their order. The choice depends on the two counts alone.
template <class T>
void keep_sample(std::vector<T>& elements, std::size_t count) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (subkey(0, i) % (elements.size() - i) < count - kept) elements[kept++] = elements[i];
  }
  elements.resize(kept);
}

/// Whole baskets, each with the same chance, since part of a basket would get another score.
inline void keep_baskets(Cases& cases, std::size_t count) {
  const EventLog& log = whole_log_of(cases);
  const std::size_t all = cases.warm.size();
  const auto is_left_out = [&](std::int32_t event) {
    return event >= 0 && subkey(subkey(0, log.user_ids[user_of(log, event)]), log.times[event]) % all >= count;
  };
  std::erase_if(cases.warm, [&](Case warm) { return is_left_out(cold_case(cases, warm.target, -1).event); });
  std::erase_if(cases.cold, [&](ColdCase cold) { return is_left_out(event_of(cases, cold)); });
}

/// Costs are counted in item scores, and for a Transformer of the default sizes, so that neither the variant nor the
/// recipe that it gets changes the cases.
inline std::size_t affordable_count(const Cases& cases, const Split& data, const Settings& given) {
  constexpr std::size_t fewest = 10'000;
  if (cases.warm.size() <= fewest) return cases.warm.size();
  const EventLog& log = *data.log;
  const Settings settings;
  const double layer = 4.0 * settings.width + 2.0 * settings.feed_forward;
  // The last layer needs only keys and values for all but the last position.
  const auto encoding = [&](int history) {
    return std::min<int>(history, settings.max_length) * (layer * (settings.layers - 1) + 2.0 * settings.width);
  };

  double ranking = 0;
  for (const auto [user, target] : cases.warm)
    ranking += log.item_count() + encoding(target - cases.log->offsets[user]);

  const int negatives = std::min(negatives_of(given, log.item_count()), negatives_of(settings, log.item_count()));
  const int candidates = negatives > 0 ? negatives + batch_of(settings) : log.item_count();
  double targets = 0;
  for (std::int32_t user = 0; user < log.user_count(); ++user)
    targets += std::max(data.train_end[user] - log.offsets[user] - 1, 0);
  const double epoch = 3 * targets * (candidates + layer * settings.layers);  // going back costs twice as much
  if (ranking <= epoch) return cases.warm.size();
  return std::max(fewest, static_cast<std::size_t>(static_cast<double>(cases.warm.size()) * epoch / ranking / 10));
}

}  // namespace detail

/// A fixed sample of `count` warm cases, with the cold ones thinned alike, and a protocol that says so. 0 keeps all.
/// Baskets stay whole, so with them the count is only near that.
inline Cases sample(Cases cases, std::size_t count) {
  const std::size_t all = cases.warm.size();
  if (count == 0 || count >= all) return cases;
  if (cases.log && cases.log->has_baskets()) {
    detail::keep_baskets(cases, count);
  } else {
    detail::keep_sample(cases.warm, count);
    detail::keep_sample(cases.cold, (cases.cold.size() * count + all / 2) / all);
  }
  cases.protocol += detail::concat(", a fixed sample of ", cases.warm.size(), " of the ", all);
  return cases;
}

/// The sample that `settings.eval_cases` asks for. By default that is all cases, unless ranking them would cost more
/// than an epoch on `data`: then it is as many as cost a tenth of one, and at least 10000.
inline Cases affordable(Cases cases, const Split& data, const Settings& settings) {
  const std::size_t count =
      settings.eval_cases ? *settings.eval_cases : detail::affordable_count(cases, data, settings);
  return sample(std::move(cases), count);
}

}  // namespace cdib
