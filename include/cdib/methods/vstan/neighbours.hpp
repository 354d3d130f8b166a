#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>
#include <vector>

#include "cdib/serve/item_matrix.hpp"

namespace cdib::detail {

/// VSTAN's scores, from the training sessions, which are numbered from the latest.
class SessionNeighbours {
 public:
  SessionNeighbours(const TensorFile& file, const Settings& settings, std::int32_t items)
      : sessions_(lists_in(file, "sessions", items)),
        holders_(sessions_.transposed(items)),
        sample_(static_cast<std::size_t>(value_of(settings, "vstan_sample"))),
        most_(static_cast<std::size_t>(value_of(settings, "vstan_neighbours"))),
        recency_(std::exp(-1 / value_of(settings, "vstan_place_scale"))),
        per_day_(static_cast<float>(1 / value_of(settings, "vstan_age_scale"))),
        per_distance_(static_cast<float>(1 / value_of(settings, "vstan_distance_scale"))),
        per_step_(static_cast<float>(1 / value_of(settings, "vstan_shared_scale"))) {
    const auto steps = counts_in(file, "sessions.steps", std::ssize(sessions_.entries));
    const auto ages = counts_in(file, "sessions.ages", sessions_.size());
    steps_.assign(steps.begin(), steps.end());
    ages_.assign(ages.begin(), ages.end());
    const double idf_weight = value_of(settings, "vstan_idf");
    for (std::int32_t item = 0; item < items; ++item) {
      const double share = (static_cast<double>(holders_[item].size()) + 1e-9) / std::max(sessions_.size(), 1);
      rarities_.push_back(static_cast<float>(1 - idf_weight * std::log(share)));
    }
  }

  void operator()(const CountQuery& query, std::span<float> row) const {
    const std::vector<RecentItem> ours = recent_items(query, recency_, row.size());
    for (const Neighbour& one : nearest(sharing_with(ours))) {
      const std::span<const std::int32_t> items = sessions_[one.session];
      const float* steps = &steps_[sessions_.offsets[one.session]];
      const RecentItem& shared = ours[one.latest_shared];
      const float anchor = steps[std::ranges::find(items, shared.item) - items.begin()];
      const float lateness = per_step_ * static_cast<float>(shared.step);
      for (std::size_t i = 0; i < items.size(); ++i)
        row[items[i]] += one.similarity * math::exp_negative(-lateness - per_distance_ * std::abs(steps[i] - anchor));
    }
    for (std::size_t i = 0; i < row.size(); ++i) row[i] *= rarities_[i];
  }

 private:
  struct Neighbour {
    std::int32_t session;
    std::int32_t latest_shared;  // its place among our items
    float similarity;
  };

  template <class Key>
  static void keep_least(std::vector<Neighbour>& all, std::size_t count, const Key& key) {
    if (all.size() <= count) return;
    std::ranges::nth_element(all, all.begin() + static_cast<std::ptrdiff_t>(count), {}, key);
    all.resize(count);
  }

  /// The latest sessions that share an item, with the sums of those items' weights. Each is among the latest of every
  /// item that it has.
  std::vector<Neighbour> sharing_with(const std::vector<RecentItem>& ours) const {
    thread_local std::vector<std::int32_t> places;  // each session's in `found`, where that agrees
    places.resize(std::max<std::size_t>(places.size(), sessions_.size()));
    std::vector<Neighbour> found;
    for (std::int32_t i = 0; i < std::ssize(ours); ++i) {
      const std::span<const std::int32_t> holders = holders_[ours[i].item];
      for (const std::int32_t session : holders.first(std::min(holders.size(), sample_))) {
        std::int32_t& place = places[session];
        if (place >= std::ssize(found) || found[place].session != session) {
          place = static_cast<std::int32_t>(found.size());
          found.push_back({session, i, 0});
        }
        found[place].similarity += ours[i].weight;
      }
    }
    keep_least(found, sample_, &Neighbour::session);
    return found;
  }

  /// Ages count from the youngest's, which changes no order and keeps the scores from vanishing.
  std::vector<Neighbour> nearest(std::vector<Neighbour> all) const {
    if (all.empty()) return all;
    const float youngest = ages_[std::ranges::min(all, {}, &Neighbour::session).session];
    for (Neighbour& one : all) {
      one.similarity *= math::exp_negative(per_day_ * std::min(youngest - ages_[one.session], 0.F)) /
                        std::sqrt(static_cast<float>(sessions_[one.session].size()));
    }
    keep_least(all, most_, [](const Neighbour& one) { return std::pair(-one.similarity, one.session); });
    return all;
  }

  Lists sessions_, holders_;  // each session's items, and each item's sessions
  std::vector<float> steps_, ages_, rarities_;
  std::size_t sample_, most_;
  double recency_;
  float per_day_, per_distance_, per_step_;
};

}  // namespace cdib::detail
