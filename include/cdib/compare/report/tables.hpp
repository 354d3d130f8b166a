#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "cdib/compare/report/text.hpp"
#include "cdib/io/csv_field.hpp"

/// The tables of results.json.
namespace cdib::detail::comparing {

using Json = nlohmann::json;

/// What lies at a path such as "/test/ndcg@10/mean", or null.
inline const Json& entry(const Json& json, const std::string& path) {
  static const Json nothing;
  const Json::json_pointer pointer(path);
  return json.contains(pointer) ? json.at(pointer) : nothing;
}

inline double number(const Json& json, const std::string& path = "") {
  const Json& value = entry(json, path);
  return value.is_number() ? value.get<double>() : std::numeric_limits<double>::quiet_NaN();
}

inline std::string text(const Json& json, const std::string& path = "") {
  const Json& value = entry(json, path);
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

inline std::string point_text(const Json& point) {
  std::vector<std::string> values;
  for (const auto& one : point.items()) values.push_back(one.key() + '=' + text(one.value()));
  return listed(values);
}

/// Under a split by time the headline is over all cases, since a service meets them all. Otherwise it is over the warm
/// ones. This is the part of a figure's path that says so.
inline std::string headline_cases(const Json& data) { return data.contains("all") ? "/all" : ""; }

/// What holds the `ranking` and the `tests` on those cases.
inline const Json& standings_of(const Json& data) { return data.contains("all") ? data["all"] : data; }

/// A model's display name, such as "SASRec".
inline std::string title_of(const Json& model) {
  const std::string title = text(model, "/title");
  return title.empty() ? text(model, "/model") : title;
}

/// The display name of the model with that name. One without a finished run on the data has only its name.
inline std::string title_of(const Json& data, const std::string& name) {
  for (const Json& model : data["models"]) {
    if (text(model, "/model") == name) return title_of(model);
  }
  return name;
}

/// Models with the same display name could not be told apart in a table, so those lose it and show their names.
inline Json without_repeated_titles(Json results) {
  for (Json& data : results["data"]) {
    std::map<std::string, int> uses;
    for (const Json& model : data["models"]) ++uses[title_of(model)];
    for (Json& model : data["models"]) {
      if (uses[title_of(model)] > 1) model.erase("title");
    }
  }
  return results;
}

/// The display name, with the values that were chosen from a grid, and whether it has live terms.
inline std::string label_of(const Json& model) {
  const std::string chosen = point_text(model["chosen"]);
  return title_of(model) + (model.value("live", false) ? ", live" : "") + (chosen.empty() ? "" : " (" + chosen + ')');
}

/// Whether a model has under a third of the best NDCG@10. In a chart it would flatten the others' curves, and its
/// relative drop over time means little.
inline bool is_far_behind(const Json& data, const Json& model) {
  const std::string path = "/test" + headline_cases(data) + "/ndcg@10/mean";
  return std::any_of(data["models"].begin(), data["models"].end(),
                     [&](const Json& other) { return 3 * number(model, path) < number(other, path); });
}

/// The clauses of the models' protocols. One that only some have is followed by their names.
inline std::string protocol_of(const Json& data) {
  std::vector<std::string> clauses;
  std::map<std::string, std::vector<std::string>> models_with;
  for (const Json& model : data["models"]) {
    std::istringstream protocol(text(model, "/protocol"));
    for (std::string clause; std::getline(protocol >> std::ws, clause, ';');) {
      if (!models_with.contains(clause)) clauses.push_back(clause);
      models_with[clause].push_back(title_of(model));
    }
  }
  for (std::string& clause : clauses) {
    const std::vector<std::string>& models = models_with[clause];
    if (models.size() < data["models"].size()) clause += " (" + listed(models) + ')';
  }
  return "Protocol: " + listed(clauses, "; ") + '.';
}

/// A table with a row for each model, to which columns are added.
inline Table model_table(const Json& data, const std::string& caption) {
  Table table{caption};
  table.add_row({"model"});
  for (const Json& model : data["models"]) table.add_row({label_of(model)});
  return table;
}

template <class Format>
void add_column(Table& table, const Json& data, const std::string& title, const std::string& path, Format format) {
  table.rows[0].push_back({title});
  for (std::size_t i = 0; i < data["models"].size(); ++i)
    table.rows[i + 1].push_back({format(number(data["models"][i], path))});
}

/// A column of estimates in percent, with the best in bold. `spread` is the key of what follows ±: "deviation" for
/// the standard deviation over seeds, "error" for the standard error, or empty.
inline void add_estimates(Table& table, const Json& data, const std::string& title, const std::string& path,
                          const std::string& spread, bool lower_is_better = false) {
  const Json& models = data["models"];
  const double sign = lower_is_better ? -1 : 1;
  double best = -std::numeric_limits<double>::infinity();
  for (const Json& model : models) best = std::fmax(best, sign * number(model, path + "/mean"));
  std::size_t at_best = 0;
  for (const Json& model : models) at_best += sign * number(model, path + "/mean") == best ? 1 : 0;
  table.rows[0].push_back({title});
  for (std::size_t i = 0; i < models.size(); ++i) {
    const double mean = number(models[i], path + "/mean"), width = number(models[i], concat(path, '/', spread));
    const int decimals = lower_is_better ? 1 : 2;
    table.rows[i + 1].push_back({percent(mean, decimals), std::isnan(width) ? "" : percent(width, decimals),
                                 sign * mean == best && at_best < models.size()});
  }
}

inline const Json* test_of(const Json& standings, const std::string& model, const std::string& against) {
  for (const Json& test : standings["tests"]) {
    if (text(test, "/model") == model && text(test, "/against") == against) return &test;
  }
  return nullptr;
}

inline constexpr double significance_level = 0.05;

inline Significance significance_of(const Json& test) {
  if (number(test, "/corrected_p") < significance_level)
    return number(test, "/difference") > 0 ? Significance::better : Significance::worse;
  return Significance::none;
}

inline Table accuracy_table(const Json& results, const Json& data) {
  const std::string baseline = text(results, "/baseline");
  const std::string cases = headline_cases(data);
  const std::string count = cases.empty() ? whole(number(data, "/test_cases")) + " warm"
                                          : "all " + whole(number(data, "/test_cases") + number(data, "/cold_cases"));
  Table table = model_table(
      data, concat("Accuracy on ", text(data, "/name"), " in percent, on ", count,
                   " cases: the mean and the standard deviation over seeds. p tests NDCG@10 against ",
                   title_of(data, baseline), ", corrected for the number of comparisons. ", protocol_of(data)));
  std::vector<int> at = results["at"];
  std::stable_partition(at.begin(), at.end(), [](int k) { return k == 10; });  // first, to be in view on a phone
  for (const int k : at) {
    add_estimates(table, data, concat("HR@", k), concat("/test", cases, "/hr@", k), "deviation");
    table.rows[0].back().keep_with_next = true;
    add_estimates(table, data, concat("NDCG@", k), concat("/test", cases, "/ndcg@", k), "deviation");
  }
  add_column(table, data, "seeds", "/seeds", whole);
  table.rows[0].push_back({"p"});
  constexpr std::size_t ndcg_at_10 = 2;  // the column of the metric that is tested
  for (std::size_t i = 0; i < data["models"].size(); ++i) {
    const Json* test = test_of(standings_of(data), text(data["models"][i], "/model"), baseline);
    table.rows[i + 1].push_back({test != nullptr ? p_text(number(*test, "/corrected_p")) : ""});
    if (test == nullptr) continue;
    table.rows[i + 1][ndcg_at_10].significance = significance_of(*test);
    table.tested_against = title_of(data, baseline);
  }
  return table;
}

/// The parts of the test cases that the headline doesn't show.
inline Table warm_and_cold_table(const Json& data) {
  Table table = model_table(
      data,
      concat("Accuracy on ", text(data, "/name"), " in percent, on ", whole(number(data, "/test_cases")), " warm and ",
             whole(number(data, "/cold_cases")),
             " cold cases. A cold case has a new target, which only a live ranker can find, or no known history."));
  using Part = std::pair<std::string, std::string>;
  const Part warm{"warm", ""}, cold{"cold", "/cold"}, all{"all", "/all"};
  for (const auto& [name, cases] : headline_cases(data).empty() ? std::vector{cold, all} : std::vector{warm, cold}) {
    add_estimates(table, data, name + " HR@10", "/test" + cases + "/hr@10", "deviation");
    add_estimates(table, data, name + " NDCG@10", "/test" + cases + "/ndcg@10", "deviation");
  }
  return table;
}

inline bool has_breakdowns(const Json& data) {
  return !data["models"].empty() && !data["models"][0].value("breakdowns", Json()).empty();
}

inline Table breakdown_table(const Json& data) {
  Table table = model_table(
      data, concat("By basket, type or tie on ", text(data, "/name"), ", in percent, over warm and cold cases."));
  for (const auto& column : data["models"][0]["breakdowns"].items()) {
    table.rows[0].push_back({column.key()});
    for (std::size_t i = 0; i < data["models"].size(); ++i)
      table.rows[i + 1].push_back({percent(data["models"][i]["breakdowns"].value(column.key(), std::nan("")))});
  }
  return table;
}

/// `cases` is "" for the warm ones, "/cold" or "/all".
inline Table period_table(const Json& data, const std::string& cases, const std::string& words) {
  Table table = model_table(data, concat("NDCG@10 in percent on ", words, " of ", text(data, "/name"), ", by period.",
                                         cases == "/cold" ? ""
                                                          : " The drop is the fraction of T1 that T7 has lost, in "
                                                            "percent, with its standard error."));
  for (std::size_t i = 0; i < data["periods"].size(); ++i)
    add_estimates(table, data, concat('T', i + 1), concat("/periods/", i, cases, "/ndcg@10"), "");
  if (cases != "/cold") add_estimates(table, data, "drop", "/drop" + cases + "/ndcg@10", "error", true);
  return table;
}

inline Table group_table(const Json& data) {
  Table table = model_table(
      data, concat("NDCG@10 in percent on ", text(data, "/name"), ", from the niche users U1 to the blockbuster users ",
                   "U5. Coverage is the percentage of the catalogue that is among any case's first ten, and the long ",
                   "tail that of those recommendations which are not popular items."));
  for (std::size_t i = 0; i < data["groups"].size(); ++i)
    add_estimates(table, data, concat('U', i + 1), concat("/groups/", i, "/ndcg@10"), "");
  const auto one_decimal = [](double value) { return percent(value, 1); };
  add_column(table, data, "coverage", "/coverage", one_decimal);
  add_column(table, data, "long tail", "/long_tail", one_decimal);
  return table;
}

inline Table cost_table(const Json& data) {
  Table table = model_table(data, concat("The cost of one run on ", text(data, "/name"), ", as a mean over seeds. ",
                                         "Times are elapsed seconds, and training includes validation."));
  add_column(table, data, "epochs", "/epochs", whole);
  add_column(table, data, "best epoch", "/best_epoch", whole);
  add_column(table, data, "training, s", "/train_seconds", [](double seconds) { return fixed(seconds, 1); });
  add_column(table, data, "test, s", "/test_seconds", [](double seconds) { return fixed(seconds, 2); });
  add_column(table, data, "threads", "/threads", [](double count) { return count > 0 ? whole(count) : "all"; });
  add_column(table, data, "runs at once", "/jobs", whole);
  add_column(table, data, "parameters in training", "/parameters/training", whole);
  table.rows[0].back().keep_with_next = true;
  add_column(table, data, "in serving", "/parameters/serving", whole);
  return table;
}

/// A line for each object and a column for each path, named after it.
inline std::string as_csv(const Json& objects, const std::vector<std::string>& paths) {
  std::string csv;
  for (const std::string& path : paths) csv += (csv.empty() ? "" : ",") + escaped(path.substr(1), {{'/', "_"}});
  for (const Json& object : objects) {
    for (const std::string& path : paths) {
      const Json& value = entry(object, path);
      csv += &path == &paths.front() ? '\n' : ',';
      csv += value.is_number() ? value.dump() : csv_field(value.is_object() ? point_text(value) : text(value));
    }
  }
  return csv + '\n';
}

inline std::string results_csv(const Json& results) {
  Json rows = Json::array();
  for (const Json& data : results["data"]) {
    for (Json model : data["models"]) {
      model["data"] = data["name"];
      if (const Json* test = test_of(data, text(model, "/model"), text(results, "/baseline"))) model["paired"] = *test;
      rows.push_back(std::move(model));
    }
  }
  std::vector<std::string> paths{"/data", "/model", "/chosen", "/seeds", "/valid/ndcg@10/mean"};
  for (const Json& k : results["at"]) {
    for (const char* metric : {"hr@", "ndcg@", "mrr@"}) {
      for (const char* part : {"/mean", "/deviation", "/error"})
        paths.push_back(concat("/test/", metric, text(k), part));
    }
  }
  for (const char* path : {"/paired/against", "/paired/difference", "/paired/margin", "/paired/p",
                           "/paired/corrected_p", "/drop/ndcg@10/mean", "/coverage", "/long_tail", "/train_seconds",
                           "/test_seconds", "/parameters/training", "/parameters/serving", "/protocol"}) {
    paths.emplace_back(path);
  }
  return as_csv(rows, paths);
}

inline std::string runs_csv(const Json& results) {
  return as_csv(results["runs"], {"/data", "/model", "/point", "/seed", "/status", "/valid/hr@10", "/valid/ndcg@10",
                                  "/test/hr@10", "/test/ndcg@10", "/epochs", "/best_epoch", "/train_seconds",
                                  "/test_seconds", "/build", "/file", "/error"});
}

}  // namespace cdib::detail::comparing
