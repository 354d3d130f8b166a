#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/live/event_counts.hpp"
#include "cdib/live/network.hpp"

namespace cdib::detail::live {

/// The commonest types are told apart, and the others share the last place.
inline constexpr int type_places = 5;

/// What ties an item to one history.
struct Evidence {
  std::int32_t key = 0;        // its slot; or, after all slots, its number in the catalogue
  std::int32_t own_count = 0;  // of the user's events on it
  std::int32_t own_place = 0;  // of the latest of those, from 1 for the history's last
  std::int32_t own_step = 0;   // the same, where a basket is one step
  float own_weight = 0;        // their count, decayed by steps
  std::uint8_t own_types = 0;  // a bit for each of their types
  bool is_seen = false, is_candidate = false;
  std::array<float, 4> pair_shares{};  // recent pairs with the last item, and with earlier ones; then lasting pairs
};

struct Candidate {
  std::string_view id;
  std::int32_t item, slot;  // in the catalogue and in the counts; one of them may be -1
  Evidence evidence;
};

/// The first stage: a few dozen eligible items for the ranker to order.
struct Candidates {
  std::vector<Candidate> list{};
  std::size_t from_network = 0;        // how many of the first are the network's best
  std::vector<std::int32_t> slots{};   // of the history's items
  std::int32_t steps = 0;              // of the history
  std::uint8_t last_types = 0;         // of its last step
  std::int32_t repeats = 0;            // how many of its events are on an item that it had before
  std::array<float, 2> pair_totals{};  // of its last item, for each kind of pairs
};

/// Draws one request's candidates from each source in turn. A thread has only one at a time.
class CandidateGenerator {
 public:
  static constexpr std::size_t from_network = 30, from_pairs = 30, from_history = 16, from_baskets = 60;
  static constexpr std::array<std::size_t, ItemCounts::scales> from_counts{8, 16, 16, 0};

  CandidateGenerator(const EventCounts& counts, const Query& query)
      : counts_(counts), query_(query), catalogue_(query.network.items()), places_(thread_places()) {
    places_.resize(std::max<std::size_t>(places_.size(), counts.ids.size() + catalogue_.size()), -1);
    std::size_t most = query.history.items.size() + query.history.also_seen.size() + most_candidates();
    for (const PairCounts& pairs : counts.pairs)
      most += std::min(pairs.kind.query_reach, query.history.items.size()) * pairs.kind.most_partners;
    evidence_.resize(most);
  }
  ~CandidateGenerator() {
    for (std::int32_t place = 0; place < used_; ++place) places_[evidence_[place].key] = -1;
  }
  CandidateGenerator(const CandidateGenerator&) = delete;
  CandidateGenerator& operator=(const CandidateGenerator&) = delete;

  [[gnu::noinline]] Candidates run(std::int64_t now) {
    found_.list.reserve(most_candidates());
    read_history();
    const std::int32_t own = used_;
    if (query_.rules.exclude_seen) read_also_seen();
    read_pairs(now);
    if (query_.scored.personal) take_from_network();
    take_from_pairs();
    take_from_counts();
    take_from_history(own);
    return std::move(found_);
  }

 private:
  static constexpr std::size_t most_candidates() {
    return from_network + from_pairs + from_baskets + from_counts[0] + from_counts[1] + from_counts[2];
  }

  /// A sparse set's index: each key's place in `evidence_`, or -1. It is kept, since clearing it would read all keys.
  static std::vector<std::int32_t>& thread_places() {
    thread_local std::vector<std::int32_t> places;
    return places;
  }

  /// Without a branch, since whether a key is new is unpredictable.
  Evidence& at(std::int32_t key) {
    const std::int32_t known = places_[key], place = known < 0 ? used_ : known;
    used_ += known < 0 ? 1 : 0;
    places_[key] = place;
    evidence_[place].key = key;
    return evidence_[place];
  }

  std::int32_t key_of(std::int32_t item, std::int32_t slot) const {
    return slot >= 0 || item < 0 ? slot : counts_.ids.size() + item;
  }

  bool is_excluded(std::int32_t key) const {
    return query_.rules.exclude_seen && places_[key] >= 0 && evidence_[places_[key]].is_seen;
  }

  bool slot_is_eligible(std::int32_t slot) const {
    if (is_excluded(slot)) return false;
    const Rules& rules = query_.rules;
    return !rules.has_lists() || rules.admit(-1, counts_.ids[slot]);
  }

  /// From the last event back, so that the user's items lie in `evidence_` by recency.
  void read_history() {
    const History& history = query_.history;
    const std::size_t length = history.items.size();
    const bool by_time = query_.network.predicts_baskets() && !history.times.empty();
    found_.slots.resize(length);
    float weight = 1;
    for (std::size_t i = length; i-- > 0;) {
      if (!by_time || i + 1 == length || history.times[i] != history.times[i + 1]) {
        ++found_.steps;
        weight = std::max(0.85F * weight, 1e-6F);
      }
      const auto type = static_cast<std::uint8_t>(
          history.types.empty() ? 0 : 1 << std::min(query_.network.type_number(history.types[i]), type_places - 1));
      if (found_.steps == 1) found_.last_types |= type;

      found_.slots[i] = counts_.slot_of(history.items[i]);
      const std::int32_t key = key_of(query_.scored.history[i], found_.slots[i]);
      if (key < 0) continue;
      Evidence& own = at(key);
      if (own.own_count++ == 0) {
        own.own_place = static_cast<std::int32_t>(length - i);
        own.own_step = found_.steps;
      }
      own.own_weight += weight;
      own.own_types |= type;
      own.is_seen = true;
      found_.repeats += own.own_count > 1 ? 1 : 0;
    }
  }

