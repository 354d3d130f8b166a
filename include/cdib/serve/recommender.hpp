#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/io/settings_text.hpp"
#include "cdib/serve/added_items.hpp"
#include "cdib/serve/history_columns.hpp"
#include "cdib/serve/known_histories.hpp"
#include "cdib/serve/open_model.hpp"
#include "cdib/serve/options.hpp"
#include "cdib/serve/query.hpp"
#include "cdib/serve/ranked_request.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/serve/ruled_top.hpp"
#endif

namespace cdib {

class Recommender;

namespace detail {
inline const ServedModel& served(const Recommender& recommender);
}

/// An immutable handle to a model: cheap to copy, and safe to call from any number of threads. A single request runs
/// on the caller's thread.
class Recommender {
 public:
  explicit Recommender(std::shared_ptr<const detail::ServedModel> model) : model_(std::move(model)) {}

  /// Opens any model made of the Transformer and the softmax head, or `popularity`. Name the types of other models, or
  /// one on another backend: `load<Mine>(path)`, `load<Cdib::on<Cuda>>(path)`.
  template <class... Models, class = Host>  // which gives each build of the kernels its own instance
  static Recommender load(const std::filesystem::path& path) {
    return Recommender(detail::serve<Models...>(detail::read_model(path, false)));
  }

  const ModelInfo& info() const { return model_->info; }
  const Vocabulary& items() const { return model_->catalogue->ids; }

  /// The same model with the items that it didn't know, ranked by their vectors alone. It must have been trained with
  /// vectors from the same source. This takes no training, and the other items' scores stay as they are.
  Recommender with_items(const ItemVectors& vectors) const {
    return Recommender(detail::with_items(*model_, &vectors, nullptr));
  }

  /// The same for a table's items, by their attributes and any vectors, if the model was trained with those. An item
  /// that has no value that the model knows, and no vector, is left out.
  Recommender with_listed_items(const ItemMetadata& table, const ItemVectors& vectors = {}) const {
    return Recommender(detail::with_items(*model_, vectors.width() > 0 ? &vectors : nullptr, &table));
  }

  /// New trends, with this model's half-life and ranker, as they stood at the end of its training.
  Trends trends() const { return Trends::of(model_); }

  /// Lets their ranker learn over this model's network from the next event on. Any request with them does that too.
  void attach(const Trends& trends) const { trends.attach(model_); }

  /// The best k eligible items to follow a history, or all if there are fewer.
  Recommendations recommend(const Ids& history, const RecommendOptions& options = {}) const {
    return std::move(recommend_on(1, {&history, 1}, options).front());
  }

  /// The same results as one call for each history, sooner.
  std::vector<Recommendations> recommend_many(std::span<const Ids> histories,
                                              const RecommendOptions& options = {}) const {
    return recommend_on(options.threads, histories, options);
  }

  /// The scores that `recommend` would give these items. One that isn't eligible gets its network's score, and a
  /// skipped one NaN.
  std::vector<float> score(const Ids& history, const Ids& candidates, Unknown unknown = Unknown::skip,
                           const std::optional<Trends>& trends = {}) const {
    return score(history, candidates, RecommendOptions{.unknown = unknown, .trends = trends});
  }

  /// The same under the rules of `options`, on which a ranker's candidates and so its scores depend.
  std::vector<float> score(const Ids& history, const Ids& candidates, const RecommendOptions& options) const;

  /// The other items whose vectors have the largest cosine with this one's. An unknown item is an error.
  Recommendations similar(std::string_view id, const RecommendOptions& options = {}) const {
    const std::vector<int> item = numbers_of({id}, Unknown::fail);
    const detail::History history(item);
    return {.hits = std::move(top(model_->similarity(), {{&history, 1}, true}, options).front())};
  }

  /// In the order of `items()`. A score is a query's dot product with one of them, plus the repeat bias if seen,
  /// and the transitions' terms if `info().has_transitions()`.
  Vectors item_vectors() const { return model_->scorers.model->item_vectors(); }

