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

/// Every model against the baseline, and the winner against the runner-up, on the warm test cases' NDCG@10.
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

inline Json experiment_json(const Experiment& experiment, const std::vector<std::string>& models,
                            const std::string& baseline, const std::vector<int>& at) {
  const Study& study = experiment.study;
  Json json = data_json(study);
  json["models"] = json["ranking"] = Json::array();
  std::vector<std::pair<std::string, Gains>> ranked;
  for (const std::string& model : models) {
    const std::vector<Candidate> candidates = candidates_of(experiment.runs, model);
    if (candidates.empty()) continue;
    const Candidate& chosen = chosen_of(study, candidates);
    json["models"].push_back(model_json(study, candidates, chosen, at));
    Gains gains = gains_of(study, chosen, warm_cases(CaseSet::test));
    const auto worse = [&](const auto& one) { return mean_of(one.second.of_seeds) < mean_of(gains.of_seeds); };
    const auto place = std::find_if(ranked.begin(), ranked.end(), worse);
    ranked.emplace(place, model, std::move(gains));
  }
  for (const auto& one : ranked) json["ranking"].push_back(one.first);
  json["tests"] = tests_json(ranked, baseline);
  return json;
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
  std::vector<double> p;
  for (const Experiment& experiment : experiments) {
    results["data"].push_back(experiment_json(experiment, models, baseline, at));
    for (const Json& test : results["data"].back()["tests"]) p.push_back(test["p"]);
    for (const Run& run : experiment.runs) results["runs"].push_back(run_json(experiment.study, run));
  }
  p = holm_corrected(p);
  results["comparisons"] = p.size();
  auto corrected = p.begin();
  for (Json& data : results["data"]) {
    for (Json& test : data["tests"]) test["corrected_p"] = *corrected++;
  }
  return Json::parse(dumped(results));  // so that the report sees what the file holds: valid text, and null for NaN
}

}  // namespace cdib::detail::comparing
