#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/compare/report/gnuplot.hpp"

/// A chart, and the gnuplot script that draws it.
namespace cdib::detail::comparing {

/// `estimates` are joined points with vertical error bars, and `intervals` are points with horizontal ones.
enum class Mark { line, estimates, intervals, dots, bars };

struct Series {
  std::string name{};  // for the legend; may be empty
  int style = 0;       // an index that picks the colour, the point's shape and the line's dashes
  Mark mark = Mark::line;
  std::vector<std::array<double, 3>> points{};  // x, y, and half the length of the error bar if the mark has one
};

struct Chart {
  std::string name{};  // for its files
  std::string caption{};
  std::string x_label{}, y_label{};
  std::vector<Series> series{};
  std::vector<std::string> x_names{}, y_names{};  // the tick labels at 0, 1, ... of a categorical axis
  std::string commands{};                         // further gnuplot commands; never a user's text
};

/// A chart in the HTML page has no legend of its own, since the page adds one that wraps on a narrow screen.
enum class ChartFormat { page, svg, pdf };

/// Mostly Okabe and Ito's colours, which the colour-blind can tell apart.
inline std::string_view colour_of(int style) {
  constexpr std::array<std::string_view, 8> colours{"0072b2", "d55e00", "009e73", "cc79a7",
                                                    "e69f00", "56b4e9", "6a3d9a", "555555"};
  return colours[style % colours.size()];
}

/// 0 is solid, 1 dashed and 2 dotted. It changes each time that the colours repeat.
inline int dashes_of(int style) { return style / 8 % 3; }

inline bool is_drawn(const std::array<double, 3>& point) { return std::isfinite(point[0]) && std::isfinite(point[1]); }
inline bool is_drawn(const Series& series) {
  return std::ranges::any_of(series.points, [](const auto& point) { return is_drawn(point); });
}
inline bool is_drawn(const Chart& chart) {
  return std::ranges::any_of(chart.series, [](const Series& series) { return is_drawn(series); });
}
inline bool is_in_legend(const Series& series) { return !series.name.empty() && is_drawn(series); }

inline constexpr std::size_t longest_chart_label = 48;

/// gnuplot reads a label with a percent sign as a printf format, and cuts the result at 49 bytes, even within a
/// character.
inline std::string tick_label(const std::string& name) {
  for (std::size_t longest = longest_chart_label;; --longest) {
    std::string label = gnuplot_text(escaped(shortened(name, longest), {{'%', "%%"}}));
    if (label.find('%') == std::string::npos || label.size() < 49) return label;
  }
}

inline std::string named_axis(char axis, const std::vector<std::string>& names) {
  if (names.empty()) return "";
  std::vector<std::string> ticks;
  ticks.reserve(names.size());
  for (const std::string& name : names) ticks.push_back(concat(tick_label(name), ' ', ticks.size()));
  return concat("set ", axis, "tics (", listed(ticks), ")\nset ", axis, "range [-0.5:", names.size() - 1, ".5]\n");
}

inline std::string plot_style(const Series& series) {
  constexpr std::array<std::string_view, 5> marks{"1:2 with lines lw 2", "1:2:3 with yerrorlines lw 1.6 ps 0.6",
                                                  "1:2:3 with xerrorbars lw 2 ps 0.8", "1:2 with points ps 0.5",
                                                  "1:2 with boxes fill solid"};
  constexpr std::array<int, 5> filled_shapes{7, 5, 9, 11, 13};  // so that a print in grey still tells the series apart
  const bool has_points = series.mark != Mark::line && series.mark != Mark::bars;
  return concat(marks[static_cast<int>(series.mark)],
                has_points ? concat(" pt ", filled_shapes[series.style % filled_shapes.size()]) : "", " dt ",
                series.mark == Mark::intervals ? 1 : 1 + dashes_of(series.style), " lc rgb '#",
                series.mark == Mark::dots ? "90" : "", colour_of(series.style), '\'');
}

/// A generous estimate, in pixels.
inline double label_width(const std::string& label) {
  const std::string shown = shortened(label, longest_chart_label);
  double width = 0;
  for (const std::string_view character : characters_of(shown)) {
    const char c = character.front();
    width += character.size() > 1 || std::string_view("MWmw@%").find(c) != std::string_view::npos ? 14
             : c >= 'A' && c <= 'Z'                                                               ? 10
                                                                                                  : 8;
  }
  return width;
}

/// A chart's size in pixels, which grows to hold long tick labels and a legend below the plot.
///
/// Each entry of the legend is placed here, since gnuplot's own layout pushes a long legend off the canvas.
class Canvas {
 public:
  Canvas(const Chart& chart, ChartFormat format) : format_(format) {
    if (!chart.y_names.empty()) height_ = 80 + 26 * static_cast<double>(chart.y_names.size());
    for (const std::string& name : chart.y_names) tick_width_ = std::max(tick_width_, label_width(name));
    double entries = 0;
    for (const Series& series : chart.series) {
      if (format == ChartFormat::page || !is_in_legend(series)) continue;
      ++entries;
      entry_width_ = std::max(entry_width_, sample_width + label_width(series.name));
    }
    width_ = std::max({width_, 320 + tick_width_, entry_width_ * (entries > 8 ? 2 : 1)});
    if (entries == 0) return;
    const double rows = std::ceil(entries / std::floor(width_ / entry_width_));
    columns_ = static_cast<int>(std::ceil(entries / rows));
    legend_height_ = row_height * rows + 8;
    height_ += legend_height_;
  }

