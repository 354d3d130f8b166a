#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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
  const Attributes* attributes() const override { return model_.catalogue->attributes.get(); }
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
      return request.histories.empty() ? std::vector<live::ItemScores>() : scorer.all_scores(request);
    };
    const History empty;
    auto popular = rows_of(*model_.scorers.log_popularity, {{&empty, asked.histories.size() < all.size() ? 1U : 0U}});
    auto personal = rows_of(*model_.scorers.model, asked);
    for (std::size_t next = 0; live::NetworkScores & one : all) {
      one.scores = one.personal ? std::move(personal[next++]) : live::ItemScores(popular.front());
      one.scores.clamp(-1e30F, 1e30F);
      one.best = std::max(one.scores[one.scores.best(items(), 1).front()], 0.F);
    }
    return all;
  }

 private:
  const ServedModel& model_;
  TimeUnit unit_;
};

}  // namespace cdib::detail
