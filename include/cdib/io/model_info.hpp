#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cdib/core/settings.hpp"
#include "cdib/data/filters.hpp"
#include "cdib/data/item_text.hpp"
#include "cdib/data/split_rule.hpp"
#include "cdib/data/time_unit.hpp"
#include "cdib/io/read_options.hpp"

namespace cdib {

/// What a model file says about its model.
struct ModelInfo {
  std::string name{};     ///< The variant's, or "custom".
  std::string encoder{};  ///< The names of the two policies that serving needs; empty without a network.
  std::string head{};     ///< A count baseline's is its name.
  Settings settings{};
  bool excludes_seen = false;  ///< What `Seen::automatic` means for this model.
  int epochs = 0;              ///< How many its weights were trained for.

  std::string fingerprint{};  ///< Of the log that it was trained on, before filters.
  SplitRule split{};
  Filters filters{};
  std::string row_filter{};  ///< As `FitOptions` gave it.
  TimeUnit time_unit = TimeUnit::order;
  std::int64_t last_time = 0;                   ///< Of the newest event that it was trained on.
  std::optional<std::int64_t> updated_after{};  ///< The `last_time` of the model that it went on from.

  int vector_width = 0;  ///< Of the item vectors that it was trained with, if any.
  std::string vector_fingerprint{};

  std::string policies{};  ///< The classes that a variant of your own is made of; empty for a published one.

  /// Whether requests with `Trends` go through a learned ranker, in place of the two hand-weighted terms.
  bool has_ranker = false;
  bool has_live_rule = false;  ///< The same for a fixed rule over the live counts, such as `buy-again`.

  bool baskets = false;                     ///< Whether it predicts a user's next basket, and not the next event.
  std::vector<std::string> target_types{};  ///< The event types that it predicts; empty for all.

  std::vector<std::string> attribute_columns{}, text_columns{};  ///< Those of the item table that it reads.
  std::string attribute_fingerprint{};

  std::shared_ptr<const ReadOptions> reading{};  ///< As `FitOptions` gave them; for `ReadOptions::earlier`.
  double session_gap = 0;

  ItemText item_text{};  ///< What its item vectors were made of, if a `TextEncoder` made them.

  bool trained_on_validation = false;  ///< Whether it has learned its split's validation events too.

  /// Whether a second stage adds counts of which item followed which to its network's scores.
  bool has_transitions() const { return !encoder.empty() && settings.transition_window > 0; }
  bool has_attributes() const { return !attribute_columns.empty() || !text_columns.empty(); }
  bool excludes(Seen seen) const { return seen == Seen::automatic ? excludes_seen : seen == Seen::exclude; }
  double trend_weight() const { return settings.trend_half_life ? settings.trend_weight.value_or(0) : 0; }
  double pair_weight() const { return settings.trend_half_life ? settings.pair_weight.value_or(0) : 0; }
  /// Whether `Trends` let it recommend items that it was not trained on.
  bool ranks_new_items() const { return has_ranker || has_live_rule; }
  /// Without a network its own trends are the whole model, and with baskets most of it. Others can wait for newer
  /// events.
  bool needs_trends() const { return ranks_new_items() && (encoder.empty() || baskets); }
  bool follows_trends() const { return ranks_new_items() || trend_weight() > 0 || pair_weight() > 0; }
  bool has_repeat_bias() const { return !encoder.empty() && settings.repeat_bias; }
};

}  // namespace cdib
