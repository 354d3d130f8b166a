#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cdib/core/math.hpp"
#include "cdib/live/attribute_profile.hpp"
#include "cdib/live/candidates.hpp"

// The ranker's inputs. Each has a fixed scale, so that none depends on statistics that could drift. Saved rankers
// depend on their order and their formulas.
namespace cdib::detail::live {

namespace feature {

/// Of a candidate. Those before `network_score` are logarithms, and are 0 where they don't apply.
enum OfCandidate : int {
  training_count,
  event_share,  // one for each time scale
  slow_count = event_share + ItemCounts::scales,
  age,
  idle_time,
  pair_share,  // four, as in `Evidence`
  own_count = pair_share + 4,
  own_step,
  own_time,
  network_score,
  network_knows,
  is_own,
  is_last,
  own_weight,
  own_type,                            // one for each place of a type
  like_last = own_type + type_places,  // by attributes
  like_recent,
  of_candidate
};

enum OfRequest : int {
  history_length,
  is_first_event,
  repeat_rate,
  has_times,
  time_since_last,
  network_knows_any,
  network_knows_last,
  pair_total,                  // one for each kind of pairs
  last_type = pair_total + 2,  // one for each place of a type
  step_count = last_type + type_places,
  of_request
};

}  // namespace feature

using CandidateFeatures = std::array<float, feature::of_candidate>;

struct Features {
  std::array<float, feature::of_request> request{};
  std::vector<CandidateFeatures> candidates{};
};

class FeatureExtractor {
 public:
  /// It reads the history's times only `with_times`.
  FeatureExtractor(const EventCounts& counts, const Query& query, std::int64_t now, bool with_times)
      : counts_(counts),
        query_(query),
        times_(with_times ? query.history.times : std::span<const std::int64_t>()),
        now_(now),
        per_half_life_(1 / counts.half_life_in_ticks()) {}

  [[gnu::noinline]] Features of(const Candidates& candidates) const {
    Features features{of_request(candidates), std::vector<CandidateFeatures>(candidates.list.size())};
    std::array<float, ItemCounts::scales> per_event = counts_.items.counts(counts_.items.total(), now_);
    for (float& total : per_event) total = 400 / (total + 10);  // a share of 1/400 is typical, and so gives 0
    for (std::size_t i = 0; i < candidates.list.size(); ++i) {
      CandidateFeatures& x = features.candidates[i];
      std::fill_n(x.begin(), feature::network_score + 1, 1.F);
      put_counts(x, candidates.list[i], per_event);
      put_evidence(x, candidates.list[i].evidence);
    }
    for (CandidateFeatures& x : features.candidates) {
      CDIB_SIMD
      for (int f = 0; f <= feature::network_score; ++f) x[f] = scaled_log(x[f]);  // one more makes a whole vector
    }
    if (candidates.from_network > 0) put_network_scores(features, candidates);
    if (const Attributes* attributes = query_.network.attributes()) put_likeness(features, candidates, *attributes);
    return features;
  }

 private:
  CDIB_INLINE static float scaled_log(float x) { return 0.25F * math::log(x); }

  static void put_types(float* places, unsigned bits) {
    for (int type = 0; type < type_places; ++type) places[type] = static_cast<float>(bits >> type & 1U);
  }

  /// In half-lives, within bounds, and times 50, since most gaps are much shorter than one.
  float time_since(std::int64_t time) const {
    return 50 * static_cast<float>(std::clamp(ticks_between(time, now_) * per_half_life_, 0.0, 1e4) + 1e-5);
  }