  std::string commands() const {
    std::string script = terminal() + '\n';
    if (tick_width_ > 0) script += concat("set lmargin at screen ", fixed((tick_width_ + 16) / width_, 4), '\n');
    if (columns_ == 0) return script + "unset key\n";
    const std::string bottom = fixed(legend_height_ / height_, 4);
    return concat(script, "set origin 0,", bottom, "\nset size 1,1-", bottom,
                  "\nset key Left reverse samplen 2 noenhanced\n");
  }

  /// Where the legend's entry has the end of its sample and the start of its text. Entries fill row after row.
  std::string legend_position(int entry) const {
    const int row = entry / columns_, column = entry % columns_;
    const double x = (width_ - columns_ * entry_width_) / 2 + column * entry_width_ + sample_width - 8;
    return concat("at screen ", fixed(x / width_, 4), ',',
                  fixed((legend_height_ - (row + 0.6) * row_height) / height_, 4));
  }

 private:
  static constexpr double sample_width = 52, row_height = 18, pixels_per_inch = 96;

  /// The PDF's font size and scales make it look like the SVG.
  std::string terminal() const {
    if (format_ == ChartFormat::pdf) {
      return concat("set terminal pdfcairo size ", fixed(width_ / pixels_per_inch, 3), ',',
                    fixed(height_ / pixels_per_inch, 3),
                    " noenhanced font 'sans-serif,14' linewidth 1.3 pointscale 1.1");
    }
    return concat("set terminal svg size ", fixed(width_, 0), ',', fixed(height_, 0),
                  format_ == ChartFormat::page ? " dynamic" : " background 'white'",
                  " noenhanced font 'sans-serif,13'");
  }

  ChartFormat format_;
  double width_ = 420, height_ = 280, tick_width_ = 0, entry_width_ = 0, legend_height_ = 0;
  int columns_ = 0;
};

/// For a chart that `is_drawn`.
inline std::string gnuplot_script(const Chart& chart, ChartFormat format) {
  const Canvas canvas(chart, format);
  std::string plots, data;
  int entries = 0;
  for (const Series& series : chart.series) {
    if (!is_drawn(series)) continue;
    const bool titled = format != ChartFormat::page && is_in_legend(series);
    plots += concat(plots.empty() ? "plot" : ",", " '-' using ", plot_style(series),
                    titled ? concat(" title ", gnuplot_text(shortened(series.name, longest_chart_label)), ' ',
                                    canvas.legend_position(entries++))
                           : " notitle");
    for (const auto& point : series.points) {
      const auto [x, y, bar] = point;
      if (is_drawn(point))
        data += concat(fixed(x, 5), ' ', fixed(y, 5), ' ', fixed(std::isfinite(bar) ? bar : 0, 5), '\n');
    }
    data += "e\n";
  }
  constexpr const char* style = R"(set border 3 lc rgb '#8a8f98'
set tics nomirror out scale 0.4 textcolor rgb '#444444'
set xtics offset 0,0.4
set ytics offset 0.5,0
set grid ytics lt 1 lc rgb '#e6e8eb'
set errorbars 0
set boxwidth 0.85 relative
set rmargin 2
)";
  return concat("set encoding utf8\n", canvas.commands(), style, "set xlabel ", gnuplot_text(chart.x_label),
                " offset 0,0.9\nset ylabel ", gnuplot_text(chart.y_label), " offset 1.5,0\n",
                named_axis('x', chart.x_names), named_axis('y', chart.y_names), chart.commands, '\n', plots, '\n',
                data);
}

}  // namespace cdib::detail::comparing
