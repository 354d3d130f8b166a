#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cdib/compare/data_summary.hpp"
#include "cdib/compare/learned.hpp"
#include "cdib/compare/statistics.hpp"
#include "cdib/eval/metrics.hpp"

/// What results.json says of one model on one data set.
namespace cdib::detail::comparing {

struct Metric {
  double (Ranks::*of)(int) const = &Ranks::ndcg;
  int k = 10;
};

/// A model's finished runs at one point of the grid.
struct Candidate {
  Point point{};
  std::vector<const Record*> seeds{};
};

inline Gains gains_of(const Study& study, const Candidate& candidate, const Slice& slice, Metric metric = {}) {
  std::vector<double> gain_at{0};
  for (int rank = 1; rank <= std::min(metric.k, whole_log_of(study.split.test).item_count()); ++rank)
    gain_at.push_back((Ranks{{rank}}.*metric.of)(metric.k));
  Gains gains{.of_seeds = std::vector<double>(candidate.seeds.size())};
  for (std::size_t i = 0; i < study.facts.size(); ++i) {
    if (!slice(study.facts[i])) continue;
    gains.users.push_back(study.facts[i].user);
    gains.of_cases.push_back(0);
    for (std::size_t seed = 0; seed < candidate.seeds.size(); ++seed) {
      const auto rank = static_cast<std::size_t>(candidate.seeds[seed]->ranks[i]);
      const double gain = rank < gain_at.size() ? gain_at[rank] : 0;
      gains.of_cases.back() += gain / static_cast<double>(candidate.seeds.size());
      gains.of_seeds[seed] += gain;
    }
  }
  for (double& total : gains.of_seeds) total /= static_cast<double>(gains.of_cases.size());
  return gains;
}

/// Each metric's mean, its deviation over seeds, and its standard error.
inline Json accuracy_json(const Study& study, const Candidate& candidate, const Slice& slice,
                          const std::vector<int>& at = {10}) {
  Json json;
  for (const int k : at) {
    for (const auto& [name, of] :
         {std::pair("hr@", &Ranks::hr), std::pair("ndcg@", &Ranks::ndcg), std::pair("mrr@", &Ranks::mrr)}) {
      const Gains gains = gains_of(study, candidate, slice, {of, k});
      Json& estimate = json[concat(name, k)];
      estimate["mean"] = mean_of(gains.of_seeds);
      estimate["deviation"] = deviation_of(gains.of_seeds);
      estimate["error"] = standard_error(gains);
    }
  }
  return json;
}

inline Json warm_and_cold_json(const Study& study, const Candidate& candidate, const Slice& slice,
                               const std::vector<int>& at = {10}) {
  Json json = accuracy_json(
      study, candidate, [&](const CaseFacts& one) { return slice(one) && one.warm; }, at);
  json["cold"] = accuracy_json(
      study, candidate, [&](const CaseFacts& one) { return slice(one) && !one.warm; }, at);
  json["all"] = accuracy_json(study, candidate, slice, at);
  return json;
}

/// The share of T1's metric that T7 has lost. The two have different cases, so their errors add.
inline Json drop_json(const Json& first, const Json& last) {
  Json json;
  for (const char* metric : {"hr@10", "ndcg@10"}) {
    const double before = first[metric]["mean"], after = last[metric]["mean"];
    const double before_error = first[metric]["error"], after_error = last[metric]["error"];
    const double kept = before > 0 ? after / before : unknown;
    json[metric]["mean"] = 1 - kept;
    json[metric]["error"] = std::hypot(after_error, kept * before_error) / before;
  }
  return json;
}

/// The model's points in the grid's order, without those at which no run finished.
inline std::vector<Candidate> candidates_of(const std::vector<Run>& runs, const std::string& model) {
  std::vector<Candidate> candidates;
  for (const Run& run : runs) {
    if (run.model != model) continue;
    auto same = std::find_if(candidates.begin(), candidates.end(), [&](const auto& c) { return c.point == run.point; });
    if (same == candidates.end()) same = candidates.insert(same, Candidate{run.point});
    if (run.record) same->seeds.push_back(&*run.record);
  }
  std::erase_if(candidates, [](const Candidate& candidate) { return candidate.seeds.empty(); });
  return candidates;
}

/// By NDCG@10 on the validation cases, among the points at which the most seeds finished. Cold cases count as they do
/// in the headline: under a split by time.
inline const Candidate& chosen_of(const Study& study, const std::vector<Candidate>& candidates) {
  const auto counts = [&](const CaseFacts& one) {
    return one.source == CaseSet::valid && (one.warm || study.by_time());
  };
  const auto merit = [&](const Candidate& one) {
    return std::pair(one.seeds.size(), mean_of(gains_of(study, one, counts).of_seeds));
  };
  return *std::max_element(candidates.begin(), candidates.end(),
                           [&](const Candidate& a, const Candidate& b) { return merit(a) < merit(b); });
}

inline Json new_item_means(const Candidate& candidate) {
  Json json;
  for (const char* metric : {"hr@10", "ndcg@10"}) {
    std::vector<double> of_seeds;
    for (const Record* record : candidate.seeds) {
      if (const Json found = record->facts.value("new_items", Json()); found.is_object())
        of_seeds.push_back(found.at(metric));
    }
    if (!of_seeds.empty()) json[metric] = mean_of(of_seeds);
  }
  return json;
}

inline Json breakdown_means(const Candidate& candidate) {
  std::map<std::string, std::vector<double>> of_seeds;
  for (const Record* record : candidate.seeds) {
    const Json found = record->facts.value("breakdowns", Json::object());
    for (const auto& one : found.items()) of_seeds[one.key()].push_back(one.value());
  }
  Json json = Json::object();
  for (const auto& [name, values] : of_seeds) json[name] = mean_of(values);
  return json;
}

/// For each swept setting, the points that differ from the chosen one in nothing else.
inline Json sweeps_json(const Study& study, const std::vector<Candidate>& candidates, const Candidate& chosen) {
  Json sweeps = Json::object();
  for (const auto& [setting, value] : chosen.point) {
    for (const Candidate& candidate : candidates) {
      Point moved = candidate.point;
      moved[setting] = value;
      if (moved != chosen.point) continue;
      Json& point = sweeps[setting].emplace_back();
      point["value"] = candidate.point.at(setting);
      point["seeds"] = candidate.seeds.size();
      point["valid"] = accuracy_json(study, candidate, warm_cases(CaseSet::valid));
      point["test"] = accuracy_json(study, candidate, warm_cases(CaseSet::test));
      point["new_items"] = new_item_means(candidate);
      point["mask"] = mask_json(study, *candidate.seeds.front());
      point["views"] = views_json(*candidate.seeds.front());
    }
  }
  return sweeps;
}

/// Times, and what is recommended, as means over the seeds.
inline void add_run_means(Json& json, const Study& study, const Candidate& chosen) {
  std::map<std::string, std::vector<double>> values;
  for (const Record* record : chosen.seeds) {
    for (const char* fact : {"train_seconds", "test_seconds", "epochs", "best_epoch", "threads"})
      values[fact].push_back(record->facts.at(fact).get<double>());
    values["jobs"].push_back(record->facts.value("jobs", 1.0));
    double all = 0, tail = 0, covered = 0;
    for (std::size_t item = 0; item < record->recommended.size(); ++item) {
      all += record->recommended[item];
      tail += study.popular[item] ? 0 : record->recommended[item];
      covered += record->recommended[item] > 0 ? 1 : 0;
    }
    values["coverage"].push_back(covered / study.log().item_count());
    values["long_tail"].push_back(tail / all);
  }
  for (const auto& [name, of_seeds] : values) json[name] = mean_of(of_seeds);
}

inline Json model_json(const Study& study, const std::vector<Candidate>& candidates, const Candidate& chosen,
                       const std::vector<int>& at) {
  const Record& first = *chosen.seeds.front();
  Json json;
  for (const char* fact : {"model", "protocol", "settings", "parameters", "history", "file"})
    json[fact] = first.facts.at(fact);
  json["title"] = first.facts.value("title", first.facts.at("model"));
  json["live"] = first.facts.value("live", false);
  json["learns"] = first.facts.value("learns", true);
  json["chosen"] = chosen.point;
  json["seeds"] = chosen.seeds.size();
  json["valid"] = accuracy_json(study, chosen, warm_cases(CaseSet::valid), at);
  json["test"] = warm_and_cold_json(
      study, chosen, [](const CaseFacts& one) { return one.source == CaseSet::test; }, at);
  for (int group = 0; group < group_count; ++group)
    json["groups"].push_back(accuracy_json(study, chosen, [&](const CaseFacts& one) { return one.group == group; }));
  if (study.by_time()) {
    Json& periods = json["periods"];
    for (int period = 0; period < period_count; ++period)
      periods.push_back(warm_and_cold_json(study, chosen, [&](const CaseFacts& one) { return one.period == period; }));
    json["drop"] = drop_json(periods.front(), periods.back());
    json["drop"]["all"] = drop_json(periods.front()["all"], periods.back()["all"]);
  }
  json["breakdowns"] = breakdown_means(chosen);
  json["new_items"] = new_item_means(chosen);
  json["sweeps"] = sweeps_json(study, candidates, chosen);
  json["mask"] = mask_json(study, first);
  json["views"] = views_json(first);
  json["states"] = states_json(first);
  add_run_means(json, study, chosen);
  json["preservation"] = first.facts.value("preservation", Json());  // a released key, which every model has
  json["diagnoses"] = first.facts.value("diagnoses", Json::array());
  for (const Json& diagnosis : Json(json["diagnoses"])) {
    Json& values = json[diagnosis.at("key").get<std::string>()];
    if (!values.is_null()) continue;  // the key is taken
    for (const Json& figure : diagnosis.at("figures")) values[figure.at("key").get<std::string>()] = figure.at("value");
  }
  return json;
}

}  // namespace cdib::detail::comparing
