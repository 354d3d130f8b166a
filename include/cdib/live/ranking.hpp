#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cdib/live/ruled_candidates.hpp"
#include "cdib/live/state.hpp"

namespace cdib::detail::live {

/// The one order of a request's eligible items: the candidates by the ranker, then the rest of the catalogue by the
/// network, then the rest of the counted ids. Scores fall along it, and ties go by id. It refers to the counts and the
/// query, which must not change while it lives.
class Ranking {
 public:
  struct Entry {
    std::string_view id;
    float score;

    bool operator<(const Entry& other) const { return score != other.score ? score > other.score : id < other.id; }
  };

  /// The score of an id that is no candidate, and that the network doesn't know.
  static constexpr float last_score = std::numeric_limits<float>::lowest();

  Ranking(const EventCounts& counts, const Ranker& ranker, const Query& query)
      : counts_(counts), query_(query), catalogue_(query.network.items()) {
    const std::int64_t now = counts.now.value_or(0);
    candidates_ = CandidateGenerator(counts, query).run(now);
    if (candidates_.list.empty()) return;
    const std::vector<float> logits =
        mlp::forward(ranker.average, FeatureExtractor(counts, query, now, true).of(candidates_)).logits;
    // Lifted above the network's scores, which the other items keep.
    const float least = *std::ranges::min_element(logits), floor = query.scored.best + 1;
    head_.reserve(logits.size());
    for (std::size_t i = 0; i < logits.size(); ++i)
      head_.push_back({candidates_.list[i].id, floor + (logits[i] - least)});
  }

  /// With a rule's candidates, whose scores only count down along its order.
  Ranking(const EventCounts& counts, const CountRule& rule, const Query& query)
      : counts_(counts),
        query_(query),
        catalogue_(query.network.items()),
        candidates_(candidates_by(rule, counts, query)) {
    for (const Candidate& one : candidates_.list)
      head_.push_back({one.id, query.scored.best + static_cast<float>(candidates_.list.size() - head_.size())});
  }

  /// By the model's rule if it has one, and otherwise by the state's ranker.
  static Ranking of(const State& state, const std::optional<CountRule>& rule, const Query& query) {
    return rule ? Ranking(state.counts, *rule, query) : Ranking(state.counts, state.ranker.value(), query);
  }

  /// The first min(k, eligible).
  std::vector<Entry> top(std::size_t k) const {
    std::vector<Entry> found = head_;
    keep_first(found, k);
    if (found.size() == k) return found;

    const std::vector<std::uint8_t> follows = catalogue_tail();
    for (const std::int32_t item :
         best_items(order(), k - found.size(), [&](std::int32_t i) { return follows[i] != 0; }))
      found.push_back({catalogue_[item], query_.scored.scores[item]});
    if (found.size() < k) for_each_uncatalogued([&](std::string_view id) { found.push_back({id, last_score}); });
    keep_first(found, k);
    return found;
  }

  /// None for an id that neither the network nor the counts know. An item that isn't eligible is no candidate.
  std::optional<float> score(std::string_view id) const {
    if (const auto entry = std::ranges::find(head_, id, &Entry::id); entry != head_.end()) return entry->score;
    if (const auto item = catalogue_.find(id)) return query_.scored.scores[*item];
    return counts_.counted_slot_of(id) >= 0 ? std::optional(last_score) : std::nullopt;
  }

  /// From 1; none for an id that isn't eligible.
  std::optional<int> rank(std::string_view id) const {
    if (const auto entry = std::ranges::find(head_, id, &Entry::id); entry != head_.end())
      return 1 + static_cast<int>(std::ranges::count_if(head_, [&](const Entry& other) { return other < *entry; }));
    int rank = 1 + static_cast<int>(head_.size());
    if (const auto item = catalogue_.find(id)) {
      const std::vector<std::uint8_t> follows = catalogue_tail();
      return follows[*item] != 0 ? std::optional(rank + count_before(*item, follows)) : std::nullopt;
    }
    if (counts_.counted_slot_of(id) < 0) return std::nullopt;
    bool is_eligible = false;
    for_each_uncatalogued([&](std::string_view other) {
      rank += other < id ? 1 : 0;
      is_eligible = is_eligible || other == id;
    });
    if (!is_eligible) return std::nullopt;
    return rank + static_cast<int>(std::ranges::count(catalogue_tail(), 1));
  }

 private:
  static void keep_first(std::vector<Entry>& entries, std::size_t k) {
    const auto end = entries.begin() + static_cast<std::ptrdiff_t>(std::min(k, entries.size()));
    std::partial_sort(entries.begin(), end, entries.end());
    entries.erase(end, entries.end());
  }

  NetworkOrder order() const { return {query_.scored.scores, catalogue_}; }

  std::span<const std::string_view> also_excluded() const {
    return query_.rules.exclude_seen ? query_.history.also_seen : std::span<const std::string_view>();
  }

  /// For each item of the catalogue, whether it is eligible and no candidate.
  std::vector<std::uint8_t> catalogue_tail() const {
    std::vector<std::uint8_t> follows(catalogue_.size(), 1);
    if (query_.rules.has_lists()) {
      for (std::int32_t item = 0; item < catalogue_.size(); ++item)
        follows[item] = query_.rules.admit(item, {}) ? 1 : 0;
    }
    for (const std::int32_t item : query_.scored.history) {
      if (item >= 0 && query_.rules.exclude_seen) follows[item] = 0;
    }
    for (const std::string_view id : also_excluded()) {
      if (const auto item = catalogue_.find(id)) follows[*item] = 0;
    }
    for (const Candidate& one : candidates_.list) {
      if (one.item >= 0) follows[one.item] = 0;
    }
    return follows;
  }

  int count_before(std::int32_t item, const std::vector<std::uint8_t>& follows) const {
    const std::vector<float>& scores = query_.scored.scores;
    const float bar = scores[item];
    int higher = 0, equal = 0;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      higher += follows[i] & static_cast<int>(scores[i] > bar);
      equal += follows[i] & static_cast<int>(scores[i] == bar);
    }
    for (std::int32_t i = 0; equal > 1 && i < catalogue_.size(); ++i)
      higher += follows[i] != 0 && scores[i] == bar && catalogue_[i] < catalogue_[item] ? 1 : 0;
    return higher;
  }

  /// Visits the counted ids that are eligible, no candidates, and unknown to the network.
  template <class Visit>
  void for_each_uncatalogued(const Visit& visit) const {
    std::vector<bool> passed(counts_.ids.size());
    for (const std::int32_t slot : candidates_.slots) {
      if (slot >= 0 && query_.rules.exclude_seen) passed[slot] = true;
    }
    for (const std::string_view id : also_excluded()) {
      if (const std::int32_t slot = counts_.slot_of(id); slot >= 0) passed[slot] = true;
    }
    for (const Candidate& one : candidates_.list) {
      if (one.slot >= 0) passed[one.slot] = true;
    }
    for (std::int32_t slot = 0; slot < counts_.ids.size(); ++slot) {
      const std::string_view id = counts_.ids[slot];
      if (!passed[slot] && counts_.items.has_events(slot) && !catalogue_.find(id) && query_.rules.admit(-1, id))
        visit(id);
    }
  }

  const EventCounts& counts_;
  const Query& query_;
  const Vocabulary& catalogue_;
  Candidates candidates_;
  std::vector<Entry> head_;  // the candidates, in no order
};

}  // namespace cdib::detail::live
