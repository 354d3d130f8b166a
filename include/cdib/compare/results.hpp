#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "cdib/compare/model_summary.hpp"

/// From the runs' records to results.json, from which every table and chart is made.
namespace cdib::detail::comparing {

/// A data set and its runs.
struct Experiment {
  Study study;
  std::vector<Run> runs{};
};

inline Json run_json(const Study& study, const Run& run) {
  Json json;
  json["data"] = study.name;
  json["model"] = run.model;
  json["point"] = run.point;
  json["seed"] = run.settings.seed;
  json["status"] = run.record ? "finished" : run.error.empty() ? "missing" : "failed";
  if (!run.error.empty()) json["error"] = run.error;
  if (!run.record) return json;
  for (const char* fact : {"build", "file", "epochs", "best_epoch", "train_seconds", "test_seconds", "out_of_time"})
    json[fact] = run.record->facts.at(fact);
  const Candidate alone{run.point, {&*run.record}};
  for (const auto& [name, source] : {std::pair("valid", CaseSet::valid), std::pair("test", CaseSet::test)}) {
    json[name]["hr@10"] = gains_of(study, alone, warm_cases(source), {&Ranks::hr}).of_seeds.front();
    json[name]["ndcg@10"] = gains_of(study, alone, warm_cases(source)).of_seeds.front();
  }
  return json;
}

/// Every model against the baseline, and the winner against the runner-up, on NDCG@10.
inline Json tests_json(const std::vector<std::pair<std::string, Gains>>& ranked, const std::string& baseline) {
  Json tests = Json::array();
  for (std::size_t model = 0; model < ranked.size(); ++model) {
    for (std::size_t other = 0; other < ranked.size(); ++other) {
      const bool wanted = ranked[other].first == baseline || (model == 0 && other == 1);
      if (!wanted || ranked[model].first == baseline) continue;
      const PairedTest test = paired_test(ranked[model].second, ranked[other].second);
      Json& json = tests.emplace_back();
      json["model"] = ranked[model].first;
      json["against"] = ranked[other].first;
      json["difference"] = test.difference;
      json["margin"] = test.margin;
      json["p"] = test.p;
    }
  }
  return tests;
}

/// Puts the models' `ranking` on some cases, and their `tests`.
inline void add_standings(Json& json, const Experiment& experiment, const std::vector<std::string>& models,
                          const std::string& baseline, const Slice& cases) {
  std::vector<std::pair<std::string, Gains>> ranked;
  for (const std::string& model : models) {
    const std::vector<Candidate> candidates = candidates_of(experiment.runs, model);
    if (candidates.empty()) continue;
    Gains gains = gains_of(experiment.study, chosen_of(experiment.study, candidates), cases);
    const auto worse = [&](const auto& one) { return mean_of(one.second.of_seeds) < mean_of(gains.of_seeds); };
    const auto place = std::find_if(ranked.begin(), ranked.end(), worse);
    ranked.emplace(place, model, std::move(gains));
  }
  json["ranking"] = Json::array();
  for (const auto& one : ranked) json["ranking"].push_back(one.first);
  json["tests"] = tests_json(ranked, baseline);
}

inline Json experiment_json(const Experiment& experiment, const std::vector<std::string>& models,
                            const std::string& baseline, const std::vector<int>& at) {
  const Study& study = experiment.study;
  Json json = data_json(study);
  json["models"] = Json::array();
  for (const std::string& model : models) {
    const std::vector<Candidate> candidates = candidates_of(experiment.runs, model);
    if (!candidates.empty()) json["models"].push_back(model_json(study, candidates, chosen_of(study, candidates), at));
  }
  add_standings(json, experiment, models, baseline, warm_cases(CaseSet::test));
  if (study.by_time())
    add_standings(json["all"], experiment, models, baseline,
                  [](const CaseFacts& one) { return one.source == CaseSet::test; });
  return json;
}

/// Holm's correction of the tests that `tests_of(data)` gives, over all data sets. Returns how many there are.
template <class TestsOf>
std::size_t correct_tests(Json& all_data, const TestsOf& tests_of) {
  std::vector<double> p;
  for (Json& data : all_data) {
    for (const Json& test : tests_of(data)) p.push_back(test["p"]);
  }
  p = holm_corrected(p);
  auto corrected = p.begin();
  for (Json& data : all_data) {
    for (Json& test : tests_of(data)) test["corrected_p"] = *corrected++;
  }
  return p.size();
}

inline Json results_json(const std::vector<Experiment>& experiments, const std::vector<std::string>& models,
                         const std::string& baseline, std::vector<int> at) {
  at.push_back(10);
  std::sort(at.begin(), at.end());
  at.erase(std::unique(at.begin(), at.end()), at.end());
  Json results;
  results["models"] = models;
  results["baseline"] = baseline;
  results["at"] = at;
  for (const Experiment& experiment : experiments) {
    results["data"].push_back(experiment_json(experiment, models, baseline, at));
    for (const Run& run : experiment.runs) results["runs"].push_back(run_json(experiment.study, run));
  }
  results["comparisons"] = correct_tests(results["data"], [](Json& data) -> Json& { return data["tests"]; });
  results["headline_comparisons"] = correct_tests(
      results["data"], [](Json& data) -> Json& { return data.contains("all") ? data["all"]["tests"] : data["tests"]; });
  return Json::parse(dumped(results));  // so that the report sees what the file holds: valid text, and null for NaN
}

}  // namespace cdib::detail::comparing
