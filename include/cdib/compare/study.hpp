#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "cdib/compare/options.hpp"
#include "cdib/compare/run_folder.hpp"
#include "cdib/core/random.hpp"
#include "cdib/core/settings.hpp"
#include "cdib/data/mainstream.hpp"
#include "cdib/data/split.hpp"
#include "cdib/eval/affordable.hpp"
#include "cdib/io/time_text.hpp"

namespace cdib::detail::comparing {

inline constexpr int period_count = 7;
inline constexpr int group_count = 5;

/// Where a case comes from. `inside` is T1: held out inside the training period.
enum class CaseSet { valid, test, inside };

/// What the report slices the cases by.
struct CaseFacts {
  CaseSet source = CaseSet::test;
  bool warm = true;
  std::int32_t user = 0;  // negative for one whom the split's log lacks
  std::int32_t item = 0;  // -1: new
  std::int64_t time = 0;
  int period = -1;  // from 0, under a split by time
  int group = -1;   // from 0, for warm test cases
  double popular_share = 0;
};

/// At most `most` of the values, at even steps.
template <class T>
std::vector<T> thinned(const std::vector<T>& values, std::size_t most) {
  std::vector<T> kept;
  for (std::size_t i = 0, count = std::min(most, values.size()); i < count; ++i)
    kept.push_back(values[i * values.size() / count]);
  return kept;
}

/// The numbers below `count` by rising `value(number)`. A hash orders ties, since numbers follow the log's order.
template <class Value>
std::vector<int> ordered_by(int count, const Value& value) {
  std::vector<std::pair<double, std::uint64_t>> keys(count);
  for (int i = 0; i < count; ++i) keys[i] = {value(i), subkey(1, i)};
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) { return keys[a] < keys[b]; });
  return order;
}

/// One data set as every model of a comparison meets it.
class Study {
 public:
  Study(const DataSet& data, const Settings& settings)
      : name(data.name),
        warnings(data.warnings),
        split(data.split),
        items(data.items),
        titles_(column_of_titles(data)) {
    items.adds_items = false;
    if (!split.log || split.test.warm.empty())
      throw InputError(concat("nothing to compare on: ", name, " has no test cases under this split"));
    Cases inside{.log = split.log, .protocol = "cases of the users held out of the training period"};
    if (by_time()) hold_out_users(inside);
    count_items();
    valid_sample = settings.eval_cases.value_or(static_cast<int>(affordable_count(split.valid, split, settings)));
    cases = {split.valid, split.test, std::move(inside)};
    for (const CaseSet source : {CaseSet::valid, CaseSet::test, CaseSet::inside}) {
      Cases& part = cases[static_cast<int>(source)];
      if (by_time()) make_untrained_targets_cold(part);
      part = affordable(part, split, settings);
      add_facts(source);
    }
    if (by_time()) add_periods();
    choose_crowds();
  }

  bool by_time() const { return std::holds_alternative<AtTime>(split.rule); }
  const EventLog& log() const { return *split.log; }
  const Cases& cases_of(CaseSet source) const { return cases[static_cast<int>(source)]; }

  /// Changes with anything that changes what is trained on or scored.
  std::uint64_t key() const {
    std::uint64_t key =
        subkey(1, fingerprint(log()) + describe_targets(log()) + (log().dropped ? fingerprint(*log().dropped) : ""));
    for (const std::int32_t end : split.train_end) key = subkey(key, end);
    for (const Cases& part : cases) {
      for (const Case& warm : part.warm) key = subkey(key, warm.target);
      for (const ColdCase& cold : part.cold) key = subkey(subkey(key, cold.time), cold.item);
      key = subkey(key, "end");
    }
    if (!items.columns.empty() || !items.text.empty()) key = subkey(key, key_of(items));
    if (split.item_vectors.width() == 0) return key;
    const Vocabulary& ids = split.new_items.log ? split.new_items.log->item_ids : log().item_ids;
    for (const float value : split.item_vectors.of(ids).values) key = subkey(key, math::bits_as<std::uint32_t>(value));
    return key;
  }

  /// Empty without one.
  std::string_view title_of(std::int32_t item) const {
    const auto row = titles_ ? items.table.ids().find(log().item_ids[item]) : std::nullopt;
    return row && titles_ ? items.table.rows().cell(*row, *titles_) : std::string_view();
  }

  std::string name;
  std::vector<std::string> warnings;  // of its reader
  Split split;                        // what the models train on
  ItemAttributes items;
  std::array<Cases, 3> cases;               // by CaseSet
  int valid_sample = 0;                     // the eval_cases that gives those validation cases
  std::vector<CaseFacts> facts;             // of each source's warm and then cold cases: the order of a record's ranks
  std::vector<std::int64_t> counts;         // each item's training events
  std::vector<bool> popular;                // the fifth of the items with the most
  std::array<std::vector<Case>, 4> crowds;  // histories of U1 and U5 at the end of training, then in the test

 private:
  static std::optional<std::size_t> column_of_titles(const DataSet& data) {
    const ItemRows& table = data.items.table.rows();
    if (!data.title.empty()) return table.column(data.title);
    if (!data.items.text.empty()) return table.column(data.items.text.front());
    const auto found = std::ranges::find_if(table.columns, [](const std::string& column) {
      return plain_name(column).ends_with("title") || plain_name(column) == "name";
    });
    return found != table.columns.end() ? std::optional(found - table.columns.begin()) : std::nullopt;
  }

