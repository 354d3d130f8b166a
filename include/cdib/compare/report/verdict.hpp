#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "cdib/compare/report/tables.hpp"

/// The plain sentences with which a report opens.
namespace cdib::detail::comparing {

inline const Json& model_named(const Json& data, const std::string& name) {
  return *std::find_if(data["models"].begin(), data["models"].end(),
                       [&](const Json& model) { return text(model, "/model") == name; });
}

inline std::string headline_of(const Json& data, const std::string& model) {
  return percent(number(model_named(data, model), "/test" + headline_cases(data) + "/ndcg@10/mean")) + '%';
}

inline bool has_one_training(const Json& model) { return model.value("learns", true) && number(model, "/seeds") == 1; }

inline std::string gap_sentence(const Json& data, const std::string& winner, const std::string& other,
                                const std::string& role) {
  const Json* test = test_of(standings_of(data), winner, other);
  if (test == nullptr) test = test_of(standings_of(data), other, winner);
  const double p = number(*test, "/corrected_p");
  const std::string start =
      concat(" Its lead over ", role, ", ", title_of(data, other), " at ", headline_of(data, other), ", ");
  if (std::isnan(p)) return start + "can't be tested on so few users.";
  const std::string evidence = concat(" (p ", p < 0.001 ? "" : "= ", p_text(p), ')');
  if (p < significance_level &&
      (has_one_training(model_named(data, winner)) || has_one_training(model_named(data, other))))
    return start + "comes from one seed, and may not hold for another, though the users' noise doesn't explain it" +
           evidence + '.';
  return start + (p < significance_level
                      ? "is beyond noise" + evidence + '.'
                      : "is within noise" + evidence + ", so this comparison can't tell the two apart.");
}

inline std::string winner_sentences(const Json& data, const std::string& baseline) {
  const std::vector<std::string> ranking = standings_of(data)["ranking"];
  const std::string start = "On " + text(data, "/name") + (headline_cases(data).empty() ? ", " : ", over all cases, ");
  if (ranking.empty()) return start + "no run has finished.";
  const std::string& winner = ranking.front();
  if (ranking.size() == 1)
    return start + title_of(data, winner) + " has an NDCG@10 of " + headline_of(data, winner) + '.';
  std::string all = start + title_of(data, winner) + " has the highest NDCG@10, " + headline_of(data, winner) + '.';
  all += gap_sentence(data, winner, ranking[1], ranking[1] == baseline ? "the baseline" : "the runner-up");
  if (std::find(ranking.begin() + 2, ranking.end(), baseline) != ranking.end())
    all += gap_sentence(data, winner, baseline, "the baseline");
  return all;
}

inline std::string change_of(const Json& model) {
  const double drop = number(model, "/drop/all/ndcg@10/mean");
  return concat(title_of(model), drop < 0 ? " gains " : " loses ", percent(std::abs(drop), 1), '%');
}

/// Recent pairs then help the test periods and not T1, so its drop is not its own decay.
inline bool has_drop_with_pairs(const Json& model) {
  return model.value("learns", true) && number(model, "/settings/pair_weight") > 0 &&
         !std::isnan(number(model, "/drop/ndcg@10/mean"));
}

/// Of the networks whose periods are scored alike. Empty without a split by time.
inline std::string decay_sentence(const Json& data) {
  const auto drop = [](const Json* model) { return number(*model, "/drop/all/ndcg@10/mean"); };
  std::vector<const Json*> models;
  for (const Json& model : data["models"]) {
    const bool is_comparable = model.value("learns", true) && !has_drop_with_pairs(model);
    if (is_comparable && !std::isnan(drop(&model)) && !is_far_behind(data, model)) models.push_back(&model);
  }
  if (models.empty()) return "";
  std::stable_sort(models.begin(), models.end(), [&](const Json* a, const Json* b) { return drop(a) < drop(b); });
  const std::string start =
      "From the training period to the last test period, " + change_of(*models[0]) + " of its NDCG@10";
  if (models.size() == 1) return start + '.';
  const double first = number(*models[0], "/drop/all/ndcg@10/error"),
               second = number(*models[1], "/drop/all/ndcg@10/error");
  const bool clear = drop(models[1]) - drop(models[0]) > 2 * std::hypot(first, second);
  return concat(start, " and ", change_of(*models[1]),
                models.size() > 2 ? ", the best two of the accurate networks" : "", ". That gap is ",
                clear ? "large" : "small", " beside the two standard errors, ", percent(first, 1), " and ",
                percent(second, 1), " points.");
}

inline std::vector<std::string> verdict_of(const Json& results) {
  std::vector<std::string> paragraphs;
  for (const Json& data : results["data"]) {
    paragraphs.push_back(winner_sentences(data, text(results, "/baseline")));
    if (const std::string decay = decay_sentence(data); !decay.empty()) paragraphs.back() += ' ' + decay;
  }
  return paragraphs;
}

inline std::string run_name(const Json& run) {
  const std::string point = point_text(run["point"]);
  return concat(text(run, "/model"), point.empty() ? "" : " (" + point + ')', " on ", text(run, "/data"), ", seed ",
                text(run, "/seed"));
}

/// The `auto` preset gives its tuned recipe to some variants alone. Those are known by their multi-step soft labels.
inline bool has_unequal_recipes(const Json& data) {
  std::set<bool> has_recipe;
  for (const Json& model : data["models"]) {
    if (!model["history"].empty()) has_recipe.insert(number(model, "/settings/lookahead") > 0);
  }
  return has_recipe.size() > 1;
}

/// What a reader must know before trusting the figures.
inline std::vector<std::string> warnings_of(const Json& results) {
  std::vector<std::string> warnings;
  for (const Json& data : results["data"]) {
    for (const std::string& warning : data.value("warnings", std::vector<std::string>()))
      warnings.push_back(concat("In reading ", text(data, "/name"), ": ", warning, '.'));
  }
  std::set<std::string> builds;
  double missing = 0, out_of_time = 0, unfinished = 0;
  for (const Json& run : results["runs"]) {
    const std::string status = text(run, "/status");
    if (status == "failed") warnings.push_back(concat("Failed: ", run_name(run), ": ", text(run, "/error")));
    if (status == "finished") builds.insert(text(run, "/build"));
    missing += status == "missing" ? 1 : 0;
    out_of_time += text(run, "/out_of_time") == "true" ? 1 : 0;
    unfinished += number(run, "/epochs") > 0 && run["epochs"] == run["best_epoch"] ? 1 : 0;
  }
  if (missing > 0) warnings.push_back(concat("Not trained, and so left out: ", counted(missing, "run"), '.'));
  if (out_of_time > 0) warnings.push_back(concat("The time limit ended ", counted(out_of_time, "run"), " early."));
  if (unfinished > 0) {
    warnings.push_back(concat("In ", counted(unfinished, "run"),
                              " the last epoch was the best, so more training might change the order."));
  }
  if (std::any_of(results["data"].begin(), results["data"].end(), has_unequal_recipes))
    warnings.emplace_back("Only some models have the tuned recipe. To compare the methods alone, use the fast preset.");
  if (std::any_of(results["data"].begin(), results["data"].end(), [](const Json& data) {
        return std::any_of(data["models"].begin(), data["models"].end(), has_drop_with_pairs);
      })) {
    warnings.emplace_back(
        "Recent pairs help T2 to T7 and not T1, which comes before any, so the drop is smaller than the model's own "
        "decay. To measure that, set pair_weight to 0.");
  }
  if (builds.size() > 1) warnings.push_back(concat("The runs come from ", builds.size(), " different builds."));
  return warnings;
}

}  // namespace cdib::detail::comparing