  std::array<float, feature::of_request> of_request(const Candidates& candidates) const {
    const NetworkScores& scored = query_.scored;
    const auto length = static_cast<float>(candidates.slots.size());
    std::array<float, feature::of_request> x{};
    x[feature::history_length] = scaled_log(1 + length);
    x[feature::is_first_event] = candidates.slots.empty() ? 1 : 0;
    x[feature::repeat_rate] = static_cast<float>(candidates.repeats) / std::max(length, 1.F);
    x[feature::has_times] = times_.empty() ? 0 : 1;
    x[feature::time_since_last] = times_.empty() ? 0 : scaled_log(time_since(times_.back()));
    x[feature::network_knows_any] = scored.personal ? 1 : 0;
    x[feature::network_knows_last] = scored.personal && scored.history.back() >= 0 ? 1 : 0;
    for (int kind = 0; kind < 2; ++kind) x[feature::pair_total + kind] = scaled_log(1 + candidates.pair_totals[kind]);
    put_types(&x[feature::last_type], candidates.last_types);
    x[feature::step_count] = scaled_log(1 + static_cast<float>(candidates.steps));
    return x;
  }

  void put_counts(CandidateFeatures& x, const Candidate& one,
                  const std::array<float, ItemCounts::scales>& per_event) const {
    if (one.item >= 0) x[feature::training_count] += static_cast<float>(query_.network.training_counts()[one.item]);
    // A forgotten item is one whose last event is long past.
    const ItemCounts::Item& item = one.slot >= 0 ? counts_.items.items()[one.slot] : forgotten;
    const std::array<float, ItemCounts::scales> counts = counts_.items.counts(item, now_);
    for (int s = 0; s < ItemCounts::scales; ++s) x[feature::event_share + s] = (counts[s] + 0.1F) * per_event[s];
    x[feature::slow_count] = counts[ItemCounts::slowest_scale] + 0.1F;
    x[feature::age] = time_since(item.first) / 50;
    x[feature::idle_time] = time_since(item.last);
  }

  void put_evidence(CandidateFeatures& x, const Evidence& evidence) const {
    for (int p = 0; p < 4; ++p) x[feature::pair_share + p] += 300 * evidence.pair_shares[p];
    if (evidence.own_count == 0) return;
    const auto count = static_cast<float>(evidence.own_count);
    x[feature::own_count] = count * count;
    x[feature::own_step] = static_cast<float>(evidence.own_step);
    if (!times_.empty()) x[feature::own_time] = time_since(times_[times_.size() - evidence.own_place]);
    x[feature::is_own] = 1;
    x[feature::is_last] = evidence.own_step == 1 ? 1 : 0;
    x[feature::own_weight] = 0.5F * math::sqrt(evidence.own_weight);
    put_types(&x[feature::own_type], evidence.own_types);
  }

  /// Log-probabilities among the network's own candidates, so that no other item's score is needed.
  void put_network_scores(Features& features, const Candidates& candidates) const {
    const ItemScores& scores = query_.scored.scores;
    std::vector<std::int32_t> known;
    known.reserve(candidates.list.size());
    for (const Candidate& one : candidates.list) {
      if (one.item >= 0) known.push_back(one.item);
    }
    scores.settle(known);
    const auto best = std::span(candidates.list).first(candidates.from_network);
    const float top = scores[best.front().item];
    float total = 0;
    for (const Candidate& one : best) total += math::exp(scores[one.item] - top);
    const float log_total = math::log(total);
    for (std::size_t i = 0; i < candidates.list.size(); ++i) {
      const std::int32_t item = candidates.list[i].item;
      if (item < 0) continue;
      features.candidates[i][feature::network_score] = 1 + std::max(scores[item] - top - log_total, -16.F) / 4;
      features.candidates[i][feature::network_knows] = 1;
    }
  }

  void put_likeness(Features& features, const Candidates& candidates, const Attributes& attributes) const {
    const AttributeProfile profile(attributes, query_.scored.history, query_.network.predicts_baskets() ? 1 : 0.85F);
    for (std::size_t i = 0; i < candidates.list.size(); ++i) {
      if (candidates.list[i].item < 0) continue;
      const auto [last, recent] = profile.likeness(candidates.list[i].item);
      features.candidates[i][feature::like_last] = 2 * last;
      features.candidates[i][feature::like_recent] = 2 * math::sqrt(recent);
    }
  }

  static constexpr ItemCounts::Item forgotten{{}, INT64_MIN, INT64_MIN};

  const EventCounts& counts_;
  const Query& query_;
  std::span<const std::int64_t> times_;
  std::int64_t now_;
  double per_half_life_;
};

}  // namespace cdib::detail::live
