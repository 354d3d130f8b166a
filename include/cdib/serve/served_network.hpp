#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/math.hpp"
#include "cdib/live/network.hpp"
#include "cdib/serve/served_model.hpp"

namespace cdib::detail {

/// A model as its ranker sees it. The model must outlive it.
class ServedNetwork final : public live::Network {
 public:
  /// `unit` is that of the histories' times.
  ServedNetwork(const ServedModel& model, TimeUnit unit) : model_(model), unit_(unit) {}

  const Vocabulary& items() const override { return model_.catalogue->ids; }
  std::span<const std::int64_t> training_counts() const override { return model_.catalogue->counts; }
  bool excludes_seen() const override { return model_.info.excludes_seen; }

  std::vector<live::NetworkScores> score(std::span<const live::History> histories, int threads) const override {
    std::vector<live::NetworkScores> all(histories.size());
    std::vector<std::vector<std::int32_t>> known(histories.size());
    std::vector<std::vector<std::int64_t>> known_times(histories.size());
    std::vector<History> asked;
    std::vector<Times> times;
    std::vector<std::string_view> users;
    for (std::size_t h = 0; h < histories.size(); ++h) {
      all[h].history = numbers_of(histories[h], known[h], known_times[h]);
      all[h].personal = !known[h].empty() && model_.scorers.model != model_.scorers.popularity;
      if (!all[h].personal) continue;
      asked.emplace_back(known[h]);
      times.emplace_back(known_times[h]);
      users.push_back(histories[h].user);
    }

    const auto rows_of = [](const Scorer& scorer, const Request& request) {
      return request.histories.empty() ? std::vector<std::vector<float>>() : scorer.all_scores(request);
    };
    const History empty;
    auto popular = rows_of(*model_.scorers.log_popularity, {{&empty, asked.size() < all.size() ? 1U : 0U}});
    auto personal =
        rows_of(*model_.scorers.model,
                {.histories = asked, .threads = threads, .users = users, .times = times, .time_unit = unit_});
    for (std::size_t next = 0; live::NetworkScores & one : all) {
      one.scores = one.personal ? std::move(personal[next++]) : std::vector(popular.front());
      one.best = make_finite(one.scores);
    }
    return all;
  }

 private:
  /// Also appends those that the model knows, and their times.
  std::vector<std::int32_t> numbers_of(const live::History& history, std::vector<std::int32_t>& known,
                                       std::vector<std::int64_t>& known_times) const {
    std::vector<std::int32_t> numbers(history.items.size());
    known.reserve(history.items.size());
    known_times.reserve(history.times.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = items().find(history.items[i]).value_or(-1);
      if (numbers[i] < 0) continue;
      known.push_back(numbers[i]);
      if (!history.times.empty()) known_times.push_back(history.times[i]);
    }
    return numbers;
  }

  /// Puts NaN last, and returns the highest score, or 0 if that is more.
  static float make_finite(std::span<float> scores) {
    constexpr float bound = 1e30F;
    constexpr std::size_t lanes = 32;
    std::array<float, lanes> best{};
    for (std::size_t first = 0; first < scores.size(); first += lanes) {
      float* some = &scores[first];
      const std::size_t count = std::min(lanes, scores.size() - first);
      CDIB_SIMD
      for (std::size_t i = 0; i < count; ++i) {
        some[i] = math::select(some[i] > -bound, math::select(some[i] < bound, some[i], bound), -bound);
        best[i] = math::select(some[i] > best[i], some[i], best[i]);
      }
    }
    return std::ranges::max(best);
  }

  const ServedModel& model_;
  TimeUnit unit_;
};

}  // namespace cdib::detail
