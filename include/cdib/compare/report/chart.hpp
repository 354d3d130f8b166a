#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/compare/report/text.hpp"

namespace cdib::detail::comparing {

enum class Mark { line, estimates, intervals, dots, bars };

struct Series {
  std::string name{};  // for the legend; may be empty
  int look = 0;        // picks the colour, and from the ninth on a dashed line
  Mark mark = Mark::line;
  std::vector<std::array<double, 3>> points{};  // x, y and, where the mark has one, half of the bar
};

struct Chart {
  std::string caption{};
  std::string x_label{}, y_label{};
  std::vector<Series> series{};
  std::vector<std::string> x_names{}, y_names{};  // for the places 0, 1, ... of an axis that has no numbers
  std::string commands{};                         // further ones for gnuplot; never a user's text
};

/// Mostly Okabe and Ito's colours, which the colour-blind can tell apart.
inline std::string_view colour_of(int look) {
  constexpr std::array<std::string_view, 8> colours{"0072b2", "d55e00", "009e73", "cc79a7",
                                                    "e69f00", "56b4e9", "6a3d9a", "555555"};
  return colours[look % colours.size()];
}
inline int dashes_of(int look) { return look / 8 % 3; }

inline std::string named_axis(char axis, const std::vector<std::string>& names) {
  if (names.empty()) return "";
  std::vector<std::string> places;
  places.reserve(names.size());
  for (const std::string& name : names)  // gnuplot takes each for a format
    places.push_back(concat(gnuplot_text(escaped(name, {{'%', "%%"}})), ' ', places.size()));
  return concat("set ", axis, "tics (", listed(places), ")\nset ", axis, "range [-0.5:", names.size() - 1, ".5]\n");
}

inline std::string plot_style(const Series& series) {
  constexpr std::array<std::string_view, 5> styles{"1:2 with lines lw 2", "1:2:3 with yerrorlines lw 1.6 pt 7 ps 0.6",
                                                   "1:2:3 with xerrorbars lw 2 pt 7 ps 0.8",
                                                   "1:2 with points pt 7 ps 0.5", "1:2 with boxes fill solid"};
  return concat(styles[static_cast<int>(series.mark)], " dt ",
                series.mark == Mark::intervals ? 1 : 1 + dashes_of(series.look), " lc rgb '#",
                series.mark == Mark::dots ? "90" : "", colour_of(series.look), '\'');
}

/// Empty if there is nothing to draw.
inline std::string gnuplot_input(const Chart& chart) {
  std::string plots, data;
  for (const Series& series : chart.series) {
    std::string rows;
    for (const auto [x, y, bar] : series.points) {
      if (std::isfinite(x) && std::isfinite(y))
        rows += concat(fixed(x, 5), ' ', fixed(y, 5), ' ', fixed(std::isfinite(bar) ? bar : 0, 5), '\n');
    }
    if (rows.empty()) continue;
    plots += concat(plots.empty() ? "plot" : ",", " '-' using ", plot_style(series));
    data += rows + "e\n";
  }
  if (plots.empty()) return "";
  const std::size_t height = chart.y_names.empty() ? 280 : 80 + 26 * chart.y_names.size();
  constexpr const char* style = R"(unset key
set border 3 lc rgb '#8a8f98'
set tics nomirror out scale 0.4 textcolor rgb '#444444'
set xtics offset 0,0.4
set ytics offset 0.5,0
set grid ytics lt 1 lc rgb '#e6e8eb'
set errorbars 0
set boxwidth 0.85 relative
set rmargin 2
)";
  return concat("set encoding utf8\nset terminal svg size 420,", height, " dynamic noenhanced font 'sans-serif,13'\n",
                style, "set xlabel ", gnuplot_text(chart.x_label), " offset 0,0.9\nset ylabel ",
                gnuplot_text(chart.y_label), " offset 1.5,0\n", named_axis('x', chart.x_names),
                named_axis('y', chart.y_names), chart.commands, '\n', plots, '\n', data);
}

/// What gnuplot prints, or nothing if it is missing or fails. No shell and no file name is involved.
inline std::string run_gnuplot(const std::string& input) {
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  const File in(std::tmpfile(), &std::fclose), out(std::tmpfile(), &std::fclose);
  if (!in || !out || std::fputs(input.c_str(), in.get()) < 0 || std::fseek(in.get(), 0, SEEK_SET) != 0) return "";

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, fileno(in.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, fileno(out.get()), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::string program = "gnuplot", option = "--default-settings";
  const std::array<char*, 3> arguments{program.data(), option.data(), nullptr};
  pid_t child = 0;
  int status = posix_spawnp(&child, program.c_str(), &streams, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (status != 0) return "";
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status != 0 || std::fseek(out.get(), 0, SEEK_END) != 0) return "";

  std::string output(std::ftell(out.get()), '\0');
  std::rewind(out.get());
  output.resize(std::fread(output.data(), 1, output.size(), out.get()));
  return output;
}

/// gnuplot's file as an element of a page: without its tooltips, and with ids that no other chart has.
inline std::string inline_svg(std::string svg, int number) {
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

}  // namespace cdib::detail::comparing