  /// One for each history; zeros for a history with no known item.
  Vectors query_vectors(std::span<const Ids> histories, int threads = 1) const {
    if (model_->scorers.has_own_scores)
      throw InputError("a " + info().name + " model has no query vectors, since its scores are no dot products");
    const std::vector<detail::KnownHistory> known = known_parts(histories, Unknown::skip);
    const Vectors found = model_->scorers.model->query_vectors(warm_among(known).request(false, threads));
    Vectors vectors{found.width, std::vector<float>(histories.size() * found.width)};
    for (std::size_t i = 0, next = 0; i < histories.size(); ++i) {
      if (known[i].items.empty()) continue;
      std::copy_n(found.values.data() + found.width * next++, found.width, vectors.values.data() + found.width * i);
    }
    return vectors;
  }

 private:
  friend const detail::ServedModel& detail::served(const Recommender& recommender);

  std::vector<int> numbers_of(const Ids& ids, Unknown unknown) const {
    std::vector<int> numbers;
    numbers.reserve(ids.size());
    for (const std::string& id : ids) {
      if (const auto number = items().find(id)) {
        numbers.push_back(*number);
      } else if (unknown == Unknown::fail) {
        throw InputError(detail::concat("the model doesn't know the item '", id, "'"));
      }
    }
    return numbers;
  }

  std::vector<detail::KnownHistory> known_parts(std::span<const Ids> histories, Unknown unknown) const {
    std::vector<detail::KnownHistory> known;
    known.reserve(histories.size());
    for (const Ids& history : histories) {
      if (unknown == Unknown::fail) numbers_of(history, unknown);
      known.emplace_back(detail::HistoryColumns(history, info().time_unit, info().time_unit, info().baskets).view(),
                         items());
      if (const auto& own = history.candidates())
        std::erase(
            known.back().candidates.emplace(items().find_all(std::vector<std::string_view>(own->begin(), own->end()))),
            -1);
    }
    return known;
  }

  detail::RequestBuilder warm_among(std::span<const detail::KnownHistory> histories) const {
    detail::RequestBuilder warm(info().time_unit);
    for (const detail::KnownHistory& one : histories) {
      if (!one.items.empty()) warm.add(one);
    }
    return warm;
  }

  static int checked_k(const RecommendOptions& options) {
    if (options.k < 0) throw InputError(detail::concat("k is ", options.k, ", but can't be negative"));
    return options.k;
  }

  bool uses_ranker(const RecommendOptions& options) const { return options.trends && info().ranks_new_items(); }

  detail::RankedRequest ranked(const RecommendOptions& options) const {
    const auto id_set = [&](const std::optional<ItemSet>& set) {
      return set ? detail::live::IdSet{&set->lookup(), *set->flags_in(model_->catalogue)} : detail::live::IdSet{};
    };
    return {model_,
            *options.trends->shared_,
            {info().excludes(options.seen), id_set(options.allow), id_set(options.deny)},
            options.unknown,
            limits_of(options)};
  }

  detail::live::Limits limits_of(const RecommendOptions& options) const {
    detail::live::Limits limits;
    limits.reserve(options.at_most.size());
    for (const Quota& quota : options.at_most) limits.push_back(quota.limit_in(model_->catalogue));
    return limits;
  }

  detail::TrendGains gains_of(const std::optional<Trends>& trends, std::span<const detail::History> histories) const {
    return trends ? trends->gains_for(model_, histories) : detail::TrendGains{};
  }

  detail::Request with(const detail::TrendGains& gains, detail::Request request) const {
    if (gains.terms) request.terms = *gains.terms;
    request.pair_shares = gains.pair_shares;
    request.pair_weight = info().pair_weight();
    return request;
  }

  std::vector<std::vector<Hit>> top(const detail::Scorer& scorer, const detail::Request& request,
                                    const RecommendOptions& options) const;
  std::vector<Recommendations> by_network(int threads, std::span<const Ids> histories,
                                          const RecommendOptions& options) const;
  std::vector<Recommendations> recommend_on(int threads, std::span<const Ids> histories,
                                            const RecommendOptions& options) const;

