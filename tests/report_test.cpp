// A comparison's statistics and report, from records that are made by hand.
#include "cdib/compare/report/report.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "cdib/compare/results.hpp"
#include "cdib/data/synthetic_shop.hpp"
#include "support/files.hpp"

namespace cdib::test::reports {
namespace {

using namespace detail::comparing;

doctest::Approx nearly(double value) { return doctest::Approx(value).epsilon(1e-9).scale(0); }

const Study& shop_study() {
  static const Study study("shop", split(synthetic_shop({.users = 300, .items = 53}), AtTime{}), {});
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
  CHECK(verdict.starts_with("On shop, a has the highest NDCG@10"));
  CHECK(verdict.find("is beyond noise (p < 0.001).") != std::string::npos);
  CHECK(verdict.ends_with("a loses 50.0% of its NDCG@10."));

  experiment.runs[2] = run_of(study, "b", {}, fading);
  CHECK(verdict_of(results_json({experiment}, {"a", "b"}, "b", {}))[0].find("is within noise") != std::string::npos);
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

TEST_CASE("names stay text in every format") {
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
}

}  // namespace
}  // namespace cdib::test::reports
