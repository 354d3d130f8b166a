#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "cdib/compare/record.hpp"
#include "cdib/compare/study.hpp"
#include "cdib/data/statistics.hpp"
#include "cdib/eval/metrics.hpp"
#include "cdib/io/time_text.hpp"

/// What results.json says of a data set, whatever the models.
namespace cdib::detail::comparing {

using Slice = std::function<bool(const CaseFacts&)>;

inline Slice warm_cases(CaseSet source) {
  return [source](const CaseFacts& one) { return one.source == source && one.warm; };
}

inline std::vector<CaseFacts> cases_in(const Study& study, const Slice& slice) {
  std::vector<CaseFacts> cases;
  std::copy_if(study.facts.begin(), study.facts.end(), std::back_inserter(cases), slice);
  return cases;
}

/// The total variation distance from the training events' items to these cases' targets: the share of the targets that
/// would have to change for the two to agree.
inline double popularity_shift(const Study& study, const std::vector<CaseFacts>& cases) {
  const double events = std::accumulate(study.counts.begin(), study.counts.end(), 0.0);
  std::vector<double> shares(study.counts.size());
  for (const CaseFacts& one : cases) {
    if (one.item >= 0) shares[one.item] += 1 / static_cast<double>(cases.size());
  }
  double common = 0;
  for (std::size_t i = 0; i < shares.size(); ++i)
    common += std::min(shares[i], static_cast<double>(study.counts[i]) / events);
  return 1 - common;
}

inline Json periods_json(const Study& study) {
  std::vector<std::vector<CaseFacts>> periods;
  std::size_t fewest = study.facts.size();
  for (int period = 0; period < period_count; ++period) {
    periods.push_back(cases_in(study, [&](const CaseFacts& one) { return one.period == period; }));
    if (!periods.back().empty()) fewest = std::min(fewest, periods.back().size());
  }
  Json list = Json::array();
  for (const std::vector<CaseFacts>& cases : periods) {
    std::int64_t from = INT64_MAX, to = INT64_MIN, warm = 0;
    double popular = 0, fresh = 0;
    for (const CaseFacts& one : cases) {
      from = std::min(from, one.time);
      to = std::max(to, one.time);
      warm += one.warm ? 1 : 0;
      popular += one.item >= 0 && study.popular[one.item] ? 1 : 0;
      fresh += one.item < 0 ? 1 : 0;
    }
    Json& period = list.emplace_back();
    period["name"] = concat('T', list.size());
    period["warm"] = warm;
    period["cold"] = std::ssize(cases) - warm;
    if (cases.empty()) continue;
    period["from"] = format_time(from, study.log().time_unit);
    period["to"] = format_time(to, study.log().time_unit);
    period["popular_share"] = popular / static_cast<double>(cases.size());
    period["new_share"] = fresh / static_cast<double>(cases.size());
    period["shift"] = popularity_shift(study, thinned(cases, fewest));  // a smaller sample would seem further off
  }
  return list;
}

inline Json groups_json(const Study& study) {
  Json list = Json::array();
  for (int group = 0; group < group_count; ++group) {
    const auto cases = cases_in(study, [&](const CaseFacts& one) { return one.group == group; });
    double total = 0;
    for (const CaseFacts& one : cases) total += one.popular_share;
    list.push_back({{"name", concat('U', group + 1)},
                    {"cases", cases.size()},
                    {"popular_share", total / static_cast<double>(cases.size())}});
  }
  return list;
}

inline Json data_json(const Study& study) {
  const LogStatistics log = statistics(study.log());
  Json json;
  json["name"] = study.name;
  json["warnings"] = study.warnings;
  json["fingerprint"] = study.split.fingerprint;
  json["split"] = to_json(study.split.rule);
  json["filters"] = to_json(study.split.filters);
  json["users"] = log.users;
  json["items"] = log.items;
  json["events"] = log.events;
  json["repeat_share"] = log.repeat_share;
  json["train_targets"] = study.split.train_targets();
  json["valid_cases"] = study.cases_of(CaseSet::valid).warm.size();
  json["test_cases"] = study.cases_of(CaseSet::test).warm.size();
  json["cold_cases"] = study.cases_of(CaseSet::test).cold.size();
  json["item_vector_width"] = study.split.item_vectors.width();
  if (const Cases& fresh = study.split.new_items; !fresh.warm.empty()) {
    const int ranked = fresh.log->item_count();
    const Ranks best_ten{{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}};
    const double chance = std::min(10.0 / ranked, 1.0);
    json["new_items"] = {{"items", ranked - study.log().item_count()},
                         {"cases", fresh.warm.size()},
                         {"chance", {{"hr@10", chance}, {"ndcg@10", chance * best_ten.ndcg(10)}}}};
  }
  json["groups"] = groups_json(study);
  if (study.by_time()) json["periods"] = periods_json(study);
  return json;
}

}  // namespace cdib::detail::comparing
