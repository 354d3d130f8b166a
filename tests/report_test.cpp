// A comparison's statistics and report, from made-up records.
#include "cdib/compare/report/report.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <iostream>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "cdib/compare/results.hpp"
#include "cdib/data/synthetic_shop.hpp"
#include "support/files.hpp"

namespace cdib::test::reports {
namespace {

using namespace detail::comparing;
using detail::concat;

doctest::Approx nearly(double value) { return doctest::Approx(value).epsilon(1e-9).scale(0); }

const Study& shop_study() {
  static const Study study({"shop", split(synthetic_shop({.users = 300, .items = 53}), AtTime{})}, {});
  return study;
}

/// A finished run that gives each case the rank `rank_of(case)`.
Run run_of(const Study& study, const std::string& model, const Point& point,
           const std::function<int(const CaseFacts&)>& rank_of) {
  Record record{Json::parse(R"({"protocol": "all items ranked", "settings": {}, "parameters": {}, "history": [],
      "file": "", "build": "b", "epochs": 5, "best_epoch": 3, "threads": 1, "train_seconds": 1, "test_seconds": 1,
      "out_of_time": false})")};
  record.facts["model"] = model;
  for (const CaseFacts& one : study.facts) record.ranks.push_back(rank_of(one));
  record.recommended.resize(study.counts.size());
  return {model, point, {}, record};
}

bool contains(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

/// Whether a test can go on. If not, it says what is skipped.
bool has_program(const std::string& name) {
  if (std::system(("command -v " + name + " >/dev/null").c_str()) == 0) return true;
  std::cout << "Skipping a part of a test: it needs " << name << '\n';
  return false;
}

/// Compiles the folder's results.tex in a plain article, and returns the lines of TeX's log that report a fault.
std::string latex_faults(const TempDir& folder) {
  folder.write("paper.tex",
               "\\documentclass{article}\\usepackage{booktabs,graphicx}\n"
               "\\begin{document}\\input{results}\\end{document}\n");
  const std::string command =
      "cd '" + folder.path().string() + "' && pdflatex -interaction=batchmode -draftmode paper >/dev/null 2>&1";
  std::string faults = std::system(command.c_str()) == 0 ? "" : "pdflatex failed\n";
  std::istringstream log(contents_of(folder / "paper.log"));
  for (std::string line; std::getline(log, line);) {
    if (line.starts_with('!') || line.starts_with("Overfull") || contains(line, "Float too large"))
      faults += line + '\n';
  }
  return faults;
}

/// Results in which, against "sasrec", "cdib" is clearly better, "weak" clearly worse and "twin" the same.
Json results_with_titles(const std::vector<int>& at = {}) {
  Experiment experiment{shop_study()};
  const std::vector<std::string> models{"cdib", "sasrec", "weak", "twin"};
  for (const std::string& model : models) {
    const int best_rank = model == "cdib" ? 1 : model == "weak" ? 4 : 2;
    experiment.runs.push_back(
        run_of(shop_study(), model, {}, [&](const CaseFacts& one) { return best_rank + one.item % 5; }));
  }
  Json results = results_json({experiment}, models, "sasrec", at);
  for (Json& model : results["data"][0]["models"]) model.erase("title");
  results["data"][0]["models"][0]["title"] = "CDIB w/o LM";
  results["data"][0]["models"][1]["title"] = "SASRec";
  return results;
}

Chart line_chart(const std::string& name, const std::string& series_name = "a line") {
  return {.name = name, .caption = "A caption.", .series = {{series_name, 0, Mark::line, {{0, 0, 0}, {1, 1, 0}}}}};
}

std::set<std::string> files_in(const std::filesystem::path& folder) {
  std::set<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(folder)) names.insert(file.path().filename());
  return names;
}

TEST_CASE("the paired test agrees with SciPy's ttest_rel, and over seeds with its Welch test") {
  const std::vector<std::int32_t> users{0, 1, 2, 3, 4, 5, 6, 7};
  const Gains a{users, {0.5, 0, 1, 0.63, 0.3, 0, 0.43, 1}, {0.4825}};
  const Gains b{users, {0.39, 0, 0.5, 0.63, 0, 0.29, 0.3, 0.63}, {0.3425}};
  CHECK(paired_test(a, b).p == nearly(0.15546536695458565));
  CHECK(paired_test(a, b).difference + paired_test(a, b).margin == nearly(0.34797558275075147));
  CHECK(standard_error(a) == nearly(0.1375389555206607));
  CHECK(paired_test(a, a).p == 1);
  CHECK(correlation_of(a.of_cases, b.of_cases) == nearly(0.7821629006385427));

  const PairedTest seeds = paired_test({users, std::vector(8, 0.52), {0.52, 0.49, 0.55}},
                                       {users, std::vector(8, 0.4425), {0.45, 0.47, 0.41, 0.44}});
  CHECK(seeds.p == nearly(0.02300158271424456));
  CHECK(seeds.difference - seeds.margin == nearly(0.01769881364604762));
}

TEST_CASE("repeating each user's case adds no evidence, and one user gives none") {
  const Gains once{{0, 1, 2}, {1, 0, 0.5}, {0.5}}, twice{{0, 0, 1, 1, 2, 2}, {1, 1, 0, 0, 0.5, 0.5}, {0.5}};
  CHECK(standard_error(twice) == nearly(standard_error(once)));
  CHECK(std::isnan(paired_test({{0, 0}, {1, 0.5}, {0.75}}, {{0, 0}, {0, 0}, {0}}).p));
}

TEST_CASE("Holm's correction keeps the order and skips what was not tested") {
  const std::vector<double> p = holm_corrected({0.04, 0.01, unknown, 0.03, 0.7});
  CHECK(p[1] == nearly(0.04));
  CHECK(p[3] == nearly(0.09));
  CHECK(p[0] == nearly(0.09));
  CHECK(p[4] == nearly(0.7));
  CHECK(std::isnan(p[2]));
}

TEST_CASE("T1 lies in the training period and is never trained on, and T2 to T7 follow in equal parts") {
  const Study& study = shop_study();
  const auto& rule = std::get<AtTime>(study.split.rule);
  const Cases& inside = study.cases_of(CaseSet::inside);
  REQUIRE(inside.warm.size() > 100);
  for (const auto [user, target] : inside.warm) {
    CHECK(study.log().times[target] < rule.valid_from);
    CHECK(study.split.train_end[user] == study.log().offsets[user]);
  }
  const double each =
      static_cast<double>(study.cases_of(CaseSet::test).warm.size() + study.cases_of(CaseSet::test).cold.size()) / 6;
  std::int64_t latest = rule.test_from.value() - 1;
  for (int period = 1; period < period_count; ++period) {
    const auto cases = cases_in(study, [&](const CaseFacts& one) { return one.period == period; });
    CHECK(std::abs(static_cast<double>(cases.size()) - each) <= 2);
    const auto [first, last] = std::ranges::minmax(cases, {}, &CaseFacts::time);
    CHECK(first.time > latest);
    latest = last.time;
  }
  const Json data = data_json(study);
  CHECK(number(data, "/periods/6/shift") > number(data, "/periods/0/shift") + 0.1);  // the shop has seasons
  CHECK(number(data, "/groups/4/popular_share") > number(data, "/groups/0/popular_share") + 0.2);
}

TEST_CASE("a grid is chosen on validation cases, and the figures are those of the chosen runs") {
  const Study& study = shop_study();
  const auto fading = [](const CaseFacts& one) { return one.period == 6 ? 3 : 1; };
  const auto second = [](const CaseFacts& one) { return one.source == CaseSet::valid ? 2 : 1; };
  Experiment experiment{
      study,
      {run_of(study, "a", {{"beta", "1"}}, second), run_of(study, "a", {{"beta", "2"}}, fading),
       run_of(study, "b", {}, [](const CaseFacts& one) { return one.group == 0 ? 1 : Ranks::unranked; })}};
  const auto tail = std::find(study.popular.begin(), study.popular.end(), false) - study.popular.begin();
  const auto head = std::find(study.popular.begin(), study.popular.end(), true) - study.popular.begin();
  experiment.runs[1].record->recommended[tail] = 1;
  experiment.runs[1].record->recommended[head] = 3;

  const Json results = results_json({experiment}, {"a", "b"}, "b", {2});
  const Json& a = results["data"][0]["models"][0];
  CHECK(text(a, "/chosen/beta") == "2");
  CHECK(number(a, "/sweeps/beta/0/test/ndcg@10/mean") > number(a, "/test/ndcg@10/mean"));
  CHECK(number(a, "/drop/ndcg@10/mean") == nearly(0.5));
  CHECK(number(a, "/drop/hr@10/mean") == 0);
  CHECK(number(a, "/test/hr@2/mean") == doctest::Approx(5.0 / 6).epsilon(0.01));
  CHECK(number(a, "/coverage") == nearly(2.0 / 53));
  CHECK(number(a, "/long_tail") == nearly(0.25));
  CHECK(number(results, "/data/0/models/1/groups/0/hr@10/mean") == 1);
  CHECK(number(results, "/data/0/models/1/test/hr@10/mean") == doctest::Approx(0.2).epsilon(0.01));
  const std::string verdict = verdict_of(results)[0];
  CHECK(verdict.starts_with("On shop, over all cases, a has the highest NDCG@10"));
  CHECK(verdict.find("comes from one seed, and may not hold for another") != std::string::npos);
  Json two_seeds = results;
  for (Json& model : two_seeds["data"][0]["models"]) model["seeds"] = 2;
  CHECK(verdict_of(two_seeds)[0].find("is beyond noise (p < 0.001).") != std::string::npos);
  two_seeds["data"][0]["models"][0]["learns"] = false;
  CHECK(verdict_of(two_seeds)[0].find("a loses") == std::string::npos);  // counts have no decay of their own
  CHECK(verdict.ends_with("a loses 50.0% of its NDCG@10."));

  experiment.runs[2] = run_of(study, "b", {}, fading);
  CHECK(verdict_of(results_json({experiment}, {"a", "b"}, "b", {}))[0].find("is within noise") != std::string::npos);
}

TEST_CASE("under a split by time the headline is over all cases, and the released keys stay with the warm ones") {
  // Short histories, so that many test cases are a user's first.
  const Study study({"shop", split(synthetic_shop({.users = 300, .items = 53, .mean_events = 5}), AtTime{})}, {});
  REQUIRE(study.cases_of(CaseSet::test).cold.size() > 5);
  Run finds_cold = run_of(study, "b", {}, [](const CaseFacts& one) { return one.warm ? 10 : 1; });
  finds_cold.record->facts["live"] = true;
  const Run misses_cold = run_of(study, "a", {}, [](const CaseFacts& one) { return one.warm ? 9 : Ranks::unranked; });
  const Json results = results_json({Experiment{study, {misses_cold, finds_cold}}}, {"a", "b"}, "a", {});
  const Json& data = results["data"][0];
  CHECK((data["ranking"][0] == "a" && data["tests"][0]["difference"] < 0));
  CHECK((data["all"]["ranking"][0] == "b" && data["all"]["tests"][0]["difference"] > 0));
  CHECK(verdict_of(results)[0].starts_with("On shop, over all cases, b has the highest"));
  const std::string best = percent(number(data, "/models/1/test/all/ndcg@10/mean"));
  const std::string table = as_plain_text(accuracy_table(results, data));
  CHECK((contains(table, "b, live") && !contains(table, "a, live") && contains(table, best)));
}

TEST_CASE("the report warns of a drop that recent pairs flatter") {
  const auto warnings_with = [](double pair_weight) {
    Run run = run_of(shop_study(), "a", {}, [](const CaseFacts& /*one*/) { return 1; });
    run.record->facts["settings"]["pair_weight"] = pair_weight;
    return warnings_of(results_json({Experiment{shop_study(), {run}}}, {"a"}, "a", {}));
  };
  CHECK(warnings_with(0).empty());
  CHECK(warnings_with(0.3).at(0).starts_with("Recent pairs help T2 to T7"));
}

TEST_CASE("the plane of a set of vectors is that of its two widest directions") {
  Record record;
  record.shown["points"] = {3, {9, 5, 1, 1, 5, 1, 5, 5.5, 1, 5, 4.5, 1, 5, 5, 3, 5, 5, -1}};
  const Plane plane = in_the_plane(record, {"points"}).front();
  CHECK(std::abs(plane[0][0]) == nearly(4));
  CHECK(std::abs(plane[4][1]) == nearly(2));
  CHECK(plane[2] == std::array<double, 2>{0, 0});
}

TEST_CASE("a LaTeX table has booktabs rules, a label, display names and explained significance marks") {
  const std::string latex = results_latex(results_with_titles());
  for (const char* part :
       {"\\toprule", "\\midrule", "\\bottomrule", "\\label{tab:shop:accuracy}", "\\label{tab:shop:periods}",
        "\\label{tab:shop:groups}", "\\label{tab:shop:cost}", "significantly higher than that of SASRec"}) {
    CHECK_MESSAGE(contains(latex, part), part);
  }
  const auto first_row_of = [&](const std::string& model) {
    const std::size_t start = latex.find('\n' + model + " & ");
    return latex.substr(start, latex.find("\\\\", start) - start);
  };
  CHECK(contains(first_row_of("CDIB w/o LM"), "\\rlap{$^{*}$} & 1 & "));
  CHECK(contains(first_row_of("weak"), "\\rlap{$^{\\dagger}$} & 1 & "));
  CHECK_FALSE(contains(first_row_of("SASRec") + first_row_of("twin"), "\\rlap"));
}

TEST_CASE("sentences use display names, CSV keeps the names, and so do models with the same display name") {
  Json results = results_with_titles();
  CHECK(verdict_of(results)[0].starts_with("On shop, over all cases, CDIB w/o LM has the highest"));
  CHECK(contains(results_csv(results), "\nshop,cdib,"));
  results["data"][0]["models"][3]["title"] = "SASRec";
  const Json data = without_repeated_titles(results)["data"][0];
  CHECK(title_of(data, "cdib") == "CDIB w/o LM");
  CHECK(title_of(data, "sasrec") == "sasrec");
  CHECK(title_of(data, "twin") == "twin");
}

TEST_CASE("LaTeX tables fit an article with many cut-offs, models and data sets, and keep every cell") {
  const std::vector<int> at{1, 2, 3, 5, 10, 20, 50, 100};
  Json results = results_with_titles(at);
  const Json small = results["data"][0];
  Json& large = results["data"][0];
  large["name"] = std::string(150, 'W') + " données 数据 \U0001F600";
  for (int i = 0; i < 60; ++i) {
    large["models"].push_back(small["models"][3]);
    large["models"].back()["title"] = concat(i == 0 ? std::string(90, 'M') : "Copy ", i);
  }
  for (int i = 0; i < 14; ++i) results["data"].push_back(small);

  const std::string latex = results_latex(results);
  CHECK(contains(latex, "\\label{tab:shop-14:accuracy}"));
  CHECK(contains(latex, "}, continued."));
  for (const int k : at) CHECK(contains(latex, concat(" & HR@", k, " & NDCG@", k, ' ')));
  std::size_t cells = 0, expected = 0;
  std::istringstream lines(latex);
  for (std::string line; std::getline(lines, line);)
    cells += line.starts_with("Copy ") ? std::ranges::count(line, '&') : 0;
  for (const auto& [name, table] : main_tables(results, results["data"][0]))
    expected += 59 * (table.rows[0].size() - 1);
  CHECK(cells == expected);

  if (!has_program("pdflatex")) return;
  const TempDir folder;
  folder.write("results.tex", latex);
  CHECK(latex_faults(folder) == "");
}

TEST_CASE("each chart is an SVG and a PDF file, with its legend and a name of its own") {
  if (!has_program("gnuplot")) return;
  const Figures figures = draw_figures({line_chart("../A b"), line_chart("a/b", "</title><b>&#xZ;]]>x_1")});
  CHECK(contains(figures.files.at("a-b.svg").contents, ">a line</text>"));
  const std::string& svg = figures.files.at("a-b-2.svg").contents;
  CHECK(contains(svg, "x_1</text>"));
  for (const char* markup : {"<b>", "&#xZ", "]]>x"}) CHECK_MESSAGE(!contains(svg, markup), markup);
  if (!figures.lacks_pdf) CHECK(figures.files.at("a-b.pdf").contents.starts_with("%PDF-"));
}

TEST_CASE("a long legend lies within its figure") {
  if (!has_program("gnuplot")) return;
  Chart chart = line_chart("many");
  for (int i = 0; i < 30; ++i) chart.series.push_back(line_chart("", concat("PreferGrow-pointwise ", i)).series[0]);
  const std::string svg = run_gnuplot(gnuplot_script(chart, ChartFormat::svg));
  const auto number_after = [&](const char* words, std::size_t from) {
    return std::stod(svg.substr(svg.find(words, from) + std::string_view(words).size(), 12));
  };
  for (const Series& series : chart.series) {
    const std::size_t position = svg.rfind("translate(", svg.find('>' + series.name + "</text>"));
    CHECK(number_after("(", position) > 30);
    CHECK(number_after("(", position) + label_width(series.name) < number_after(" width=\"", 0) + 1);
    CHECK(number_after(",", position) < number_after(" height=\"", 0));
  }
}

TEST_CASE("a script that fails costs no other its output") {
  if (!has_program("gnuplot")) return;
  const std::string prints = "set print '-'\nprint 1\n";
  CHECK(run_gnuplot_on_each({prints, prints}) == std::vector<std::string>{"1\n", "1\n"});
  CHECK(run_gnuplot_on_each({prints, "set terminal absent\n", prints}) == std::vector<std::string>{"1\n", "", "1\n"});
}

TEST_CASE("a report's figures replace an earlier report's, and leave other files alone") {
  const TempDir folder;
  folder.write("figures/mine.pdf", "mine");
  write_figures(folder / "figures", {{{"old.svg", {"", "1"}}, {"both.svg", {"", "1"}}, {"both.pdf", {"", "1"}}}});
  write_figures(folder / "figures", {{{"both.svg", {"A caption.", "2"}}}});
  CHECK(files_in(folder / "figures") == std::set<std::string>{"both.svg", "mine.pdf", captions_file});
  CHECK(contents_of(folder / "figures/both.svg") == "2");
  CHECK(Json::parse(contents_of(folder / "figures" / captions_file))["both.svg"] == "A caption.");
  write_figures(folder / "figures", {});
  CHECK(files_in(folder / "figures") == std::set<std::string>{"mine.pdf"});

  folder.write("outside.svg", "mine");
  for (const char* damaged : {R"({"../outside.svg": "", "": ""})", R"({"mine.pdf)"}) {
    folder.write(std::filesystem::path("figures") / captions_file, damaged);
    write_figures(folder / "figures", {});
  }
  CHECK(std::filesystem::exists(folder / "outside.svg"));
  CHECK(std::filesystem::exists(folder / "figures/mine.pdf"));
}

TEST_CASE("names stay text in every format") {
  CHECK(latex_text("é--字") == "é-{}-\\ifdefined\\Umathchar 字\\else(U+5b57)\\fi{}");
  CHECK(slug_of("../Ünï_C/..", 40) == "n-c");
  CHECK(slug_of("字", 40) == "unnamed");
  CHECK(tick_label("数据数据数据数据数据数据数据数据数据数据%").size() < 49);
  CHECK(shortened("ééééabcd", 5) == "éé…cd");
  CHECK(latex_text("[a_b%c] \\input{x}") == "{[}a\\_b\\%c] \\textbackslash{}input\\{x\\}");
  CHECK(markdown_text("a|b`<i>") == "a\\|b\\`\\<i\\>");
  CHECK(gnuplot_text("it's\n`ls`") == "'it’s `ls`'");
  CHECK(named_axis('x', {"a_b%c"}).starts_with("set xtics ('a_b%%c' 0)"));

  const TempDir folder;
  const std::string command = "'\"`touch " + (folder / "ran").string() + "`\n<script>";
  Study study = shop_study();
  study.name = "=1+1,\"<script>\xff";
  Experiment experiment{study};
  const std::vector<std::string> models{"a_b%c", command, "c"};
  for (const std::string& model : models)
    experiment.runs.push_back(
        run_of(study, model, {{command, command}}, [](const CaseFacts& one) { return 1 + one.item % 5; }));
  experiment.runs.push_back({.model = "c", .error = "<script>"});
  write_report(folder.path(), results_json({experiment}, models, "c", {}));

  CHECK_FALSE(std::filesystem::exists(folder / "ran"));
  const std::string html = contents_of(folder / "report.html");
  CHECK(html.find("<script") == std::string::npos);
  CHECK(html.find("Results on =1+1,&quot;&lt;script&gt;\uFFFD") != std::string::npos);
  CHECK((html.find(gnuplot_hint) == std::string::npos) == !run_gnuplot("set print '-'\nprint 1\n").empty());
  CHECK(contents_of(folder / "results.csv").find("\n\"'=1+1,\"\"<script>\uFFFD\",a_b%c,") != std::string::npos);
  CHECK(contents_of(folder / "results.tex").find("\na\\_b\\%c (") != std::string::npos);
  CHECK(contents_of(folder / "results.md").find("<script>") == std::string::npos);
  if (has_program("gnuplot")) CHECK(files_in(folder / "figures").contains("1-1-script-groups-ndcg-10.svg"));
  if (has_program("pdflatex")) CHECK(latex_faults(folder) == "");
}

}  // namespace
}  // namespace cdib::test::reports
