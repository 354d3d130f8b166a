#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cdib/compare/report/page.hpp"
#include "cdib/compare/report/tables.hpp"

/// The report's figures of what a model learned, each from its first seed.
namespace cdib::detail::comparing {

inline Series series_from(const std::string& name, int style, Mark mark, const Json& pairs) {
  Series series{name, style, mark};
  for (const Json& pair : pairs) series.points.push_back({number(pair[0]), number(pair[1]), 0});
  return series;
}

inline Series series_along(const std::string& name, int style, Mark mark, const Json& values) {
  Series series{name, style, mark};
  for (const Json& value : values)
    series.points.push_back({static_cast<double>(series.points.size() + 1), number(value), 0});
  return series;
}

/// A scatter plot on two principal components, whose units mean nothing and so have no ticks.
inline Chart plane_chart(const std::string& name, const std::string& caption, const std::vector<Series>& series) {
  return {.name = name,
          .caption = caption,
          .series = series,
          .commands =
              "unset tics\nunset grid\nset border 15 lc rgb '#d0d4d9'\nset autoscale fix\nset lmargin 0.2\n"
              "set offsets graph 0.04, graph 0.04, graph 0.04, graph 0.04"};
}

/// Only where the items have titles.
inline void add_mask_examples(Page& page, const Json& users) {
  constexpr std::size_t most = 8;
  Table table{"The last items of those users."};
  table.add_row({"item", "user", "position", "popularity", "1 − M"});
  bool has_titles = false;
  for (const Json& user : users) {
    const std::size_t length = user["items"].size();
    for (std::size_t at = length - std::min(length, most); at < length; ++at) {
      const std::string place = concat('/', at), title = text(user, "/titles" + place);
      has_titles = has_titles || !title.empty();
      table.add_row({title.empty() ? text(user, "/items" + place) : shortened(title, 80), text(user, "/user"),
                     std::to_string(at + 1), fixed(number(user, "/popularity" + place), 2),
                     fixed(number(user, "/kept" + place), 2)});
    }
  }
  if (has_titles) page.table(table);
}

inline void add_mask_figures(Page& page, const Json& data, const Json& model) {
  const Json& mask = model["mask"];
  if (mask.is_null()) return;
  page.paragraph(concat("The mask M of ", title_of(model), " says how much of each position is regenerated, so ",
                        "1 − M is how much is kept. An item's popularity is the fraction of items with fewer training ",
                        "events. All is measured without dropout, on the last training events of some users."));
  std::vector<Chart> charts;
  for (const Json& user : entry(mask, "/users")) {
    charts.push_back({.name = concat("mask-user-", charts.size() + 1),
                      .caption = concat("A ", text(user, "/group"), " user, ", text(user, "/user"), '.'),
                      .x_label = "position",
                      .series = {series_along("popularity", 5, Mark::bars, user["popularity"]),
                                 series_along("1 − M", 1, Mark::line, user["kept"])},
                      .commands = "set yrange [0:1.02]\nset autoscale xfix"});
  }
  Series histogram = series_along("", 0, Mark::bars, mask["tenths"]);
  for (auto& point : histogram.points) point = {point[0] / 10 - 0.05, 100 * point[1], 0};
  charts.push_back({.name = "mask-histogram",
                    .caption = concat("How M is spread over ", whole(number(mask, "/positions")), " positions."),
                    .x_label = "M",
                    .y_label = "positions, %",
                    .series = {histogram},
                    .commands = "set xrange [0:1]\nset yrange [0:*]"});
  page.charts(charts);
  add_mask_examples(page, entry(mask, "/users"));

  Table table{
      "Near 1 means at least 0.9. The correlation is that of 1 − M with the item's popularity, over all positions."};
  table.add_row({"model", "mean of M", "positions with M near 1, %", "correlation"});
  const auto add = [&](const std::string& name, const Json& values) {
    if (!values.is_null())
      table.add_row({name, fixed(number(values, "/mean"), 3), percent(number(values, "/near_one"), 1),
                     fixed(number(values, "/correlation"), 2)});
  };
  for (const Json& one : data["models"]) {
    if (one["sweeps"].empty()) add(label_of(one), one["mask"]);
    for (const auto& sweep : one["sweeps"].items()) {
      for (const Json& point : sweep.value())
        add(concat(title_of(one), " (", sweep.key(), '=', text(point, "/value"), ')'), point["mask"]);
    }
  }
  page.table(table);
}

inline void add_view_figures(Page& page, const Json& model) {
  std::vector<Chart> charts;
  const auto add = [&](const std::string& name, const std::string& caption, const Json& views) {
    if (views.is_null()) return;
    charts.push_back(plane_chart(name, caption,
                                 {series_from("original", 0, Mark::dots, views["original"]),
                                  series_from("generated", 1, Mark::dots, views["generated"])}));
  };
  for (const auto& sweep : model["sweeps"].items()) {
    for (const Json& point : sweep.value()) {
      const std::string setting = sweep.key() + '=' + text(point, "/value");
      add("views-" + setting, setting, point["views"]);
    }
  }
  if (charts.empty()) add("views", label_of(model) + '.', model["views"]);
  if (charts.empty()) return;
  page.paragraph(concat("The embeddings of some positions, and what the generator of ", title_of(model),
                        " made of them, on their first two principal components."));
  page.charts(charts);
}

inline void add_state_figures(Page& page, const std::vector<const Json*>& models) {
  page.paragraph(
      "The state h after the histories of niche users (U1) and of blockbuster users (U5), on each model's first two "
      "principal components, and the density of its direction there, for which a uniform distribution gives 1.");
  for (const std::string period : {"training", "test"}) {
    std::vector<Chart> planes, circles;
    for (const Json* model : models) {
      const Json& groups = entry(*model, "/states/" + period);
      const auto both = [&](Mark mark, const std::string& view) {
        return std::vector{series_from("niche", 2, mark, entry(groups, "/niche" + view)),
                           series_from("blockbuster", 6, mark, entry(groups, "/blockbuster" + view))};
      };
      const std::string name = concat("states-", text(*model, "/model"), '-', period);
      const std::string caption = concat(title_of(*model), " in the ", period, " period, ");
      planes.push_back(plane_chart(name + "-plane", caption + "in the plane.", both(Mark::dots, "/plane")));
      circles.push_back({.name = name + "-circle",
                         .caption = caption + "on the circle.",
                         .x_label = "angle, degrees",
                         .y_label = "density",
                         .series = both(Mark::line, "/circle"),
                         .commands = "set xrange [-180:180]\nset xtics 90\nset yrange [0:*]"});
    }
    planes.insert(planes.end(), circles.begin(), circles.end());
    page.charts(planes);
  }
}

/// Of the first model whose policies show a mask or a view, beside the baseline. results.json has every model's.
inline void add_learned_sections(Page& page, const Json& results, const Json& data) {
  const Json* featured = nullptr;
  const Json* baseline = nullptr;
  for (const Json& model : data["models"]) {
    if (featured == nullptr && !(model["mask"].is_null() && model["views"].is_null())) featured = &model;
    if (model["model"] == results["baseline"] && &model != featured) baseline = &model;
  }
  if (featured == nullptr) return;
  page.heading(3, "What " + title_of(*featured) + " learned");
  add_mask_figures(page, data, *featured);
  add_view_figures(page, *featured);
  add_state_figures(page, baseline != nullptr ? std::vector{baseline, featured} : std::vector{featured});
}

inline std::string figure_text(const Json& figure) {
  const std::string format = text(figure, "/format");
  if (format == "count") return text(figure, "/value");
  return format == "percent" ? percent(number(figure, "/value"), 1) : fixed(number(figure, "/value"), 3);
}

/// A section for each kind of diagnosis that the models' policies made, with a row for each model that has it.
inline void add_diagnosis_sections(Page& page, const Json& data) {
  std::map<std::string, std::pair<const Json*, Table>> sections;
  for (const Json& model : data["models"]) {
    for (const Json& diagnosis : entry(model, "/diagnoses")) {
      std::vector<std::string> header{"model"}, row{label_of(model)};
      for (const Json& figure : diagnosis["figures"]) {
        header.push_back(text(figure, "/label") + (text(figure, "/format") == "percent" ? ", %" : ""));
        row.push_back(figure_text(figure));
      }
      const auto [section, is_new] = sections.try_emplace(text(diagnosis, "/key") + Json(header).dump(), &diagnosis,
                                                          Table{text(diagnosis, "/caption")});
      if (is_new) section->second.second.add_row(header);
      section->second.second.add_row(row);
    }
  }
  for (const auto& [key, section] : sections) {
    page.heading(3, text(*section.first, "/title"));
    page.paragraph(text(*section.first, "/explanation"));
    page.table(section.second);
  }
}

}  // namespace cdib::detail::comparing
