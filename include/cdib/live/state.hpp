#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <utility>

#include "cdib/live/event_counts.hpp"
#include "cdib/live/ranker.hpp"
#include "cdib/live/writer_first_mutex.hpp"

namespace cdib::detail::live {

/// All that a stream of events changes. Its arithmetic is never inlined, so that every caller gets the same rounding.
struct State {
  EventCounts counts;
  std::optional<Ranker> ranker{};  // none where only hand-weighted terms read the counts

  /// For counts that fade within hours, which a much smaller error in a date would spoil.
  void narrow_horizon() { counts.horizon = std::max(2.0, 2 * counts.half_life); }

  void adopt(const Ranker& first) {
    ranker = first;
    narrow_horizon();
  }

  /// Without learning.
  void count(const Basket& basket) {
    if (counts.needs_sweep()) counts = counts.swept();
    counts.add(basket);
  }
};

/// A state that any number of threads read and feed. Events take turns, and do their slow work (the network, the
/// gradient, a sweep) beside the requests; those wait only while a result is written.
class SharedState {
 public:
  /// Differ whenever the counts, or the slots of their ids, may have changed.
  struct Versions {
    std::uint64_t counts = 1, slots = 1;
  };

  explicit SharedState(State state) : state_(std::move(state)) {}

  /// Calls `use(state, versions)` on the state of one moment. Events wait for it.
  template <class Use>
  auto read(const Use& use) const {
    const std::shared_lock lock(access_);
    return use(std::as_const(state_), versions_);
  }

  /// The same for a slow `use`, which must hold no request back. A waiting event would make them queue behind it.
  template <class Use>
  auto read_at_length(const Use& use) const {
    const std::lock_guard turn(feeding_);
    return use(std::as_const(state_));
  }

  /// `change(state)` must leave the slots as they are.
  template <class Change>
  void change(const Change& change) {
    const std::lock_guard turn(feeding_);
    const std::lock_guard lock(access_);
    change(state_);
    ++versions_.counts;
  }

  /// Learns from a basket if it is its turn, and then counts it. `score()` gives the network's scores of its history.
  /// Without a network it is only counted.
  template <class Score>
  void add(const Basket& basket, const Network* network, const Score& score) {
    const std::lock_guard turn(feeding_);
    if (state_.counts.needs_sweep()) sweep();
    Ranker* ranker = state_.ranker && network != nullptr && can_teach(basket, *network) ? &*state_.ranker : nullptr;
    if (ranker != nullptr && ranker->learns_from(ranker->events)) {
      const NetworkScores& scored = score();
      const Query query{*network, basket.history, scored, {.exclude_seen = network->excludes_seen()}};
      if (const auto example = example_of(state_.counts, query, basket, ranker->events / ranker->stride))
        ranker->accumulate(*example);
    }

    const std::lock_guard lock(access_);
    state_.counts.add(basket);
    ++versions_.counts;
    if (ranker == nullptr) return;
    ++ranker->events;
    if (ranker->pending >= Ranker::online_batch) ranker->step(Ranker::online_rate);
  }

 private:
  void sweep() {
    EventCounts other = state_.counts.swept();  // the old counts are freed with it, after the lock
    const std::lock_guard lock(access_);
    std::swap(state_.counts, other);
    ++versions_.slots;
  }

  mutable std::mutex feeding_;  // taken first
  mutable WriterFirstMutex access_;
  State state_;
  Versions versions_;
};

}  // namespace cdib::detail::live
