#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "cdib/compare/report/page.hpp"
#include "cdib/compare/report/tables.hpp"

namespace cdib::detail::comparing {

/// The report's sections on one data set's accuracy and cost.
class Sections {
 public:
  Sections(Page& page, const Json& results, const Json& data) : page_(page), results_(results), data_(data) {
    for (const Json& model : models()) {
      if (is_far_behind(data, model)) {
        far_behind_.push_back(title_of(model));
      } else {
        charted_.push_back(model);
      }
    }
  }

  void write() const {
    statistics();
    if (models().empty()) return;
    accuracy();
    time_gap();
    if (data_.contains("new_items")) new_items();
    groups();
    sweeps();
    training();
  }

 private:
  const Json& models() const { return data_["models"]; }

  /// A model has the same colour in every chart.
  int style_of(const Json& model) const {
    const Json& names = results_["models"];
    return static_cast<int>(std::find(names.begin(), names.end(), model) - names.begin());
  }

  Series series_of(const Json& model, Mark mark) const { return {title_of(model), style_of(model["model"]), mark}; }

  /// Each model's points are shifted slightly along x, so that their error bars don't hide each other.
  void add_estimate(Series& series, std::size_t tick, const Json& estimate) const {
    const auto count = static_cast<double>(results_["models"].size());
    const double offset = (series.style - (count - 1) / 2) * std::min(0.06, 0.4 / count);
    series.points.push_back(
        {static_cast<double>(tick) + offset, 100 * number(estimate, "/mean"), 100 * number(estimate, "/error")});
  }

  /// `slices` is "periods" or "groups".
  Chart by_slice(const char* slices, const std::string& path, const char* metric, const std::string& caption) const {
    Chart chart{.name = concat(slices, path), .caption = caption, .y_label = concat(metric, ", %")};
    for (const Json& slice : data_[slices]) chart.x_names.push_back(text(slice, "/name"));
    for (const Json& model : charted_) {
      Series& series = chart.series.emplace_back(series_of(model, Mark::estimates));
      for (std::size_t i = 0; i < model[slices].size(); ++i) add_estimate(series, i, entry(model[slices][i], path));
    }
    return chart;
  }

  void statistics() const {
    page_.heading(2, "Results on " + text(data_, "/name"));
    const auto count = [&](const char* path) { return whole(number(data_, path)); };
    page_.statistics({{"users", count("/users")},
                      {"items", count("/items")},
                      {"events", count("/events")},
                      {"repeats", percent(number(data_, "/repeat_share"), 1) + '%'},
                      {"training targets", count("/train_targets")},
                      {"validation cases", count("/valid_cases")},
                      {"warm test cases", count("/test_cases")},
                      {"cold test cases", count("/cold_cases")}});
  }

  void accuracy() const {
    page_.heading(3, "Accuracy");
    page_.table(accuracy_table(results_, data_));
    const std::string baseline = text(results_, "/baseline");
    Chart gaps{
        .name = "differences",
        .caption = "Each model's NDCG@10 less that of " + title_of(data_, baseline) +
                   ", with its 95% interval before correction.",
        .x_label = "NDCG@10 less " + shortened(title_of(data_, baseline), 16) + "'s, points",
        .commands = "set yzeroaxis lt 1 lc rgb '#1c2026'\nset xrange [*<0:0<*]\nset offsets graph 0.05, graph 0.05"};
    Table tests{concat("Paired tests of NDCG@10, in percentage points. Holm's correction is for the report's ",
                       counted(number(results_, "/headline_comparisons"), "comparison"), '.')};
    tests.add_row({"model", "against", "difference", "95% interval", "p", "corrected p"});
    for (const Json& test : standings_of(data_)["tests"]) {
      const double gap = number(test, "/difference"), margin = number(test, "/margin");
      const std::string title = title_of(data_, text(test, "/model"));
      tests.add_row({title, title_of(data_, text(test, "/against")), with_sign(percent(gap)),
                     with_sign(percent(gap - margin)) + " to " + with_sign(percent(gap + margin)),
                     p_text(number(test, "/p")), p_text(number(test, "/corrected_p"))});
      if (text(test, "/against") != baseline || std::count(far_behind_.begin(), far_behind_.end(), title) > 0) continue;
      for (Series& earlier : gaps.series) ++earlier.points[0][1];  // moves up a row
      gaps.series.push_back({"", style_of(test["model"]), Mark::intervals, {{100 * gap, 0, 100 * margin}}});
      gaps.y_names.insert(gaps.y_names.begin(), title);
    }
    if (tests.rows.size() > 1) page_.table(tests);
    if (gaps.series.size() > 1) page_.charts({gaps});
    if (!far_behind_.empty())
      page_.paragraph(
          "The charts of accuracy leave out what has under a third of the best NDCG@10: " + listed(far_behind_) + '.');
    if (number(data_, "/cold_cases") > 0) page_.table(warm_and_cold_table(data_));
    if (has_breakdowns(data_)) page_.table(breakdown_table(data_));
  }

