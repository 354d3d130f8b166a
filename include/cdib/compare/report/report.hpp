#pragma once

#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cdib/compare/report/figures.hpp"
#include "cdib/compare/report/latex.hpp"
#include "cdib/compare/report/learned_sections.hpp"
#include "cdib/compare/report/sections.hpp"
#include "cdib/compare/report/verdict.hpp"
#include "cdib/compare/run_folder.hpp"
#include "cdib/io/whole_file.hpp"

/// From results.json to the files that people read.
namespace cdib::detail::comparing {

inline Table settings_table(const Json& data) {
  std::set<std::string> names;
  Table table{"Of each model's first seed. A model ignores the settings of policies that it lacks."};
  table.add_row({"setting"});
  for (const Json& model : data["models"]) {
    table.add(title_of(model));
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
      "cases. HR@k is the fraction of cases whose item is among the first k, and NDCG@k also rewards a higher place "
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

inline constexpr const char* pdf_hint =
    "Figures are missing as PDF, since gnuplot could not draw them; it needs its pdfcairo terminal. The SVG files have "
    "the same charts.";

/// For each data set, what stands for it in file names and LaTeX labels.
inline std::vector<std::string> data_slugs(const Json& results) {
  UniqueSlugs unique(40);
  std::vector<std::string> slugs;
  for (const Json& data : results["data"]) slugs.push_back(unique.take(text(data, "/name")));
  return slugs;
}

inline Page report_page(const Json& results) {
  Page page(results["data"].size() == 1 ? 3 : 2);
  const std::vector<std::string> slugs = data_slugs(results);
  for (std::size_t i = 0; i < slugs.size(); ++i) {
    const Json& data = results["data"][i];
    page.set_chart_prefix(slugs[i] + '-');
    Sections(page, results, data).write();
    add_learned_sections(page, results, data);
    add_diagnosis_sections(page, data);
  }
  add_method_section(page, results);
  return page;
}

inline std::string report_title(const Json& results) {
  const Json& data = results["data"];
  return concat("A comparison of ", counted(static_cast<double>(results["models"].size()), "model"), " on ",
                data.size() == 1 ? text(data[0], "/name") : concat(data.size(), " data sets"));
}

/// The tables of results.md and results.tex for one data set, each with the last part of its LaTeX label.
inline std::vector<std::pair<std::string, Table>> main_tables(const Json& results, const Json& data) {
  if (data["models"].empty()) return {};
  std::vector<std::pair<std::string, Table>> tables{{"accuracy", accuracy_table(results, data)}};
  if (data.contains("periods")) {
    tables.emplace_back("warm-and-cold", warm_and_cold_table(data));
    tables.emplace_back("periods", period_table(data, "/all", "all cases"));
  }
  if (has_breakdowns(data)) tables.emplace_back("breakdowns", breakdown_table(data));
  tables.emplace_back("groups", group_table(data));
  tables.emplace_back("cost", cost_table(data));
  return tables;
}

inline std::string results_latex(const Json& results) {
  LatexTables latex;
  const std::vector<std::string> slugs = data_slugs(results);
  for (std::size_t i = 0; i < slugs.size(); ++i) {
    for (const auto& [name, table] : main_tables(results, results["data"][i]))
      latex.add(table, concat("tab:", slugs[i], ':', name));
  }
  return latex.text();
}

inline std::string results_markdown(const Json& results) {
  std::string markdown;
  for (const auto& paragraphs : {verdict_of(results), warnings_of(results)}) {
    for (const std::string& paragraph : paragraphs) markdown += markdown_text(paragraph) + "\n\n";
  }
  for (const Json& data : results["data"]) {
    if (!data["models"].empty()) markdown += "## " + markdown_text(text(data, "/name")) + "\n\n";
    for (const auto& [name, table] : main_tables(results, data)) markdown += as_markdown(table) + '\n';
  }
  return markdown;
}

/// For plain text, which has the names that --models takes.
inline Json without_titles(Json results) {
  for (Json& data : results["data"]) {
    for (Json& model : data["models"]) model.erase("title");
  }
  return results;
}

/// Writes all files, and returns the accuracy tables, the verdict and the warnings as text.
inline std::string write_report(const std::filesystem::path& folder, const Json& measured) {
  const auto write = [&](const std::string& name, const std::string& contents) {
    write_whole(folder / name, [&](std::ostream& out) { out << contents; });
  };
  write("results.json", measured.dump() + '\n');
  write("results.csv", results_csv(measured));
  write("runs.csv", runs_csv(measured));

  const std::vector<std::string> slugs = data_slugs(measured);
  for (std::size_t i = 0; i < slugs.size(); ++i) {
    for (const Json& model : measured["data"][i]["models"]) {
      if (model.value("chosen", Json()).empty()) continue;
      Json settings = model["settings"];
      settings.erase("threads");
      write(concat(slugs.size() > 1 ? slugs[i] + '.' : "", plain_name(model["model"]), ".config.json"),
            settings.dump(2) + '\n');
    }
  }

  const Json results = without_repeated_titles(measured), named = without_titles(measured);
  write("results.md", results_markdown(named));
  write("results.tex", results_latex(results));

  const Page page = report_page(results);
  const Figures figures = draw_figures(page.all_charts());
  std::vector<std::string> warnings = warnings_of(results);
  if (page.lacks_charts() || figures.lacks_svg) {
    warnings.emplace_back(gnuplot_hint);
  } else if (figures.lacks_pdf) {
    warnings.emplace_back(pdf_hint);
  }
  write("report.html", page.finished(report_title(results), verdict_of(results), warnings));
  write_figures(folder / "figures", figures);

  std::string summary;
  for (const Json& data : named["data"]) {
    if (!data["models"].empty()) summary += as_plain_text(accuracy_table(named, data)) + '\n';
    if (!data["models"].empty() && data.contains("all")) summary += as_plain_text(warm_and_cold_table(data)) + '\n';
    if (has_breakdowns(data)) summary += as_plain_text(breakdown_table(data)) + '\n';
  }
  for (const auto& paragraphs : {verdict_of(named), warnings}) {
    for (const std::string& paragraph : paragraphs) summary += escaped(paragraph, {}) + '\n';
  }
  return summary;
}

}  // namespace cdib::detail::comparing
