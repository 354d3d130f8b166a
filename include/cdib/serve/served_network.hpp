#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/math.hpp"
#include "cdib/live/network.hpp"
#include "cdib/serve/known_histories.hpp"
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
  bool predicts_baskets() const override { return model_.info.baskets; }
  int type_number(std::string_view type) const override { return model_.catalogue->types.find(type).value_or(0); }

  bool predicts_type(int number) const override {
    const std::vector<std::string>& targets = model_.info.target_types;
    const Vocabulary& types = model_.catalogue->types;
    return targets.empty() || number >= types.size() || std::ranges::count(targets, types[number]) > 0;
  }

  std::vector<live::NetworkScores> score(std::span<const live::History> histories, int threads) const override {
    std::vector<live::NetworkScores> all(histories.size());
    std::vector<KnownHistory> known;
    known.reserve(histories.size());
    RequestBuilder builder(unit_);
    for (std::size_t h = 0; h < histories.size(); ++h) {
      KnownHistory& one = known.emplace_back(histories[h], items());
      all[h].history = std::move(one.numbers);
      all[h].personal = !one.items.empty() && model_.scorers.model != model_.scorers.popularity;
      if (all[h].personal) builder.add(one);
    }
    const Request asked = builder.request(false, threads);

    const auto rows_of = [](const Scorer& scorer, const Request& request) {
      return request.histories.empty() ? std::vector<std::vector<float>>() : scorer.all_scores(request);
    };
    const History empty;
    auto popular = rows_of(*model_.scorers.log_popularity, {{&empty, asked.histories.size() < all.size() ? 1U : 0U}});
    auto personal = rows_of(*model_.scorers.model, asked);
    for (std::size_t next = 0; live::NetworkScores & one : all) {
      one.scores = one.personal ? std::move(personal[next++]) : std::vector(popular.front());
      one.best = make_finite(one.scores);
    }
    return all;
  }

 private:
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
