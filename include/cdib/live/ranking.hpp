#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cdib/live/quota_tally.hpp"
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
    std::int32_t item;  // in the catalogue, or -1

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
      head_.push_back({candidates_.list[i].id, floor + (logits[i] - least), candidates_.list[i].item});
  }

  /// With a rule's candidates, whose scores only count down along its order.
  Ranking(const EventCounts& counts, const CountRule& rule, const Query& query)
      : counts_(counts),
        query_(query),
        catalogue_(query.network.items()),
        candidates_(candidates_by(rule, counts, query)) {
    for (const Candidate& one : candidates_.list)
      head_.push_back(
          {one.id, query.scored.best + static_cast<float>(candidates_.list.size() - head_.size()), one.item});
  }

  /// By the model's rule if it has one, and otherwise by the state's ranker.
  static Ranking of(const State& state, const std::optional<CountRule>& rule, const Query& query) {
    return rule ? Ranking(state.counts, *rule, query) : Ranking(state.counts, state.ranker.value(), query);
  }

  /// The first min(k, eligible), passing over any that would exceed a limit.
  std::vector<Entry> top(std::size_t k, const Limits& limits = {}) const {
    QuotaTally tally(limits);
    std::vector<Entry> found;
    const auto take_from = [&](std::vector<Entry> entries) {
      const auto is_later = [](const Entry& a, const Entry& b) { return b < a; };
      std::ranges::make_heap(entries, is_later);
      for (; !entries.empty() && found.size() < k; entries.pop_back()) {
        std::ranges::pop_heap(entries, is_later);
        if (tally.take(entries.back().item, entries.back().id)) found.push_back(entries.back());
      }
    };
    take_from(head_);
    if (found.size() == k) return found;

    ItemScores scores = catalogue_tail();
    tally.take_best(scores, catalogue_, k - found.size(), [&](std::int32_t item, float score) {
      found.push_back({catalogue_[item], score, item});
    });
    std::vector<Entry> rest;
    if (found.size() < k) for_each_uncatalogued([&](std::string_view id) { rest.push_back({id, last_score, -1}); });
    take_from(std::move(rest));
    return found;
  }

  /// Before `score` is asked for these, which it makes quicker.
  void prepare(std::span<const std::string_view> ids) const {
    std::vector<std::int32_t> items = catalogue_.find_all(ids);
    std::erase(items, -1);
    query_.scored.scores.settle(items);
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
      const ItemScores scores = catalogue_tail();
      return scores.is_struck(*item) ? std::nullopt : std::optional(rank + scores.count_before(*item, catalogue_));
    }
    if (counts_.counted_slot_of(id) < 0) return std::nullopt;
    bool is_eligible = false;
    for_each_uncatalogued([&](std::string_view other) {
      rank += other < id ? 1 : 0;
      is_eligible = is_eligible || other == id;
    });
    if (!is_eligible) return std::nullopt;
    return rank + catalogue_tail().count_unstruck();
  }

 private:
  std::span<const std::string_view> also_excluded() const {
    return query_.rules.exclude_seen ? query_.history.also_seen : std::span<const std::string_view>();
  }

  /// The network's scores of the items that are eligible and no candidates. The others are struck.
  ItemScores catalogue_tail() const {
    ItemScores scores = query_.scored.scores;
    scores.strike_by_lists(query_.rules.allow.flags, query_.rules.deny.flags);
    for (const std::int32_t item : query_.scored.history) {
      if (item >= 0 && query_.rules.exclude_seen) scores.strike(item);
    }
    for (const std::string_view id : also_excluded()) {
      if (const auto item = catalogue_.find(id)) scores.strike(*item);
    }
    for (const Candidate& one : candidates_.list) {
      if (one.item >= 0) scores.strike(one.item);
    }
    return scores;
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
    const auto offer = [&](std::int32_t slot) {
      const std::string_view id = counts_.ids[slot];
      if (!passed[slot] && counts_.items.has_events(slot) && !catalogue_.find(id) && query_.rules.admit(-1, id))
        visit(id);
    };
    const Vocabulary* allowed = query_.rules.allow.ids;
    if (allowed != nullptr && allowed->size() < counts_.ids.size()) {
      std::ranges::for_each(counts_.counted_slots_of(*allowed), offer);
    } else {
      for (std::int32_t slot = 0; slot < counts_.ids.size(); ++slot) offer(slot);
    }
  }

  const EventCounts& counts_;
  const Query& query_;
  const Vocabulary& catalogue_;
  Candidates candidates_;
  std::vector<Entry> head_;  // the candidates, in no order
};

}  // namespace cdib::detail::live
