#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"

/// Numbers and tables as text. Names come from users' files, so each format has its one way in.
namespace cdib::detail::comparing {

inline std::string fixed(double value, int decimals) {
  if (!std::isfinite(value)) return "n/a";
  std::array<char, 400> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, decimals).ptr};
}

inline std::string percent(double share, int decimals = 2) { return fixed(100 * share, decimals); }
inline std::string with_sign(const std::string& number) {
  return number[0] == '-' || number[0] == 'n' ? number : '+' + number;
}
inline std::string p_text(double p) { return p < 0.001 ? "< 0.001" : fixed(p, 3); }

/// With commas between the thousands.
inline std::string whole(double count) {
  std::string text = fixed(count, 0);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

inline std::string counted(double count, std::string_view noun) {
  return concat(whole(count), ' ', noun, count == 1 ? "" : "s");
}

inline std::string listed(const std::vector<std::string>& parts, const char* separator = ", ") {
  std::string all;
  for (const std::string& part : parts) all += (&part == &parts.front() ? "" : separator) + part;
  return all;
}

/// Control characters, line ends among them, become spaces.
inline std::string escaped(std::string_view text, std::initializer_list<std::pair<char, std::string_view>> rules,
                           std::string_view after_backslash = "") {
  std::string result;
  for (const char c : text) {
    const auto* rule = std::find_if(rules.begin(), rules.end(), [&](const auto& one) { return one.first == c; });
    if (after_backslash.find(c) != std::string_view::npos) result += '\\';
    if (rule != rules.end()) {
      result += rule->second;
    } else {
      result += static_cast<unsigned char>(c) < 32 || c == 127 ? ' ' : c;
    }
  }
  return result;
}

inline std::string html_text(std::string_view text) {
  return escaped(text, {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&#39;"}});
}

inline std::string markdown_text(std::string_view text) { return escaped(text, {}, "\\`*_[]<>|&~$#"); }

/// The braces keep `[` and `*` from being read as an option of the row end before them.
inline std::string latex_text(std::string_view text) {
  return escaped(text,
                 {{'\\', "\\textbackslash{}"},
                  {'^', "\\textasciicircum{}"},
                  {'~', "\\textasciitilde{}"},
                  {'<', "\\textless{}"},
                  {'>', "\\textgreater{}"},
                  {'|', "\\textbar{}"},
                  {'`', "\\textasciigrave{}"},
                  {'\'', "\\textquotesingle{}"},
                  {'"', "\\texttt{\\char34}"},
                  {'[', "{[}"},
                  {'*', "{*}"}},
                 "{}$&#_%");
}

/// Between single quotes, gnuplot runs no backquotes and expands no macros. It misreads some doubled quotes, so
/// curly ones stand in.
inline std::string gnuplot_text(std::string_view text) { return '\'' + escaped(text, {{'\'', "’"}}) + '\''; }

struct Cell {
  std::string text{};
  std::string spread{};  // follows a plus-minus sign
  bool best = false;
};

/// The first row is the header, and the first column names the rows.
struct Table {
  std::string caption{};
  std::vector<std::vector<Cell>> rows{};

  void add_row(const std::vector<std::string>& texts) {
    rows.emplace_back();
    for (const std::string& text : texts) add(text);
  }
  void add(std::string text) { rows.back().push_back({std::move(text)}); }
};

inline std::string as_html(const Table& table) {
  std::string html = "<figure><div class=\"scroll\" tabindex=\"0\"><table>\n";
  for (const auto& row : table.rows) {
    html += "<tr>";
    for (const Cell& cell : row) {
      const char* tag = &row == &table.rows.front() || &cell == &row.front() ? "th" : "td";
      html += concat('<', tag, cell.best ? " class=\"best\">" : ">", html_text(cell.text),
                     cell.spread.empty() ? "" : "<small> ± " + html_text(cell.spread) + "</small>", "</", tag, '>');
    }
    html += "</tr>\n";
  }
  return html + "</table></div><figcaption>" + html_text(table.caption) + "</figcaption></figure>\n";
}

inline std::string as_markdown(const Table& table) {
  std::string markdown;
  for (const auto& row : table.rows) {
    for (const Cell& cell : row) {
      const char* stars = cell.best ? "**" : "";
      markdown +=
          concat("| ", stars, markdown_text(cell.text), stars, cell.spread.empty() ? "" : " ± ", cell.spread, ' ');
    }
    markdown += "|\n";
    if (&row != &table.rows.front()) continue;
    for (const Cell& cell : row) markdown += &cell == &row.front() ? "| --- |" : " ---: |";
    markdown += '\n';
  }
  return markdown + '\n' + markdown_text(table.caption) + '\n';
}

/// For a terminal.
inline std::string as_plain_text(const Table& table) {
  std::vector<std::string> lines(table.rows.size());
  const auto width_of = [](const std::string& text) {
    return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xC0) != 0x80; }));
  };
  for (std::size_t column = 0; column < table.rows.front().size(); ++column) {
    std::vector<std::string> texts;
    std::size_t width = 0;
    for (const auto& row : table.rows) {
      texts.push_back(escaped(row[column].text, {}) + (row[column].spread.empty() ? "" : "±") + row[column].spread);
      width = std::max(width, width_of(texts.back()));
    }
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const std::string gap(width - width_of(texts[i]), ' ');
      lines[i] += column == 0 ? texts[i] + gap : "  " + gap + texts[i];
    }
  }
  std::string all;
  for (const std::string& line : lines) all += line + '\n';
  return all + escaped(table.caption, {}) + '\n';
}

/// It needs no package.
inline std::string as_latex(const Table& table) {
  std::string latex = concat("\\begin{table*}\n\\centering\\footnotesize\n\\caption{", latex_text(table.caption),
                             "}\n\\begin{tabular}{l", std::string(table.rows.front().size() - 1, 'r'), "}\n\\hline\n");
  for (const auto& row : table.rows) {
    for (const Cell& cell : row) {
      latex += concat(&cell == &row.front() ? "" : " & ", cell.best ? "\\textbf{" : "", latex_text(cell.text),
                      cell.best ? "}" : "", cell.spread.empty() ? "" : R"(\,{\tiny$\pm$)" + cell.spread + '}');
    }
    latex += &row == &table.rows.front() ? " \\\\\n\\hline\n" : " \\\\\n";
  }
  return latex + "\\hline\n\\end{tabular}\n\\end{table*}\n";
}

}  // namespace cdib::detail::comparing
