#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/compare/report/text.hpp"

/// Tables as LaTeX floats that fit the page of a plain `article`.
namespace cdib::detail::comparing {

/// The accented Latin letters that pdfLaTeX can set in its default font encoding.
inline bool is_in_default_font(std::string_view character) {
  constexpr std::string_view missing = "ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų";
  return character >= "À" && character <= "ž" && missing.find(character) == std::string_view::npos;
}

/// Any other non-ASCII character would stop pdfLaTeX, which gets its code point. XeLaTeX and LuaLaTeX get the
/// character.
inline std::string latex_unicode(std::string_view character) {
  if (is_in_default_font(character)) return std::string(character);
  std::uint32_t code = static_cast<unsigned char>(character[0]) & (0x7FU >> character.size());
  for (const char byte : character.substr(1)) code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  std::array<char, 8> digits{};
  const std::string hex(digits.data(), std::to_chars(digits.begin(), digits.end(), code, 16).ptr);
  return concat("\\ifdefined\\Umathchar ", character, "\\else(U+",
                std::string(hex.size() < 4 ? 4 - hex.size() : 0, '0'), hex, ")\\fi{}");
}

/// The braces keep `[` and `*` from being read as options of the `\\` that ends the row before.
inline std::string latex_ascii(std::string_view text) {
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

/// A very long word, such as a path, is cut into pieces, around each of which a line may end.
inline std::string latex_text(std::string_view text) {
  constexpr std::size_t longest_piece = 24, code_point_length = 8;
  constexpr std::string_view ragged_break = R"(\nobreak\hfil\penalty0\hfilneg{})";
  std::string latex;
  std::size_t length = 0, start = 0;  // of the current piece: in characters, and in `latex`
  for (const std::string_view character : characters_of(text)) {
    if (character == "-" && latex.ends_with('-')) latex += "{}";  // or the two would become a dash
    // A straight apostrophe comes from another font, which may be a bitmap. After a letter the usual one will do.
    const bool after_letter = character == "'" && !latex.empty() && latex.back() >= 'a' && latex.back() <= 'z';
    latex += after_letter ? "'" : character.size() == 1 ? latex_ascii(character) : latex_unicode(character);
    length += character.size() == 1 || is_in_default_font(character) ? 1 : code_point_length;
    if (character != " " && length < longest_piece) continue;
    if (character != " ") {
      if (start > 0 && latex[start - 1] == ' ') latex.insert(start, ragged_break);
      latex += ragged_break;
    }
    length = 0;
    start = latex.size();
  }
  return latex;
}

inline std::string latex_cell(const Cell& cell) {
  constexpr std::array<const char*, 3> marks{"", "\\rlap{$^{*}$}", "\\rlap{$^{\\dagger}$}"};
  const bool negative =
      cell.text.starts_with('-') && cell.text.find_first_not_of("0123456789.", 1) == std::string::npos;
  const std::string text = negative ? "$-$" + cell.text.substr(1) : latex_text(cell.text);
  return concat(cell.best ? "\\textbf{" + text + '}' : text,
                cell.spread.empty() ? "" : R"(\,{\tiny$\pm$)" + latex_text(cell.spread) + '}',
                marks[static_cast<int>(cell.significance)]);
}

/// Builds results.tex.
///
/// A table that is too wide is cut into panels, each of which repeats the first column. Panels are stacked in one
/// float, and go on in another where the page is full. The sizes are estimates, so TeX also scales down any panel that
/// is still too wide.
class LatexTables {
 public:
  /// `label` must be safe in LaTeX as it is.
  void add(const Table& table, const std::string& label) {
    const std::string caption = table.caption + (table.tested_against.empty() ? "" : " ");
    const std::size_t first_room =
        page_lines - std::min(page_lines - 6, caption_lines(caption + marks_note(table, "*", "*")));
    std::string panels;
    std::size_t room = first_room, floats = 0;
    const auto finish_float = [&] {
      if (++floats == 1) {
        add_float(latex_text(caption) + marks_note(table, "$^{*}$", "$^{\\dagger}$"), label, panels);
      } else {
        add_float("Table~\\ref{" + label + "}, continued.", concat(label, ':', floats), panels);
      }
      panels.clear();
      room = page_lines - caption_lines("");
    };
    for (const Range columns : column_panels(table)) {
      for (std::size_t row = 1; row < table.rows.size();) {
        const std::size_t left = table.rows.size() - row;
        if (!panels.empty() && left + panel_lines > room) finish_float();
        const std::size_t count = std::min(left, room - panel_lines);
        panels += (panels.empty() ? "" : "\\par\\medskip\n") + panel(table, {row, row + count}, columns);
        room -= count + panel_lines;
        row += count;
      }
    }
    finish_float();
  }

  const std::string& text() const { return latex_; }

 private:
  struct Range {
    std::size_t begin, end;
  };

  // A 10-point article's text is 345 by 550 points. Lines are those of \footnotesize, 9.5 points apart.
  static constexpr double page_width = 345, smallest_scale = 0.9;
  static constexpr std::size_t page_lines = 54;
  static constexpr std::size_t panel_lines = 3;  // its header, its rules and the space below it

  /// A caption is set in the normal size, with at least 50 characters for each 9.5 points of height.
  static std::size_t caption_lines(const std::string& caption) { return 3 + caption.size() / 50; }

  static std::string marks_note(const Table& table, const char* better, const char* worse) {
    if (table.tested_against.empty()) return "";
    return concat(better, "~marks an NDCG@10 that is significantly higher than that of ",
                  latex_text(table.tested_against), ", and ", worse,
                  "~one that is lower (paired two-sided $t$-test, Holm-corrected $p < 0.05$).");
  }

  /// In points, with the space between columns.
  static double column_width(const Table& table, std::size_t column) {
    double width = 0;
    for (const auto& row : table.rows) {
      const Cell& cell = row[column];
      const auto capitals = std::ranges::count_if(cell.text, [](char c) { return c >= '@' && c <= 'Z'; });
      width =
          std::max(width, 4.2 * static_cast<double>(character_count(cell.text)) + 2.0 * static_cast<double>(capitals) +
                              (cell.spread.empty() ? 0 : 7 + 3.1 * static_cast<double>(cell.spread.size())));
    }
    return width + 8;
  }

  /// The columns after the first, in as few panels as fit, and spread evenly over those.
  static std::vector<Range> column_panels(const Table& table) {
    const std::vector<Cell>& header = table.rows.front();
    const auto cut = [&](std::size_t most) {
      std::vector<Range> panels;
      double room = 0;
      for (std::size_t column = 1, end = 1; column < header.size(); column = end) {
        double width = column_width(table, end++);
        while (end < header.size() && header[end - 1].keep_with_next) width += column_width(table, end++);
        if (panels.empty() || width > room || end - panels.back().begin > most) {
          panels.push_back({column, column});
          room = std::max(page_width / smallest_scale - column_width(table, 0), page_width / 2);
        }
        panels.back().end = end;
        room -= width;
      }
      return panels;
    };
    const std::size_t fewest = cut(header.size()).size();
    std::size_t most = 1;
    while (cut(most).size() > fewest) ++most;
    return cut(most);
  }

  static std::string panel(const Table& table, Range rows, Range columns) {
    const auto line = [&](const std::vector<Cell>& row) {
      std::string cells = latex_cell(row.front());
      for (std::size_t column = columns.begin; column < columns.end; ++column) cells += " & " + latex_cell(row[column]);
      return cells + " \\\\\n";
    };
    std::string latex = concat("\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n",
                               "\\begin{tabular}{l", std::string(columns.end - columns.begin, 'r'), "}\n\\toprule\n",
                               line(table.rows.front()), "\\midrule\n");
    for (std::size_t row = rows.begin; row < rows.end; ++row) latex += line(table.rows[row]);
    return latex + "\\bottomrule\n\\end{tabular}}\n";
  }

  void add_float(const std::string& caption, const std::string& label, const std::string& panels) {
    // LaTeX stops when too many floats wait for a page: 18 in its older versions.
    if (floats_ > 0 && floats_ % 16 == 0) latex_ += "\n\\clearpage\n";
    ++floats_;
    latex_ += concat("\n\\begin{table*}[tp]\n\\centering\n\\caption{", caption, "}\n\\label{", label,
                     "}\n\\smallskip\\footnotesize\\setlength{\\tabcolsep}{4pt}\n", panels, "\\end{table*}\n");
  }

  std::string latex_ = "% These tables need \\usepackage{booktabs,graphicx}.\n";
  std::size_t floats_ = 0;
};

}  // namespace cdib::detail::comparing
