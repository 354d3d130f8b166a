#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/data/vocabulary.hpp"
#include "cdib/text/unicode.hpp"

namespace cdib::detail {

/// BERT's tokenizer.
struct WordPiece {
  static constexpr std::string_view continuation = "##";
  static constexpr int longest_word = 100;  // in characters; a longer one is unknown

  Vocabulary pieces{};
  std::vector<int> ids{};  // of each piece; a published vocabulary may list one twice, which shifts the rest
  Normalisation rules{};
  std::vector<std::string> special{};  // such as "[SEP]", which a text may hold as they are
  int cls = 0, sep = 0, unknown = 0;

  void add(std::string_view piece, int id) {
    const int number = pieces.add(piece);
    ids.resize(pieces.size());
    ids[number] = id;
  }

  std::optional<int> find(std::string_view piece) const {
    const auto number = pieces.find(piece);
    return number ? std::optional(ids[*number]) : std::nullopt;
  }

  /// [CLS], the text's pieces and [SEP]. The text is cut so that there are at most `longest`.
  std::vector<int> tokens_of(std::string_view text, int longest) const {
    std::vector<int> tokens{cls};
    while (!text.empty() && std::ssize(tokens) < longest) {
      const std::string_view mark = first_special_in(text);
      const std::size_t length = mark.data() - text.data();
      for (const std::string& word : words_of(text.substr(0, length), rules)) {
        if (std::ssize(tokens) < longest) add_pieces(word, tokens);
      }
      if (!mark.empty()) tokens.push_back(find(mark).value());
      text.remove_prefix(length + mark.size());
    }
    tokens.resize(std::min<std::size_t>(tokens.size(), longest - 1));
    tokens.push_back(sep);
    return tokens;
  }

 private:
  /// The longest of those that start first, or else the text's empty end.
  std::string_view first_special_in(std::string_view text) const {
    std::string_view first = text.substr(text.size());
    for (const std::string& token : special) {
      const std::string_view found = text.substr(std::min(text.find(token), text.size()), token.size());
      if (found.data() < first.data() || (found.data() == first.data() && found.size() > first.size())) first = found;
    }
    return first;
  }

  /// Takes the longest known piece, again and again. A word that can't be covered so is one unknown token.
  void add_pieces(std::string_view word, std::vector<int>& tokens) const {
    const auto starts_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; };
    if (std::ranges::count_if(word, starts_character) > longest_word) return tokens.push_back(unknown);
    const std::size_t before = tokens.size();
    for (std::string_view lead; !word.empty(); lead = continuation) {
      std::string piece = std::string(lead).append(word);
      std::optional<int> id;
      while (piece.size() > lead.size() && !(id = find(piece))) piece.pop_back();
      if (!id) {
        tokens.resize(before);
        return tokens.push_back(unknown);
      }
      tokens.push_back(*id);
      word.remove_prefix(piece.size() - lead.size());
    }
  }
};

}  // namespace cdib::detail
