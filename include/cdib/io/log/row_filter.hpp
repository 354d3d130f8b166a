#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/data/filters.hpp"
#include "cdib/io/log/columns.hpp"
#include "cdib/io/log/decimal.hpp"
#include "cdib/io/log/text.hpp"
#include "cdib/io/read_options.hpp"

namespace cdib::detail {

/// The conditions and the minimum rating, as stages that each count what reaches them.
class RowFilter {
 public:
  explicit RowFilter(const ReadOptions& options) : min_rating_(options.min_rating.value_or(0)) {
    for (std::size_t i = 0; i < options.where.size(); ++i) {
      const auto& [column, value] = options.where[i];
      const auto same = std::find_if(stages_.begin(), stages_.end(), [&](const Stage& stage) {
        return options.where[stage.condition].column == options.where[i].column;
      });
      if (same == stages_.end()) {
        stages_.push_back({.name = concat("where ", column, '=', value), .condition = i, .values = {value}});
      } else {
        same->name += " or " + value;
        same->values.push_back(value);
      }
    }
    for (std::size_t i = 0; i < options.inequalities.size(); ++i) {
      const Inequality& one = options.inequalities[i];
      const std::optional<Decimal> bound = decimal_in(one.value);
      if (!bound && one.relation != Relation::not_equal)
        throw InputError(concat("the condition ", shown(describe(one)), " needs a number on its right"));
      stages_.push_back({.name = "where " + describe(one),
                         .condition = options.where.size() + i,
                         .inequality = one,
                         .bound = bound.value_or(Decimal{})});
    }
    if (options.min_rating) stages_.push_back({.name = concat("rating at least ", min_rating_)});
  }

  bool keeps_all() const { return stages_.empty(); }

  bool passes(const Fields& fields, const Columns& columns) {
    for (Stage& stage : stages_) {
      ++stage.events;
      if (is_countable(fields[columns.user])) stage.users.add(fields[columns.user]);
      if (is_countable(fields[columns.item])) stage.items.add(fields[columns.item]);
      if (stage.inequality) {
        if (meets(fields[columns.where[stage.condition]], *stage.inequality, stage.bound)) continue;
        return false;
      }
      if (stage.values.empty()) return is_high_enough(fields[columns.rating.value()]);
      const std::string_view value = fields[columns.where[stage.condition]];
      if (std::find(stage.values.begin(), stage.values.end(), value) != stage.values.end()) continue;
      if (stage.others.size() < 10) add_once(stage.others, shown(value));
      return false;
    }
    return true;
  }

  /// What leaves a stage is what reaches the next, and after the last it is the log itself.
  std::vector<FilterStep> steps(const EventRows& kept, bool rows_were_skipped) const {
    std::vector<FilterStep> steps;
    std::string name = "as read";
    for (const Stage& stage : stages_) {
      steps.push_back({name, stage.users.size(), stage.items.size(), stage.events});
      name = stage.name;
    }
    if (rows_were_skipped) name += ", without bad rows";
    steps.push_back({name, kept.users.ids.size(), kept.items.ids.size(), std::ssize(kept.times)});
    return steps;
  }

  /// For the last condition that any row has reached.
  std::string values_met() const {
    std::string list;
    for (const Stage& stage : stages_) {
      if (stage.events > 0) list.clear();
      for (const std::string& value : stage.others)
        list += (list.empty() ? "\n  the values met there include " : ", ") + value;
    }
    return list;
  }

 private:
  struct Stage {
    std::string name{};
    std::size_t condition = 0;
    std::vector<std::string> values{};  ///< None for an inequality, or for the rating, which comes last.
    std::optional<Inequality> inequality{};
    Decimal bound{};
    std::vector<std::string> others{};  ///< The first few values that it has dropped.
    Vocabulary users{}, items{};
    std::int64_t events = 0;
  };

  static bool is_countable(std::string_view id) { return !is_missing(id) && id.size() <= max_id_bytes; }

  static bool meets(std::string_view text, const Inequality& inequality, const Decimal& bound) {
    if (inequality.relation == Relation::not_equal) return text != inequality.value;
    if (is_missing(text)) return false;
    const std::optional<Decimal> number = decimal_in(text);
    if (!number) throw BadRow(concat(shown(text), " is not a number, as ", shown(describe(inequality)), " needs"));
    const std::pair left(number->whole, number->billionths), right(bound.whole, bound.billionths);
    switch (inequality.relation) {
      case Relation::less: return left < right;
      case Relation::at_most: return left <= right;
      case Relation::greater: return left > right;
      default: return left >= right;
    }
  }

  bool is_high_enough(std::string_view text) const {
    const std::optional<Decimal> rating = decimal_in(text);
    if (!rating) throw BadRow(concat("the rating ", shown(text), " is not a number"));
    return rating->value() >= min_rating_ - 1e-10;
  }

  double min_rating_;
  std::vector<Stage> stages_;
};

}  // namespace cdib::detail
