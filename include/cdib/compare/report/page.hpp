#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/compare/report/chart.hpp"

namespace cdib::detail::comparing {

inline constexpr std::string_view page_style = R"(
:root { color-scheme: light; }
body { font: 16px/1.55 system-ui, sans-serif; color: #1c2026; background: #fff; max-width: 68rem; margin: 0 auto;
  padding: 1.5rem 1rem 4rem; overflow-wrap: anywhere; }
h1 { font-size: 1.9rem; line-height: 1.2; margin: .5rem 0 1rem; }
h2 { font-size: 1.45rem; margin: 3rem 0 .5rem; padding-bottom: .3rem; border-bottom: 2px solid #1c2026; }
h3 { font-size: 1.15rem; margin: 2.4rem 0 .4rem; }
p { max-width: 48rem; margin: .6rem 0; }
a { color: #00598c; }
.lead, .warning { border-left: 4px solid #0072b2; background: #f1f7fb; padding: .4rem 1rem; margin: 1rem 0; }
.warning { border-color: #d55e00; background: #fdf4ee; }
.lead p, .warning p { max-width: none; }
nav a { margin-right: 1rem; display: inline-block; }
dl { display: flex; flex-wrap: wrap; gap: .6rem 2rem; margin: 1rem 0; }
dt, figcaption, .legend { font-size: .86rem; color: #555c66; }
dd { margin: 0; font-size: 1.2rem; font-weight: 600; }
figure { margin: 1.2rem 0; min-width: 0; break-inside: avoid; }
figcaption { margin-top: .4rem; max-width: 48rem; }
.scroll { overflow-x: auto; background: linear-gradient(to left, #fff 40%, #fff0) right / 3rem 100% no-repeat local,
  linear-gradient(to left, #0004, #0000) right / .9rem 100% no-repeat scroll; }
table { border-collapse: collapse; font-size: .92rem; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .3rem .7rem; text-align: right; border-bottom: 1px solid #e6e8eb; font-weight: 400; }
tr:first-child th { font-weight: 600; border-bottom: 1px solid #1c2026; }
th:first-child { text-align: left; padding-left: 0; position: sticky; left: 0; background: #fff; }
td small { color: #6b727c; font-weight: 400; }
.best { font-weight: 700; }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(20rem, 100%), 1fr)); gap: 0 1.5rem; }
.charts.pair { grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)); }
.charts svg { width: 100%; max-width: 30rem; height: auto; display: block; }
.legend span { display: inline-block; margin-right: .9rem; color: #1c2026; }
.legend i { display: inline-block; width: 1.1rem; margin-right: .3rem; vertical-align: middle; }
summary { cursor: pointer; color: #00598c; margin: .6rem 0; }
@media (max-width: 36rem) {
  h1 { font-size: 1.5rem; }
  h2 { font-size: 1.25rem; }
  table { font-size: .8rem; }
  th, td { padding: .3rem .4rem; }
}
)";

/// gnuplot's file as an element of a page: without its tooltips, and with ids that no other chart has.
inline std::string inline_svg(std::string svg, std::size_t number) {
  const std::size_t start = svg.find("<svg");
  if (start == std::string::npos) return "";
  svg.erase(0, start);
  for (std::size_t at = 0; (at = svg.find("<title>", at)) != std::string::npos;)
    svg.erase(at, svg.find("</title>", at) + std::string_view("</title>").size() - at);
  std::string result;
  bool in_tag = false;
  for (const char c : svg) {
    result += c;
    in_tag = c == '<' || (in_tag && c != '>');
    if (!in_tag) continue;
    for (const std::string_view mention : {" id='", " id=\"", "href='#", "url(#"}) {
      if (result.ends_with(mention)) result += concat('c', number, '-');
    }
  }
  return result;
}

/// One self-contained HTML file, built from top to bottom. Every argument is text, never markup.
class Page {
 public:
  /// Headings down to that level are linked from the top.
  explicit Page(int listed_level) : listed_level_(listed_level) {}

  void heading(int level, const std::string& text) {
    const std::string id = concat("part-", ++headings_);
    html_ += concat("<h", level, " id=\"", id, "\">", html_text(text), "</h", level, ">\n");
    if (level <= listed_level_) contents_ += concat("<a href=\"#", id, "\">", html_text(text), "</a>");
  }

  void paragraph(const std::string& text) { html_ += "<p>" + html_text(text) + "</p>\n"; }
  void table(const Table& table) { html_ += as_html(table); }

  void folded_table(const std::string& title, const Table& table) {
    html_ += "<details><summary>" + html_text(title) + "</summary>" + as_html(table) + "</details>\n";
  }

  /// Pairs of a name and a value.
  void statistics(const std::vector<std::array<std::string, 2>>& statistics) {
    html_ += "<dl>";
    for (const auto& [name, value] : statistics)
      html_ += "<div><dt>" + html_text(name) + "</dt><dd>" + html_text(value) + "</dd></div>";
    html_ += "</dl>\n";
  }

  /// The names of the charts that follow start with this.
  void set_chart_prefix(std::string prefix) { chart_prefix_ = std::move(prefix); }

  /// Side by side, as far as they fit.
  void charts(const std::vector<Chart>& charts) {
    html_ += charts.size() % 3 == 0 ? "<div class=\"charts\">" : "<div class=\"charts pair\">";
    for (const Chart& chart : charts) {
      if (!is_drawn(chart)) continue;
      charts_.push_back(chart);
      charts_.back().name.insert(0, chart_prefix_);
      const std::string svg = inline_svg(run_gnuplot(gnuplot_script(chart, ChartFormat::page)), charts_.size());
      lacks_charts_ = lacks_charts_ || svg.empty();
      if (svg.empty()) continue;
      html_ += concat(R"(<figure><div role="img" aria-label=")", html_text(chart.caption), "\">", svg, "</div>",
                      legend(chart), "<figcaption>", html_text(chart.caption), "</figcaption></figure>\n");
    }
    html_ += "</div>\n";
  }

  const std::vector<Chart>& all_charts() const { return charts_; }
  bool lacks_charts() const { return lacks_charts_; }

  std::string finished(const std::string& title, const std::vector<std::string>& lead,
                       const std::vector<std::string>& warnings) const {
    return concat("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n",
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>", html_text(title),
                  "</title>\n<style>", page_style, "</style>\n</head>\n<body>\n<h1>", html_text(title), "</h1>\n",
                  box("lead", lead), box("warning", warnings), "<nav>", contents_, "</nav>\n", html_,
                  "</body>\n</html>\n");
  }

 private:
  static std::string box(const char* kind, const std::vector<std::string>& paragraphs) {
    std::string html;
    for (const std::string& text : paragraphs) html += "<p>" + html_text(text) + "</p>\n";
    return html.empty() ? html : concat("<div class=\"", kind, "\">\n", html, "</div>\n");
  }

  /// In HTML, so that it wraps on a narrow screen.
  static std::string legend(const Chart& chart) {
    constexpr std::array<const char*, 3> lines{"solid", "dashed", "dotted"};
    std::string html = "<div class=\"legend\">";
    for (const Series& series : chart.series) {
      if (!is_in_legend(series)) continue;
      html += concat("<span><i style=\"border-top: 3px ", lines[dashes_of(series.style)], " #", colour_of(series.style),
                     "\"></i>", html_text(series.name), "</span>");
    }
    return html + "</div>";
  }

  int listed_level_;
  std::string html_, contents_, chart_prefix_;
  std::vector<Chart> charts_;
  int headings_ = 0;
  bool lacks_charts_ = false;
};

}  // namespace cdib::detail::comparing