  void time_gap() const {
    page_.heading(3, "Accuracy as time passes");
    if (!data_.contains("periods")) return page_.paragraph("This needs a split by time: compare with --split time.");
    page_.paragraph(
        "T1 is the training period: a tenth of its users were held out of training, and their events are its cases. "
        "A model with live terms has them in every period, from the events before each case. "
        "T2 to T7 cut the test events into six periods of equal count. Bars are one standard error.");
    page_.charts({by_slice("periods", "/ndcg@10", "NDCG@10", "Warm cases: the target and some history are known."),
                  by_slice("periods", "/all/ndcg@10", "NDCG@10", "All cases, with the cold ones."),
                  popularity_shift()});
    page_.table(period_table(data_, "", "the warm cases"));
    page_.folded_table("All cases by period", period_table(data_, "/all", "all cases"));
    page_.folded_table("Cold cases by period", period_table(data_, "/cold", "the cold cases"));

    Table table{
        "The shift is the total variation distance between a period's targets and the training events, on samples of "
        "equal size; T1's shows how much of it is noise. Popular items are the fifth with the most training events."};
    table.add_row({"period", "from (UTC)", "to", "warm cases", "cold cases", "shift, %", "popular, %", "new, %"});
    for (const Json& period : data_["periods"]) {
      table.add_row({text(period, "/name")});
      for (const char* time : {"/from", "/to"}) table.add(escaped(text(period, time).substr(0, 16), {{'T', " "}}));
      for (const char* cases : {"/warm", "/cold"}) table.add(whole(number(period, cases)));
      for (const char* fraction : {"/shift", "/popular_share", "/new_share"})
        table.add(percent(number(period, fraction), 1));
    }
    page_.table(table);
  }

  Chart popularity_shift() const {
    Chart chart{.name = "popularity-shift",
                .caption = "How far item popularity has moved from that of the training events.",
                .y_label = "%",
                .series = {{"shift", 7, Mark::estimates},
                           {"popular targets", 6, Mark::estimates},
                           {"new targets", 4, Mark::estimates}},
                .commands = "set yrange [0:100]"};
    for (const Json& period : data_["periods"]) {
      auto series = chart.series.begin();
      for (const char* fraction : {"/shift", "/popular_share", "/new_share"})
        series++->points.push_back({static_cast<double>(chart.x_names.size()), 100 * number(period, fraction), 0});
      chart.x_names.push_back(text(period, "/name"));
    }
    return chart;
  }

  void new_items() const {
    page_.heading(3, "Items first seen after training");
    page_.paragraph(concat("Each model was given the vectors of ",
                           counted(number(data_, "/new_items/items"), "new item"),
                           ", without training, and ranked them among the old ones for ",
                           counted(number(data_, "/new_items/cases"), "test case"),
                           " with a history and such a target. A model without item vectors misses them all."));
    Table table{"In percent, as a mean over seeds."};
    table.add_row({"model", "HR@10", "NDCG@10"});
    const auto add = [&](const std::string& name, const Json& metrics) {
      table.add_row({name, percent(number(metrics, "/hr@10")), percent(number(metrics, "/ndcg@10"))});
    };
    for (const Json& model : models()) {
      const Json uses = model["sweeps"].value("item_vectors", Json::array());
      if (uses.empty()) add(title_of(model), model["new_items"]);
      for (const Json& use : uses) add(title_of(model) + ", item_vectors=" + text(use, "/value"), use["new_items"]);
    }
    add("a random ranking", data_["new_items"]["chance"]);
    page_.table(table);
  }

