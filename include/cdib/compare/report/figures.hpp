#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <system_error>
#include <vector>

#include "cdib/compare/report/chart.hpp"
#include "cdib/compare/report/names.hpp"
#include "cdib/io/whole_file.hpp"

/// The report's charts as standalone files.
namespace cdib::detail::comparing {

struct Figure {
  std::string caption{};
  std::string contents{};
};

struct Figures {
  std::map<std::string, Figure> files{};  // by file name
  bool lacks_svg = false, lacks_pdf = false;
};

inline std::vector<std::string> draw_each(const std::vector<Chart>& charts, ChartFormat format) {
  std::vector<std::string> scripts;
  scripts.reserve(charts.size());
  for (const Chart& chart : charts) scripts.push_back(gnuplot_script(chart, format));
  return run_gnuplot_on_each(scripts);
}

inline Figures draw_figures(const std::vector<Chart>& charts) {
  const std::vector<std::string> svgs = draw_each(charts, ChartFormat::svg), pdfs = draw_each(charts, ChartFormat::pdf);
  Figures figures;
  UniqueSlugs names(120);
  for (std::size_t i = 0; i < charts.size(); ++i) {
    const std::string name = names.take(charts[i].name);
    if (!svgs[i].empty()) figures.files[name + ".svg"] = {charts[i].caption, svgs[i]};
    if (!pdfs[i].empty()) figures.files[name + ".pdf"] = {charts[i].caption, pdfs[i]};
    figures.lacks_svg = figures.lacks_svg || svgs[i].empty();
    figures.lacks_pdf = figures.lacks_pdf || pdfs[i].empty();
  }
  return figures;
}

/// Maps each figure's file name to its caption. It also tells the next report which of the folder's files are ours.
inline constexpr const char* captions_file = "cdib-captions.json";

inline bool is_figure_name(const std::string& name) {
  return (name.ends_with(".svg") || name.ends_with(".pdf")) &&
         name.find_first_not_of(slug_characters) == name.size() - 4;
}

inline void remove_file(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::remove(path, error);
  if (error) throw Error(concat("cannot remove ", path.string(), ": ", error.message()));
}

/// Replaces the figures of an earlier report, and leaves all other files in the folder alone.
///
/// Stale figures go before the list of captions changes, and new ones come after. So the list names all of our files
/// even if the process is killed.
inline void write_figures(const std::filesystem::path& folder, const Figures& figures) {
  const auto earlier = nlohmann::json::parse(std::ifstream(folder / captions_file), nullptr, false);
  if (earlier.is_object()) {
    for (const auto& file : earlier.items()) {
      if (is_figure_name(file.key()) && !figures.files.contains(file.key())) remove_file(folder / file.key());
    }
    if (figures.files.empty()) remove_file(folder / captions_file);
  }
  if (figures.files.empty()) return;

  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError(cannot_write(folder, error.value()));
  nlohmann::json captions;
  for (const auto& [name, figure] : figures.files) captions[name] = figure.caption;
  write_whole(folder / captions_file, [&](std::ostream& out) { out << captions.dump(2) << '\n'; });
  for (const auto& file : figures.files)
    write_whole(folder / file.first, [&](std::ostream& out) { out << file.second.contents; });
}

}  // namespace cdib::detail::comparing
