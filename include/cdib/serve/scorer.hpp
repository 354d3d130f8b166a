#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cdib/data/time_unit.hpp"
#include "cdib/live/count_rule.hpp"
#include "cdib/live/item_scores.hpp"
#include "cdib/live/pair_counts.hpp"
#include "cdib/model/tensor_file.hpp"
#include "cdib/serve/catalogue.hpp"
#include "cdib/serve/query.hpp"

namespace cdib::detail {

/// All of a user's earlier items, oldest first, as numbers in the catalogue.
using History = std::span<const std::int32_t>;

/// The time of each item of a history; or none.
using Times = std::span<const std::int64_t>;

/// What else is known of a history.
struct HistoryDetails {
  std::span<const std::string_view> types{};  // one for each item; or none
  std::span<const std::int32_t> also_seen{};  // excluded with its items, but no input; -1 for an unknown item
  std::optional<History> candidates{};        // only `ruled_top` reads them
  History distinct{};                         // its items without repeats, where that saves a long walk; or none
};

struct Request {
  std::span<const History> histories;
  bool exclude_seen = false;
  int threads = 1;
  std::span<const std::string_view> users{};  // raw ids, one for each history; or none
  std::span<const float> terms{};             // added to the scores: one for each item, for one moment after another
  std::span<const int> moments{};             // each history's; or none, for the first
  std::span<const std::vector<live::Partner>> pair_shares{};  // each history's; or none
  double pair_weight = 0;
  std::span<const Times> times{};  // each history's; or none
  TimeUnit time_unit = TimeUnit::order;
  std::span<const HistoryDetails> details{};  // each history's; or none

  std::span<const std::string_view> types_of(std::size_t history) const {
    return details.empty() ? std::span<const std::string_view>() : details[history].types;
  }
  /// A list with each of the history's items.
  History items_of(std::size_t history) const {
    return details.empty() || details[history].distinct.empty() ? histories[history] : details[history].distinct;
  }
  /// What is excluded besides the history's own items.
  History also_excluded(std::size_t history) const {
    return exclude_seen && !details.empty() ? details[history].also_seen : History();
  }
};

/// The hand-weighted terms that some histories gain from trends at one moment.
struct TrendGains {
  std::shared_ptr<const std::vector<float>> terms{};  // null before the first event
  std::vector<std::vector<live::Partner>> pair_shares{};
};

/// `k` entries for each history. Where fewer items are eligible, the rest are -1.
struct TopItems {
  std::vector<int> items;
  std::vector<float> scores;
};

/// The one path from histories to scores, which evaluation and serving share. Any number of threads may call it.
class Scorer {
 public:
  virtual ~Scorer() = default;

  virtual std::vector<int> ranks(const Request& request, std::span<const int> targets) const = 0;

  /// `allowed` and `denied` are empty, or hold a flag for each item.
  virtual TopItems top(const Request& request, int k, std::span<const std::uint8_t> allowed,
                       std::span<const std::uint8_t> denied) const = 0;

  /// For a request of one history.
  virtual std::vector<float> scores(const Request& request, std::span<const int> items) const = 0;

  /// Each history's, for every item, whatever it has seen. The scorer and the request's terms must outlive them.
  virtual std::vector<live::ItemScores> all_scores(const Request& request) const = 0;

  /// Whether `all_scores` starts from bounds for this request, which makes it quicker than `top`.
  virtual bool has_bounds_for(const Request& request) const = 0;

  virtual Vectors query_vectors(const Request& request) const = 0;
  virtual Vectors item_vectors() const = 0;
};

/// All the scorers of one model.
struct Scorers {
  std::shared_ptr<const Scorer> model;
  std::shared_ptr<const Scorer> popularity;                        // it accepts empty histories
  std::shared_ptr<const Scorer> log_popularity;                    // on the scale of the trends' terms
  std::function<std::shared_ptr<const Scorer>()> make_similarity;  // cosines with a history's last item
  bool has_own_scores = false;                                     // which no query vector gives

  std::optional<live::CountRule> live_rule{};  // it orders the live counts, in place of a ranker

  std::optional<std::array<float, 3>> transition_weights{};  // if `model` adds those terms

  // Only a model that can take new items has these.
  TensorFile weights{};
  std::function<Scorers(const TensorFile&, const std::shared_ptr<const Catalogue>&)> remake{};

  struct Asked {
    bool has_history, has_trends;
  };

  const Scorer& pick(Asked asked) const {
    if (asked.has_history && model != popularity) return *model;
    return asked.has_trends ? *log_popularity : *popularity;
  }
};

}  // namespace cdib::detail