  void groups() const {
    page_.heading(3, "Niche and blockbuster users");
    page_.paragraph(concat("The warm test cases fall into five equal groups by the fraction of popular items in their ",
                           "history: on average ", percent(number(data_, "/groups/0/popular_share"), 0),
                           "% in U1, and ", percent(number(data_, "/groups/4/popular_share"), 0),
                           "% in U5. Popular items are the ",
                           "fifth with the most training events. Bars are one standard error."));
    page_.charts({by_slice("groups", "/ndcg@10", "NDCG@10", "NDCG@10 by group."),
                  by_slice("groups", "/hr@10", "HR@10", "HR@10 by group.")});
    page_.table(group_table(data_));
  }

  void sweeps() const {
    std::set<std::string> settings;
    for (const Json& model : models()) {
      for (const auto& sweep : model["sweeps"].items()) settings.insert(sweep.key());
    }
    if (settings.empty()) return;
    page_.heading(3, "Settings");
    page_.paragraph(
        "Each model's values were chosen by NDCG@10 on the validation cases alone. A curve keeps any other swept "
        "setting at its chosen value, and a model without the setting is a level line. Bars are one standard error.");
    for (const std::string& setting : settings) {
      page_.charts({sweep(setting, "valid", "Validation"), sweep(setting, "test", "Test")});
      Table table{"In percent, with the standard deviation over seeds. The chosen values are in bold."};
      table.add_row({"model", setting, "seeds", "validation NDCG@10", "test HR@10", "test NDCG@10"});
      for (const Json& model : models()) {
        for (const Json& point : model["sweeps"].value(setting, Json::array())) {
          table.add_row({title_of(model), text(point, "/value"), text(point, "/seeds")});
          table.rows.back()[1].best = point["value"] == model["chosen"][setting];
          for (const std::string path : {"/valid/ndcg@10", "/test/hr@10", "/test/ndcg@10"}) {
            const double deviation = number(point, path + "/deviation");
            table.rows.back().push_back(
                {percent(number(point, path + "/mean")), std::isnan(deviation) ? "" : percent(deviation)});
          }
        }
      }
      page_.folded_table("The figures for " + setting, table);
    }
  }

  Chart sweep(const std::string& setting, const char* cases, const std::string& title) const {
    Chart chart{.name = concat("sweep-", setting, '-', cases),
                .caption = title + " NDCG@10 by " + setting + '.',
                .x_label = setting,
                .y_label = "NDCG@10, %"};
    std::vector<std::string>& values = chart.x_names;
    for (const Json& run : results_["runs"]) {
      const std::string value = run["point"].value(setting, "");
      if (!value.empty() && std::count(values.begin(), values.end(), value) == 0) values.push_back(value);
    }
    for (const Json& model : models()) {
      Series& series = chart.series.emplace_back(series_of(model, Mark::estimates));
      for (const Json& point : model["sweeps"].value(setting, Json::array())) {
        const auto tick = std::find(values.begin(), values.end(), text(point, "/value")) - values.begin();
        add_estimate(series, tick, point[cases]["ndcg@10"]);
      }
      if (!series.points.empty() || std::count(far_behind_.begin(), far_behind_.end(), series.name) > 0) continue;
      const double level = 100 * number(model[cases], "/ndcg@10/mean");
      series.mark = Mark::line;
      series.points = {{-0.5, level, 0}, {static_cast<double>(values.size()) - 0.5, level, 0}};
    }
    return chart;
  }

  void training() const {
    page_.heading(3, "Training and its cost");
    Chart valid{"training-ndcg", "Validation NDCG@10 after each epoch, for the first seed.", "epoch", "NDCG@10, %"};
    Chart loss{"training-loss", "The loss of predicting the training targets, for the first seed.", "epoch", "loss"};
    std::size_t longest = 0;
    for (const Json& model : models()) {
      longest = std::max(longest, model["history"].size());
      const Mark mark = model["history"].size() > 1 ? Mark::line : Mark::estimates;
      valid.series.push_back(series_of(model, mark));
      loss.series.push_back(series_of(model, mark));
      for (const Json& epoch : model["history"]) {
        const double x = number(epoch, "/epoch");
        valid.series.back().points.push_back({x, 100 * number(epoch, "/valid/ndcg@10"), 0});
        loss.series.back().points.push_back({x, number(epoch, "/losses/0/value"), 0});
      }
    }
    if (longest < 8) valid.commands = loss.commands = "set xtics 1";
    page_.charts({valid, loss});
    page_.table(cost_table(data_));
  }

  Page& page_;
  const Json& results_;
  const Json& data_;
  std::vector<Json> charted_;
  std::vector<std::string> far_behind_;
};

}  // namespace cdib::detail::comparing
