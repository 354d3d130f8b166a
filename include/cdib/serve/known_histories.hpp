#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cdib/live/network.hpp"
#include "cdib/serve/scorer.hpp"

namespace cdib::detail {

/// What a network can read of a history: its events on the catalogue's items.
struct KnownHistory {
  std::vector<std::int32_t> numbers;  // of all its items; -1 for an unknown one
  std::vector<std::int32_t> items, also_seen;
  std::vector<std::int64_t> times;
  std::vector<std::string_view> types;
  std::string_view user;
  std::optional<std::vector<std::int32_t>> candidates;

  KnownHistory(const live::History& history, const Vocabulary& catalogue)
      : numbers(catalogue.find_all(history.items)), user(history.user) {
    items.reserve(history.items.size());
    times.reserve(history.times.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (numbers[i] < 0) continue;
      items.push_back(numbers[i]);
      if (!history.times.empty()) times.push_back(history.times[i]);
      if (!history.types.empty()) types.push_back(history.types[i]);
    }
    for (const std::string_view id : history.also_seen) also_seen.push_back(catalogue.find(id).value_or(-1));
  }
};

/// Some of them as one request. They must outlive it.
class RequestBuilder {
 public:
  explicit RequestBuilder(TimeUnit unit) : unit_(unit) {}

  /// Returns its place in the request.
  std::size_t add(const KnownHistory& known) {
    histories_.emplace_back(known.items);
    users_.push_back(known.user);
    times_.emplace_back(known.times);
    details_.push_back({known.types, known.also_seen, known.candidates});
    return histories_.size() - 1;
  }

  Request request(bool exclude_seen = false, int threads = 1) const {
    return {.histories = histories_,
            .exclude_seen = exclude_seen,
            .threads = threads,
            .users = users_,
            .times = times_,
            .time_unit = unit_,
            .details = details_};
  }

 private:
  TimeUnit unit_;
  std::vector<History> histories_;
  std::vector<std::string_view> users_;
  std::vector<Times> times_;
  std::vector<HistoryDetails> details_;
};

}  // namespace cdib::detail
