#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "cdib/data/attributes.hpp"
#include "cdib/data/vocabulary.hpp"
#include "cdib/live/item_scores.hpp"

namespace cdib::detail::live {

/// The ranker and the count methods read no more of a history, or a bot's cases would cost quadratic time. Its older
/// items still count as seen.
inline constexpr std::size_t longest_history = 8192;

template <class T>
std::span<T> recent_part(std::span<T> history) {
  return history.last(std::min(history.size(), longest_history));
}

/// A user's events, oldest first, as columns. Items are raw ids, since the network may not know them.
struct History {
  std::span<const std::string_view> items{};
  std::span<const std::int64_t> times{};  // one for each item; or none
  std::string_view user{};
  std::span<const std::string_view> types{};      // one for each item; or none
  std::span<const std::string_view> also_seen{};  // excluded with its items, but no input
};

/// The events that follow a history at one time. Unless the log has baskets, that is one event.
struct Basket {
  std::span<const std::string_view> items;
  std::int64_t time;
  History history{};
  std::span<const std::string_view> types{};  // one for each item; or none
};

/// What the network makes of one history.
struct NetworkScores {
  std::vector<std::int32_t> history{};  // its items' numbers in the catalogue; -1 for an unknown one
  ItemScores scores{};                  // by number, all finite
  float best = 0;                       // at least the highest of them
  bool personal = false;                // otherwise the scores are only popularity
};

/// How many histories to score at a time, so that their scores take at most about 16 MB.
inline std::size_t histories_at_once(std::int32_t items) { return std::clamp((1 << 22) / items, 4, 256); }

/// The frozen model under the ranker. Any number of threads may call it.
class Network {
 public:
  virtual ~Network() = default;

  virtual const Vocabulary& items() const = 0;
  virtual std::span<const std::int64_t> training_counts() const = 0;
  virtual const Attributes* attributes() const = 0;  // null without any
  virtual bool excludes_seen() const = 0;
  virtual bool predicts_baskets() const = 0;

  /// From 0 for the commonest, which also stands for an unknown one.
  virtual int type_number(std::string_view type) const = 0;
  virtual bool predicts_type(int number) const = 0;

  virtual std::vector<NetworkScores> score(std::span<const History> histories, int threads) const = 0;

  std::size_t batch() const { return histories_at_once(items().size()); }
};

/// Ids to allow or deny.
struct IdSet {
  const Vocabulary* ids = nullptr;        // null where there is no such rule
  std::span<const std::uint8_t> flags{};  // the same set, for each item of the network's catalogue

  bool contains(std::int32_t item, std::string_view id) const {
    return item >= 0 ? flags[item] != 0 : ids->find(id).has_value();
  }
};

struct Rules {
  bool exclude_seen = false;
  IdSet allow{}, deny{};

  bool has_lists() const { return allow.ids != nullptr || deny.ids != nullptr; }

  /// By the two lists alone. `item` is the id's number in the catalogue, or -1 to look the id up.
  bool admit(std::int32_t item, std::string_view id) const {
    return (allow.ids == nullptr || allow.contains(item, id)) && (deny.ids == nullptr || !deny.contains(item, id));
  }
};

/// All that one ranking depends on, besides the live state.
struct Query {
  const Network& network;
  const History& history;
  const NetworkScores& scored;
  Rules rules;
};

}  // namespace cdib::detail::live