  void read_also_seen() {
    for (const std::string_view id : query_.history.also_seen) {
      const std::int32_t key = key_of(catalogue_.find(id).value_or(-1), counts_.slot_of(id));
      if (key >= 0) at(key).is_seen = true;
    }
  }

  void read_pairs(std::int64_t now) {
    for (std::size_t kind = 0; kind < counts_.pairs.size(); ++kind) {
      const auto share_out = [&](std::size_t back, float weight, std::span<const Partner> partners, float decay) {
        float total = 0;
        for (const Partner partner : partners) total += partner.amount;
        if (back == 0) found_.pair_totals[kind] = decay * total;
        const float scale = weight * decay / (decay * total + PairCounts::smoothing);
        const std::size_t column = 2 * kind + (back > 0 ? 1 : 0);
        for (const Partner partner : partners) at(partner.item).pair_shares[column] += scale * partner.amount;
      };
      counts_.pairs[kind].for_each_row(found_.slots, now, share_out);
    }
  }

  void take(std::int32_t key, std::int32_t item = -1) {
    Evidence& evidence = at(key);
    if (evidence.is_candidate) return;
    const std::int32_t slot = key < counts_.ids.size() ? key : -1;
    if (item < 0) item = slot < 0 ? key - counts_.ids.size() : catalogue_.find(counts_.ids[slot]).value_or(-1);
    if (item < 0 && !counts_.items.has_events(slot)) return;  // only a history has named it
    evidence.is_candidate = true;
    found_.list.push_back({item >= 0 ? catalogue_[item] : counts_.ids[slot], item, slot, evidence});
  }

  void take_from_network() {
    const auto key_of_item = [&](std::int32_t item) { return key_of(item, counts_.slot_of(catalogue_[item])); };
    const Rules& rules = query_.rules;
    const auto eligible = [&](std::int32_t item) { return !(rules.exclude_seen && is_excluded(key_of_item(item))); };
    ItemScores listed;
    if (rules.has_lists()) (listed = query_.scored.scores).strike_by_lists(rules.allow.flags, rules.deny.flags);
    for (const std::int32_t item :
         (rules.has_lists() ? listed : query_.scored.scores).best(catalogue_, from_network, eligible))
      take(key_of_item(item), item);
    found_.from_network = found_.list.size();
  }

  void take_from_pairs() {
    // Positive floats order as their bits do, so a share and its slot sort as one integer.
    std::vector<std::uint64_t> paired;
    paired.reserve(used_);
    for (const Evidence& one : std::span(evidence_).first(used_)) {
      const float share = (one.pair_shares[0] + one.pair_shares[1]) + (one.pair_shares[2] + one.pair_shares[3]);
      if (share > 0 && slot_is_eligible(one.key))
        paired.push_back(std::uint64_t{math::bits_as<std::uint32_t>(share)} << 32 |
                         static_cast<std::uint32_t>(one.key));
    }
    const std::size_t count = std::min(from_pairs, paired.size());
    std::nth_element(paired.begin(), paired.begin() + static_cast<std::ptrdiff_t>(count), paired.end(), std::greater());
    for (const std::uint64_t one : std::span(paired).first(count)) take(static_cast<std::int32_t>(one & 0xFFFFFFFFU));
  }

  void take_from_counts() {
    // Few leaders are in a short list of allowed ids, so it is quicker to read the list.
    const Vocabulary* allowed = query_.rules.allow.ids;
    const bool by_list = allowed != nullptr && allowed->size() < counts_.ids.size() / 8;
    std::vector<std::int32_t> listed;
    if (by_list) listed = counts_.counted_slots_of(*allowed);
    const Vocabulary* denied = query_.rules.deny.ids;
    std::erase_if(listed, [&](std::int32_t slot) {
      return is_excluded(slot) || (denied != nullptr && denied->find(counts_.ids[slot]));
    });
    const auto eligible = [&](std::int32_t slot) { return slot_is_eligible(slot); };
    for (int scale = 0; scale < ItemCounts::scales; ++scale) {
      const bool replaces_network = scale == ItemCounts::slowest_scale && !query_.scored.personal;
      const std::size_t wanted = replaces_network ? from_network : from_counts[scale];
      const ItemCounts& items = counts_.items;
      for (const auto leader : by_list ? items.top_among(scale, wanted, listed) : items.top(scale, wanted, eligible))
        take(leader.item);
    }
  }

  void take_from_history(std::int32_t own) {
    if (query_.rules.exclude_seen) return;
    // The last events of a basket are any of them, so its user's habits say more.
    const bool by_weight = query_.network.predicts_baskets();
    std::vector<std::pair<float, std::int32_t>> eligible;
    for (std::int32_t place = 0; place < own && (by_weight || eligible.size() < from_history); ++place) {
      const std::int32_t key = evidence_[place].key, slots = counts_.ids.size();
      if (key < slots ? slot_is_eligible(key) : query_.rules.admit(key - slots, {}))
        eligible.emplace_back(-evidence_[place].own_weight, place);
    }
    if (eligible.size() > from_baskets) {
      std::ranges::nth_element(eligible, eligible.begin() + from_baskets);
      eligible.resize(from_baskets);
    }
    for (const auto& one : eligible) take(evidence_[one.second].key);
  }

  const EventCounts& counts_;
  const Query& query_;
  const Vocabulary& catalogue_;
  std::vector<std::int32_t>& places_;
  std::vector<Evidence> evidence_;
  std::int32_t used_ = 0;
  Candidates found_;
};

}  // namespace cdib::detail::live