  std::shared_ptr<const detail::ServedModel> model_;
};

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE std::vector<float> Recommender::score(const Ids& history, const Ids& candidates,
                                                  const RecommendOptions& options) const {
  if (uses_ranker(options)) return ranked(options).score(history, candidates);
  const std::vector<detail::KnownHistory> known = known_parts({&history, 1}, options.unknown);
  const std::vector<int> asked = numbers_of(candidates, options.unknown);
  detail::RequestBuilder builder(info().time_unit);
  builder.add(known.front());
  const detail::TrendGains gains = gains_of(options.trends, builder.request().histories);
  const std::vector<float> found = model_->scorers.pick({!known.front().items.empty(), gains.terms != nullptr})
                                       .scores(with(gains, builder.request()), asked);
  std::vector<float> scores;
  auto next = found.begin();
  for (const std::string& id : candidates)
    scores.push_back(items().find(id) ? *next++ : std::numeric_limits<float>::quiet_NaN());
  return scores;
}

CDIB_ENGINE std::vector<std::vector<Hit>> Recommender::top(const detail::Scorer& scorer, const detail::Request& request,
                                                           const RecommendOptions& options) const {
  const auto flags = [&](const std::optional<ItemSet>& set) {
    return set ? set->flags_in(model_->catalogue) : nullptr;
  };
  const auto view = [](const ItemSet::Flags& set) { return set ? std::span(*set) : std::span<const std::uint8_t>(); };
  const int k = std::min(checked_k(options), items().size());
  const detail::TopItems best = detail::ruled_top(
      scorer, request, k, {view(flags(options.allow)), view(flags(options.deny)), limits_of(options)}, items());

  std::vector<std::vector<Hit>> hits(request.histories.size());
  for (std::size_t i = 0; i < best.items.size(); ++i) {
    if (best.items[i] >= 0) hits[i / k].push_back({std::string(items()[best.items[i]]), best.scores[i]});
  }
  return hits;
}

CDIB_ENGINE std::vector<Recommendations> Recommender::recommend_on(int threads, std::span<const Ids> histories,
                                                                   const RecommendOptions& options) const {
  if (uses_ranker(options)) return ranked(options).recommend(histories, checked_k(options), threads);
  const auto has_candidates = [](const Ids& history) { return history.candidates().has_value(); };
  if (options.at_most.empty() && std::ranges::none_of(histories, has_candidates))
    return by_network(threads, histories, options);

  std::vector<Recommendations> results;
  const std::size_t batch = detail::live::histories_at_once(items().size());
  for (std::size_t first = 0; first < histories.size(); first += batch) {
    auto some = by_network(threads, histories.subspan(first, std::min(batch, histories.size() - first)), options);
    std::ranges::move(some, std::back_inserter(results));
  }
  return results;
}

CDIB_ENGINE std::vector<Recommendations> Recommender::by_network(int threads, std::span<const Ids> histories,
                                                                 const RecommendOptions& options) const {
  const std::vector<detail::KnownHistory> known = known_parts(histories, options.unknown);
  const detail::RequestBuilder warm = warm_among(known);
  const bool exclude_seen = info().excludes(options.seen);
  const detail::TrendGains gains = gains_of(options.trends, warm.request().histories);
  const auto best = [&](bool has_history, const detail::Request& request) {
    return top(model_->scorers.pick({has_history, gains.terms != nullptr}), request, options);
  };
  auto personal = best(true, with(gains, warm.request(exclude_seen, threads)));
  const auto popular_for = [&](const detail::KnownHistory& one) {
    detail::RequestBuilder cold(info().time_unit);
    cold.add(one);
    return std::move(best(false, with({gains.terms}, cold.request(exclude_seen))).front());
  };

  std::vector<Recommendations> results(histories.size());
  std::optional<std::vector<Hit>> popular;  // the same for all who have seen nothing
  for (std::size_t i = 0, next = 0; i < results.size(); ++i) {
    results[i].fell_back = known[i].items.empty();
    results[i].unknown = static_cast<int>(histories[i].size() - known[i].items.size());
    if (!results[i].fell_back) {
      results[i].hits = std::move(personal[next++]);
    } else if (!known[i].also_seen.empty() || known[i].candidates) {
      results[i].hits = popular_for(known[i]);
    } else {
      if (!popular) popular = popular_for(known[i]);
      results[i].hits = *popular;
    }
  }
  return results;
}

#endif

inline const detail::ServedModel& detail::served(const Recommender& recommender) { return *recommender.model_; }

}  // namespace cdib
