#pragma once

#include <cmath>
#include <cstddef>
#include <filesystem>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "cdib/compare/record.hpp"
#include "cdib/compare/report/page.hpp"
#include "cdib/io/whole_file.hpp"

/// From backtest.json to what people read.
namespace cdib::detail::comparing {

inline std::string period_text(double seconds) {
  for (const auto& [unit, length] : {std::pair("day", 86'400), std::pair("hour", 3600), std::pair("minute", 60)}) {
    if (std::fmod(seconds, length) == 0) return seconds == length ? unit : counted(seconds / length, unit);
  }
  return concat(seconds, " seconds");
}

/// How one policy's NDCG@10 stands to another's, as "+3.1% (p < 0.001)".
inline std::string gap_text(const Json& policy, const std::string& other) {
  const Json& test = policy["against"][other];
  const double difference = test["difference"], p = test["p"], base = policy["ndcg@10"].get<double>() - difference;
  return concat(base > 0 ? with_sign(percent(difference / base, 1)) + '%' : with_sign(percent(difference)) + " points",
                " (p ", p < 0.001 ? "" : "= ", p_text(p), ')');
}

inline std::vector<std::string> recommendation_of(const Json& results) {
  const std::string best = results["recommended"], every = period_text(results["every"]);
  const Json& policies = results["policies"];
  const std::size_t periods = policies[0]["periods"].size();
  std::string advice = best == "retrain"  ? concat("Retrain every ", every, ", and serve with the live ranker.")
                       : best == "update" ? concat("Update every ", every, ", and serve with the live ranker.")
                       : best == "live"
                           ? "Serve with the live ranker. Training again gained nothing beyond noise in this time."
                           : "The network alone is enough: nothing else gained more than noise in this time.";
  if (periods < 2) advice += " There was only one period, so nothing was trained again; ask for shorter ones.";

  std::string gains = "The live ranker changes NDCG@10 by " + gap_text(policies[1], "frozen") + '.', counts;
  for (const Json& policy : policies) {
    const std::string name = policy["name"];
    if (name == best)
      counts = concat("That policy is ", gap_text(policy, "counts"), " from counts, the ranker without any network.");
    if (!policy.contains("alone") || periods < 2) continue;
    gains += concat(name == "update" ? " Updating" : " Retraining", " every ", every, " changes that by a further ",
                    gap_text(policy, "live"), ", for ",
                    fixed(policy["seconds"].get<double>() / static_cast<double>(periods - 1), 1),
                    " s of processor time each.");
  }
  return {advice + ' ' + counts, gains};
}

inline Table policies_table(const Json& results) {
  Table table{concat("In percent, over ", results["protocol"].get<std::string>(),
                     ". The time is that of training after the first model, which took ",
                     fixed(results["first_seconds"], 1), " s for its epochs on all events.")};
  table.add_row({"policy", "HR@10", "NDCG@10", "NDCG@10 of the network alone", "processor seconds"});
  Json rows = results["policies"];
  rows.push_back(results["counts"]);
  for (const Json& row : rows) {
    const Json& alone = row.contains("alone") ? row["alone"] : rows[0];
    table.add_row({row["name"], percent(row["hr@10"]), percent(row["ndcg@10"]),
                   row["name"] == "counts" ? "" : percent(alone["ndcg@10"]), fixed(row["seconds"], 1)});
  }
  return table;
}

inline Chart policies_chart(const Json& results) {
  Chart chart{"backtest", "NDCG@10 over all cases of each period.", "period", "NDCG@10, %"};
  Json rows = results["policies"];
  rows.push_back(results["counts"]);
  for (const Json& row : rows) {
    Series& series =
        chart.series.emplace_back(Series{row["name"], static_cast<int>(chart.series.size()), Mark::estimates});
    for (const Json& period : row["periods"])
      series.points.push_back(
          {static_cast<double>(series.points.size() + 1), 100 * period["ndcg@10"].get<double>(), 0});
  }
  return chart;
}

/// Returns the recommendation and the table as text. Without a folder it writes nothing.
inline std::string write_backtest(const std::filesystem::path& folder, const Json& results) {
  const std::vector<std::string> lead = recommendation_of(results);
  std::string summary = listed(lead, "\n") + "\n\n" + as_plain_text(policies_table(results));
  if (folder.empty()) return summary;

  Page page(0);
  page.table(policies_table(results));
  page.charts({policies_chart(results)});
  std::vector<std::string> warnings = results["warnings"];
  if (page.lacks_charts()) warnings.emplace_back("The chart is missing, since gnuplot could not be run.");
  write_whole(folder / "backtest.json", [&](std::ostream& out) { out << dumped(results) << '\n'; });
  write_whole(folder / "backtest.html", [&](std::ostream& out) {
    out << page.finished("A backtest of " + results["model"].get<std::string>(), lead, warnings);
  });
  return summary + listed(warnings, "\n");
}

}  // namespace cdib::detail::comparing
