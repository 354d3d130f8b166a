#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/live/ranking.hpp"
#include "cdib/live/state.hpp"

namespace cdib::test {

namespace live = detail::live;

/// Knows the items "0" to "n-1". Its scores are a hash of the item and the last known one, coarse enough to tie.
class HashNetwork final : public live::Network {
 public:
  explicit HashNetwork(int count) : counts_(count, 3) {
    for (int item = 0; item < count; ++item) ids_.add(std::to_string(item));
  }

  const Vocabulary& items() const override { return ids_; }
  std::span<const std::int64_t> training_counts() const override { return counts_; }
  const detail::Attributes* attributes() const override { return nullptr; }
  bool excludes_seen() const override { return false; }
  bool predicts_baskets() const override { return false; }
  int type_number(std::string_view /*type*/) const override { return 0; }
  bool predicts_type(int /*number*/) const override { return true; }

  std::vector<live::NetworkScores> score(std::span<const live::History> histories, int /*threads*/) const override {
    std::vector<live::NetworkScores> all;
    for (const live::History& history : histories) all.push_back(score_one(history));
    return all;
  }

  std::vector<float> scores_after(int last) const {
    std::vector<float> scores(ids_.size());
    for (int item = 0; item < ids_.size(); ++item)
      scores[item] = static_cast<float>(detail::RandomRow(1, last + 1).below(item, 200)) / 40;
    return scores;
  }

  live::NetworkScores score_one(const live::History& history) const {
    live::NetworkScores scored;
    std::int32_t last = -1;
    for (const std::string_view id : history.items) {
      scored.history.push_back(ids_.find(id).value_or(-1));
      if (scored.history.back() >= 0) last = scored.history.back();
    }
    scored.scores = live::ItemScores(scores_after(last));
    scored.best = std::ranges::max(scores_after(last));
    scored.personal = last >= 0;
    return scored;
  }

 private:
  Vocabulary ids_;
  std::vector<std::int64_t> counts_;
};

/// A basket of one, which refers to it.
struct LiveEvent {
  std::string_view item;
  std::int64_t time;
  live::History history{};

  live::Basket basket() const { return {{&item, 1}, time, history}; }
};

inline void count_event(live::State& state, const LiveEvent& event) { state.count(event.basket()); }

/// Events in the order of time, each with its user's earlier ones.
class EventStream {
 public:
  void add(int user, const std::string& item, std::int64_t time) {
    if (user >= std::ssize(users_)) users_.resize(user + 1);
    places_.emplace_back(user, users_[user].items.size());
    users_[user].items.push_back(ids_.emplace_back(item));
    users_[user].times.push_back(time);
  }

  std::size_t size() const { return places_.size(); }

  LiveEvent operator[](std::size_t i) const {
    const auto [user, place] = places_[i];
    const auto& [items, times] = users_[user];
    return {items[place], times[place], {std::span(items).first(place), std::span(times).first(place)}};
  }

 private:
  struct User {
    std::vector<std::string_view> items;
    std::vector<std::int64_t> times;
  };

  std::deque<std::string> ids_;
  std::vector<User> users_;
  std::vector<std::pair<int, std::size_t>> places_;
};

/// An event an hour by one of 50 users, on the items "0" to "items-1", of which the first are the most popular.
inline EventStream random_stream(int events, int items) {
  EventStream stream;
  for (int e = 0; e < events; ++e) {
    const detail::RandomRow draws(7, e);
    stream.add(draws.below(0, 50), std::to_string(draws.below(1, 1 + draws.below(2, items))), 3600 * std::int64_t{e});
  }
  return stream;
}

inline live::State state_with_ranker(double half_life_in_days) {
  live::State state{live::EventCounts(half_life_in_days, TimeUnit::seconds)};
  state.adopt(live::Ranker(1));
  return state;
}

}  // namespace cdib::test
