#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "cdib/compare/report/learned_sections.hpp"
#include "cdib/compare/report/sections.hpp"
#include "cdib/compare/report/verdict.hpp"
#include "cdib/io/whole_file.hpp"

/// From results.json to the files that people read.
namespace cdib::detail::comparing {

inline Table settings_table(const Json& data) {
  std::set<std::string> names;
  Table table{"Of each model's first seed. A model ignores the settings of policies that it lacks."};
  table.add_row({"setting"});
  for (const Json& model : data["models"]) {
    table.add(text(model, "/model"));
    for (const auto& setting : model["settings"].items()) names.insert(setting.key());
  }
  for (const std::string& name : names) {
    table.add_row({name});
    for (const Json& model : data["models"]) table.add(text(model["settings"].value(name, Json())));
  }
  return table;
}

inline Table runs_table(const Json& results) {
  Table table{"Metrics are in percent. runs.csv also names each run's model file."};
  table.add_row({"run", "status", "validation NDCG@10", "test HR@10", "test NDCG@10", "epochs", "build"});
  for (const Json& run : results["runs"]) {
    table.add_row({run_name(run), text(run, "/status")});
    for (const char* path : {"/valid/ndcg@10", "/test/hr@10", "/test/ndcg@10"}) table.add(percent(number(run, path)));
    for (const char* path : {"/epochs", "/build"}) table.add(text(run, path));
  }
  return table;
}

inline void add_method_section(Page& page, const Json& results) {
  page.heading(2, "How this was measured");
  page.paragraph(
      "A case is a user's history and the item that came next. Each model ranks the whole catalogue for the same "
      "cases. HR@k is the share of cases whose item is among the first k, and NDCG@k also rewards a higher place "
      "there. Each run keeps the epoch with the best NDCG@10 on the validation cases.");
  page.paragraph(
      "A standard error adds the variance over users, whose cases are not independent, to that over seeds. The tests "
      "are two-sided t-tests with that error, paired by user. A gap is beyond noise if its p, after Holm's correction "
      "for all of this report's comparisons, is below 0.05.");
  for (const Json& data : results["data"]) {
    if (!data["models"].empty()) page.folded_table("The settings on " + text(data, "/name"), settings_table(data));
  }
  page.folded_table("Every run", runs_table(results));
}

inline constexpr const char* gnuplot_hint =
    "Charts are missing, since gnuplot could not be run. Install it (on Debian, gnuplot-nox) and compare again: the "
    "finished runs are reused.";

/// Adds the hint to the warnings if it lacks charts.
inline std::string report_html(const Json& results, std::vector<std::string>& warnings) {
  Page page(results["data"].size() == 1 ? 3 : 2);
  for (const Json& data : results["data"]) {
    Sections(page, results, data).write();
    add_learned_sections(page, results, data);
    add_preservation_section(page, data);
  }
  add_method_section(page, results);
  if (page.lacks_charts()) warnings.emplace_back(gnuplot_hint);
  const Json& data = results["data"];
  const std::string title =
      concat("A comparison of ", counted(static_cast<double>(results["models"].size()), "model"), " on ",
             data.size() == 1 ? text(data[0], "/name") : concat(data.size(), " data sets"));
  return page.finished(title, verdict_of(results), warnings);
}

/// Writes all files, and returns the accuracy tables and the verdict as text.
inline std::string write_report(const std::filesystem::path& folder, const Json& results) {
  const auto write = [&](const char* name, const std::string& contents) {
    write_whole(folder / name, [&](std::ostream& out) { out << contents; });
  };
  write("results.json", results.dump() + '\n');
  write("results.csv", results_csv(results));
  write("runs.csv", runs_csv(results));

  std::vector<std::string> warnings = warnings_of(results);
  std::string markdown, latex, summary;
  for (const auto& paragraphs : {verdict_of(results), warnings}) {
    for (const std::string& paragraph : paragraphs) markdown += markdown_text(paragraph) + "\n\n";
  }
  for (const Json& data : results["data"]) {
    if (data["models"].empty()) continue;
    std::vector<Table> tables{accuracy_table(results, data), group_table(data), cost_table(data)};
    if (data.contains("periods")) tables.insert(tables.begin() + 1, period_table(data, "", "the warm cases"));
    markdown += "## " + markdown_text(text(data, "/name")) + "\n\n";
    for (const Table& table : tables) {
      markdown += as_markdown(table) + '\n';
      latex += as_latex(table) + '\n';
    }
    summary += as_plain_text(tables.front()) + '\n';
  }
  write("results.md", markdown);
  write("results.tex", latex);
  write("report.html", report_html(results, warnings));

  for (const auto& paragraphs : {verdict_of(results), warnings}) {
    for (const std::string& paragraph : paragraphs) summary += escaped(paragraph, {}) + '\n';
  }
  return summary;
}

}  // namespace cdib::detail::comparing
