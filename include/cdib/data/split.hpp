#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/core/error.hpp"
#include "cdib/data/cases.hpp"
#include "cdib/data/cuts.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/data/filters.hpp"
#include "cdib/data/item_vectors.hpp"
#include "cdib/data/split_rule.hpp"

namespace cdib {

/// A log ready for training. A held-out event is never a training target, but is history for the cases after it.
struct Split {
  std::shared_ptr<const EventLog> log{};  ///< Its `item_ids` are exactly the catalogue that a model ranks.
  std::vector<std::int32_t> train_end{};  ///< User u trains on [offsets[u], train_end[u]), which may be empty.
  Cases valid{}, test{};
  SplitRule rule{};  ///< An `AtTime` has both of its times filled in.
  Filters filters{};
  std::vector<FilterStep> steps{};  ///< The counts before any filter, then after each.
  std::string fingerprint{};        ///< Of the log as it was handed to `split`.

  ItemVectors item_vectors{};
  /// Under `AtTime`, the test cases with a history whose target has a vector and was first seen after training. Their
  /// log has the catalogue and all such items.
  Cases new_items{};

  /// Training events that have an event before them.
  std::int64_t train_targets() const {
    std::int64_t targets = 0;
    for (std::size_t user = 0; user < train_end.size(); ++user) {
      targets += std::max(train_end[user] - log->offsets[user] - 1, 0);
    }
    return targets;
  }
};

/// Filters and splits a log. Under `AtTime`, the filters and the catalogue see only the training period.
CDIB_ENGINE Split split(EventLog log, const SplitRule& rule, const Filters& filters = {},
                        const ItemVectors& vectors = {});

#if CDIB_DEFINES_ENGINE

namespace detail {

inline GivenSplit selected_parts(const GivenSplit& given, const EventLog& log, const Selection& selection) {
  if (given.parts.size() != log.items.size()) {
    throw InputError(concat("the given split names the part of ", given.parts.size(), " events, but the log has ",
                            log.items.size()));
  }
  GivenSplit selected;
  for (std::int32_t e = 0; e < log.event_count(); ++e) {
    if (selection.keeps(e)) selected.parts.push_back(given.parts[e]);
  }
  return selected;
}

/// Events on items that the training period lacks have left `split.log`, but still count as cases, and a live ranker
/// still meets them.
inline void add_new_targets(Split& split, const AtTime& rule, const EventLog& log, const Selection& selection) {
  WholeLog whole{nullptr, split.log, {}};
  EventLog kept = empty_like(log);
  const std::vector<bool> possible = possible_cases(log);
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      if (!selection.keeps(e)) continue;
      if (selection.keeps_item(log.items[e])) {
        whole.events.push_back(kept.event_count());
      } else if (possible[e]) {
        (log.times[e] < rule.test_from ? split.valid : split.test)
            .cold.push_back({log.times[e], -1, kept.event_count()});
      }
      copy_event(log, e, log.items[e], kept);
    }
    kept.offsets.push_back(kept.event_count());
  }
  if (kept.event_count() == split.log->event_count()) return;
  kept.user_ids = log.user_ids;
  kept.item_ids = log.item_ids;
  whole.log = std::make_shared<const EventLog>(std::move(kept));
  split.valid.whole = split.test.whole = std::make_shared<const WholeLog>(std::move(whole));
}

inline Cases cases_of_new_items(const EventLog& log, const Split& split, const AtTime& rule,
                                const Selection& selection) {
  std::vector<bool> is_old(log.item_count());
  for (std::int32_t e = 0; e < log.event_count(); ++e) {
    if (log.times[e] < rule.valid_from) is_old[log.items[e]] = true;
  }
  const std::vector<bool> possible = possible_cases(log);
  Vocabulary ranked = split.log->item_ids;
  Cases cases{.log = std::make_shared<const EventLog>(log),
              .protocol = "test cases on new items, of " + describe(rule, log.time_unit)};
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      const std::string_view id = log.item_ids[log.items[e]];
      if (is_old[log.items[e]] || !selection.keeps(e) || !split.item_vectors.ids().find(id)) continue;
      ranked.add(id);
      if (log.times[e] >= rule.test_from && possible[e]) add_case(cases, user, e);
    }
  }
  cases = translate(cases, ranked);
  cases.cold.clear();
  return cases;
}

template <class Rule>
void cut(Split& split, const Rule& rule) {
  const EventLog& log = *split.log;
  const std::vector<bool> possible = possible_cases(log);
  const bool counts_cases = !std::is_same_v<Rule, AtTime> && !std::is_same_v<Rule, GivenSplit>;
  const std::vector<Cut> cuts = counts_cases && (log.has_baskets() || !log.target_types.empty())
                                    ? cuts_between_targets(log, rule, possible)
                                    : cuts_of(log, rule);
  split.valid.log = split.test.log = split.log;
  split.valid.protocol = "validation cases of " + describe(rule, log.time_unit) + describe_targets(log);
  split.test.protocol = "test cases of " + describe(rule, log.time_unit) + describe_targets(log);
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    split.train_end.push_back(cuts[user].train_end);
    for (std::int32_t e = cuts[user].valid_begin; e < log.offsets[user + 1]; ++e) {
      if (possible[e]) add_case(e < cuts[user].test_begin ? split.valid : split.test, user, e);
    }
  }
}

inline void settle_baskets(EventLog& log, const SplitRule& rule, const Filters& filters) {
  if (!log.baskets)
    log.baskets = filters == Filters{} ? looks_like_baskets(log) : looks_like_baskets(filter(log, filters).log);
  if (!log.has_baskets()) return;
  const auto* given = std::get_if<GivenSplit>(&rule);
  order_baskets(log, [&](std::int32_t e) {
    return given != nullptr && e < std::ssize(given->parts) && given->parts[e] != given->parts[e - 1];
  });
}

}  // namespace detail

CDIB_ENGINE Split split(EventLog log, const SplitRule& rule, const Filters& filters, const ItemVectors& vectors) {
  Split result{.rule = rule, .filters = filters, .fingerprint = fingerprint(log), .item_vectors = vectors};
  auto* const at_time = std::get_if<AtTime>(&result.rule);
  if (at_time != nullptr) *at_time = detail::with_times(*at_time, log);
  detail::settle_baskets(log, rule, filters);

  const detail::Selection selection(log, filters, at_time != nullptr ? at_time->valid_from : std::nullopt);
  result.steps = selection.steps();
  SplitRule rule_after_filters = result.rule;
  if (auto* given = std::get_if<GivenSplit>(&rule_after_filters))
    *given = detail::selected_parts(*given, log, selection);

  const FilterStep& left = result.steps.back();
  if (left.events == log.event_count() && left.users == log.user_count() && left.items == log.item_count()) {
    result.log = std::make_shared<const EventLog>(std::move(log));
  } else {
    result.log = std::make_shared<const EventLog>(detail::selected_events(log, selection));
    if (at_time != nullptr && vectors.width() > 0)
      result.new_items = detail::cases_of_new_items(log, result, *at_time, selection);
    if (at_time != nullptr) detail::add_new_targets(result, *at_time, log, selection);
  }
  std::visit([&](const auto& chosen) { detail::cut(result, chosen); }, rule_after_filters);
  return result;
}

#endif

}  // namespace cdib
