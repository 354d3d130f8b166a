#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/data/item_vectors.hpp"

namespace cdib {

/// A list of raw item ids, from braces or from any range of strings. As a history, its oldest item comes first.
class Ids {
 public:
  Ids() = default;
  Ids(std::initializer_list<std::string_view> ids) : ids_(ids.begin(), ids.end()) {}

  template <class Range>
  requires std::convertible_to<decltype(*std::begin(std::declval<const Range&>())), std::string_view> Ids(
      const Range& ids)
      : ids_(std::begin(ids), std::end(ids)) {}

  void push_back(std::string_view id) { ids_.emplace_back(id); }
  /// Says whose history this is. Only a model with a vector for each user, such as Caser, reads that.
  Ids& of_user(std::string_view user) {
    user_ = user;
    return *this;
  }
  /// Gives each item's time, in the unit of the model's log. The ranker reads them, as may an encoder.
  Ids& at_times(std::vector<std::int64_t> times) {
    times_ = std::move(times);
    return *this;
  }
  /// Gives each item's event type. Without it, or where the model doesn't know it, an event is of the commonest.
  Ids& of_types(const Ids& types) {
    types_ = types.ids_;
    return *this;
  }
  /// Names further items that the user has seen. They are excluded wherever the history's own are, but are no input.
  Ids& having_seen(const Ids& items) {
    also_seen_ = items.ids_;
    return *this;
  }
  /// Names this user's own candidates. No other item is recommended.
  Ids& among(const Ids& items) {
    candidates_ = items.ids_;
    return *this;
  }

  const std::string& user() const { return user_; }
  const std::vector<std::int64_t>& times() const { return times_; }
  const std::vector<std::string>& types() const { return types_; }
  const std::vector<std::string>& also_seen() const { return also_seen_; }
  const std::optional<std::vector<std::string>>& candidates() const { return candidates_; }

  auto begin() const { return ids_.begin(); }
  auto end() const { return ids_.end(); }
  std::size_t size() const { return ids_.size(); }

 private:
  std::vector<std::string> ids_, types_, also_seen_;
  std::optional<std::vector<std::string>> candidates_;
  std::string user_;
  std::vector<std::int64_t> times_;
};

struct Hit {
  std::string id{};
  float score = 0;

  bool operator==(const Hit&) const = default;
};

/// The best items first, with ties in the order of their ids.
struct Recommendations {
  std::vector<Hit> hits{};
  bool fell_back = false;  ///< The history had no known item, so these are the most popular.
  int unknown = 0;         ///< How many of the history's ids were skipped.

  auto begin() const { return hits.begin(); }
  auto end() const { return hits.end(); }
  std::size_t size() const { return hits.size(); }
  const Hit& operator[](std::size_t i) const { return hits[i]; }

  bool operator==(const Recommendations&) const = default;
};

}  // namespace cdib
