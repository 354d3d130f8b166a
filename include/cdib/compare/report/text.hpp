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

/// Numbers and tables as text. Names come from users' files, so each format has a function that escapes them.
namespace cdib::detail::comparing {

inline std::string fixed(double value, int decimals) {
  if (!std::isfinite(value)) return "n/a";
  std::array<char, 400> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, decimals).ptr};
}

inline std::string percent(double fraction, int decimals = 2) { return fixed(100 * fraction, decimals); }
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

/// The UTF-8 sequences of the text, one for each code point.
inline std::vector<std::string_view> characters_of(std::string_view text) {
  std::vector<std::string_view> characters;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    for (++end; end < text.size() && (text[end] & 0xC0) == 0x80;) ++end;
    characters.push_back(text.substr(start, end - start));
  }
  return characters;
}

inline std::size_t character_count(std::string_view text) { return characters_of(text).size(); }

/// With an ellipsis in place of the middle, if the text has more characters than `longest`.
inline std::string shortened(std::string_view text, std::size_t longest) {
  const std::vector<std::string_view> characters = characters_of(text);
  if (characters.size() <= longest) return std::string(text);
  const auto offset_of = [&](std::size_t i) { return static_cast<std::size_t>(characters[i].data() - text.data()); };
  return concat(text.substr(0, offset_of(longest / 2)), "…",
                text.substr(offset_of(characters.size() - (longest - 1) / 2)));
}

inline std::string replaced(std::string text, std::string_view part, std::string_view by) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += by.size())
    text.replace(at, part.size(), by);
  return text;
}

/// Replaces characters by the rules, and puts a backslash before those in `after_backslash`. Control characters, line
/// ends among them, become spaces.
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

/// How a paired test sets a cell's model against the baseline.
enum class Significance { none, better, worse };

struct Cell {
  std::string text{};
  std::string spread{};  // follows a plus-minus sign
  bool best = false;
  Significance significance = Significance::none;
  bool keep_with_next = false;  // in the header: a wide table is not cut after this column
};

/// The first row is the header, and the first column names the rows.
struct Table {
  std::string caption{};
  std::vector<std::vector<Cell>> rows{};
  std::string tested_against{};  // the baseline's display name, if the cells have a significance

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
  for (std::size_t column = 0; column < table.rows.front().size(); ++column) {
    std::vector<std::string> texts;
    std::size_t width = 0;
    for (const auto& row : table.rows) {
      texts.push_back(escaped(row[column].text, {}) + (row[column].spread.empty() ? "" : "±") + row[column].spread);
      width = std::max(width, character_count(texts.back()));
    }
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const std::string gap(width - character_count(texts[i]), ' ');
      lines[i] += column == 0 ? texts[i] + gap : "  " + gap + texts[i];
    }
  }
  std::string all;
  for (const std::string& line : lines) all += line + '\n';
  return all + escaped(table.caption, {}) + '\n';
}

}  // namespace cdib::detail::comparing
