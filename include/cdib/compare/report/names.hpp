#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>

#include "cdib/core/error.hpp"

/// File names and LaTeX labels that are made from a user's text.
namespace cdib::detail::comparing {

inline constexpr std::string_view slug_characters = "abcdefghijklmnopqrstuvwxyz0123456789-";

/// The text's ASCII letters and digits in lower case, with a hyphen for each run of other characters between them.
inline std::string slug_of(std::string_view text, std::size_t longest) {
  std::string slug;
  for (const char original : text) {
    const char c = original >= 'A' && original <= 'Z' ? static_cast<char>(original - 'A' + 'a') : original;
    if (c != '-' && slug_characters.find(c) != std::string_view::npos) {
      slug += c;
    } else if (!slug.empty() && slug.back() != '-') {
      slug += '-';
    }
  }
  if (slug.size() > longest) slug.resize(longest);
  if (slug.ends_with('-')) slug.pop_back();
  return slug.empty() ? "unnamed" : slug;
}

/// Hands out slugs, and appends -2, -3, ... to one that it has handed out before.
class UniqueSlugs {
 public:
  explicit UniqueSlugs(std::size_t longest) : longest_(longest) {}

  std::string take(std::string_view text) {
    const std::string stem = slug_of(text, longest_);
    std::string slug = stem;
    for (int copy = 2; !taken_.insert(slug).second; ++copy) slug = concat(stem, '-', copy);
    return slug;
  }

 private:
  std::size_t longest_;
  std::set<std::string> taken_;
};

}  // namespace cdib::detail::comparing