  /// Whole users, since their cases lie at every place in a history, as later ones do. The last events of histories
  /// are often harder than the first, which would pass for a change over time.
  void hold_out_users(Cases& inside) {
    std::vector<std::int32_t> users;
    for (const int user : ordered_by(log().user_count(), [](int /*user*/) { return 0.0; })) {
      if (split.train_end[user] > log().offsets[user]) users.push_back(user);
    }
    users.resize(users.size() / 10);
    std::sort(users.begin(), users.end());
    const std::vector<bool> possible = possible_cases(log());
    for (const std::int32_t user : users) {
      for (std::int32_t e = log().offsets[user]; e < split.train_end[user]; ++e) {
        if (possible[e]) add_case(inside, user, e);
      }
      split.train_end[user] = log().offsets[user];
    }
    const auto& rule = std::get<AtTime>(split.rule);
    split.test.protocol = concat("test cases from ", format_time(rule.test_from.value(), log().time_unit),
                                 " on, after training on nine tenths of the users before ",
                                 format_time(rule.valid_from.value(), log().time_unit), describe_targets(log()));
  }

  void count_items() {
    counts.resize(log().item_count());
    for (std::int32_t user = 0; user < log().user_count(); ++user) {
      for (std::int32_t e = log().offsets[user]; e < split.train_end[user]; ++e) ++counts[log().items[e]];
    }
    popular = popular_items(counts);
  }

  /// An item that only the held-out users chose is as new to the models as one that came later.
  void make_untrained_targets_cold(Cases& part) const {
    for (ColdCase& cold : part.cold) {
      if (cold.item >= 0 && counts[cold.item] == 0) cold.item = -1;
    }
    const auto untrained = [&](const Case& warm) { return counts[log().items[warm.target]] == 0; };
    for (const Case& warm : part.warm) {
      if (untrained(warm)) part.cold.push_back(cold_case(part, warm.target, -1));
    }
    std::erase_if(part.warm, untrained);
  }

  /// For each history, the share of popular items in it, and its quintile among these histories.
  std::vector<std::pair<double, int>> groups_of(const std::vector<Case>& histories) const {
    std::vector<std::int32_t> before{0};
    for (const std::int32_t item : log().items) before.push_back(before.back() + (popular[item] ? 1 : 0));
    std::vector<std::pair<double, int>> groups;
    for (const auto [user, target] : histories) {
      const std::int32_t begin = log().offsets[user], end = std::max(history_end(log(), user, target), begin + 1);
      groups.emplace_back(static_cast<double>(before[end] - before[begin]) / (end - begin), 0);
    }
    const auto order = ordered_by(static_cast<int>(groups.size()), [&](int i) { return groups[i].first; });
    for (std::size_t i = 0; i < order.size(); ++i)
      groups[order[i]].second = static_cast<int>(group_count * i / order.size());
    return groups;
  }

  void add_facts(CaseSet source) {
    const Cases& part = cases_of(source);
    const auto groups = groups_of(part.warm);
    for (std::size_t i = 0; i < part.warm.size(); ++i) {
      const auto [user, target] = part.warm[i];
      facts.push_back({source, true, user, log().items[target], log().times[target], -1,
                       source == CaseSet::test ? groups[i].second : -1, groups[i].first});
    }
    const EventLog& whole = whole_log_of(part);
    for (const ColdCase& cold : part.cold) {
      const std::int32_t event = event_of(part, cold), there = event < 0 ? -1 : user_of(whole, event);
      const std::int32_t user = there < 0 ? -1 - whole.user_count() - static_cast<std::int32_t>(facts.size())
                                          : log().user_ids.find(whole.user_ids[there]).value_or(-1 - there);
      facts.push_back({source, false, user, cold.item, cold.time});
    }
  }

  void add_periods() {
    std::vector<std::int64_t> times, starts;
    for (const CaseFacts& one : facts) {
      if (one.source == CaseSet::test) times.push_back(one.time);
    }
    for (int i = 1; i < period_count - 1; ++i) starts.push_back(time_at_share(times, i / (period_count - 1.0)));
    for (CaseFacts& one : facts) {
      if (one.source == CaseSet::inside) one.period = 0;
      if (one.source != CaseSet::test) continue;
      one.period = 1 + static_cast<int>(std::upper_bound(starts.begin(), starts.end(), one.time) - starts.begin());
    }
  }

  void choose_crowds() {
    std::vector<Case> trained;
    for (std::int32_t user = 0; user < log().user_count(); ++user) {
      if (split.train_end[user] > log().offsets[user]) trained.push_back({user, split.train_end[user]});
    }
    for (const int period : {0, 1}) {
      const std::vector<Case>& histories = period == 0 ? trained : cases_of(CaseSet::test).warm;
      const auto groups = groups_of(histories);
      for (std::size_t i = 0; i < histories.size(); ++i) {
        if (groups[i].second == 0) crowds[2 * period].push_back(histories[i]);
        if (groups[i].second == group_count - 1) crowds[2 * period + 1].push_back(histories[i]);
      }
    }
    for (std::vector<Case>& crowd : crowds) crowd = thinned(crowd, 250);
  }

  std::optional<std::size_t> titles_;
};

}  // namespace cdib::detail::comparing
