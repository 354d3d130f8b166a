#pragma once

// All that the tokenizer knows of Unicode. CMake defines CDIB_WITH_UTF8PROC where it finds that library.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"

#ifdef CDIB_WITH_UTF8PROC
#include <utf8proc.h>
#endif

namespace cdib::detail {

/// What BERT does to a text before WordPiece.
struct Normalisation {
  bool lowercases = true;
  bool strips_accents = true;
  bool splits_ideographs = true;
};

#ifdef CDIB_WITH_UTF8PROC

inline void require_unicode() {}

/// With `decomposed`, in NFD.
inline std::vector<std::int32_t> code_points_of(std::string_view text, bool decomposed) {
  std::vector<std::int32_t> points(text.size());
  const auto decode = [&] {
    return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), points.data(),
                              std::ssize(points), decomposed ? UTF8PROC_DECOMPOSE : utf8proc_option_t{});
  };
  const utf8proc_ssize_t count = decode();
  if (count < 0) throw InputError("it is not UTF-8");
  const bool fitted = count <= std::ssize(points);
  points.resize(count);
  if (!fitted) decode();
  return points;
}

/// The blocks of CJK ideographs that Hugging Face's tokenizers list. Kana and Hangul are letters.
inline bool is_ideograph(std::int32_t c) {
  return (c >= 0x3400 && c <= 0x4DBF) || (c >= 0x4E00 && c <= 0x9FFF) || (c >= 0xF900 && c <= 0xFAFF) ||
         (c >= 0x20000 && c <= 0x2A6DF) || (c >= 0x2A700 && c <= 0x2B81F) || (c >= 0x2B920 && c <= 0x2CEAF) ||
         (c >= 0x2F800 && c <= 0x2FA1F);
}

enum class CharacterKind { dropped, space, word_by_itself, part_of_word };

inline CharacterKind kind_of(std::int32_t c, const Normalisation& rules) {
  if (c == '\t' || c == '\n' || c == '\r') return CharacterKind::space;
  if (c == 0xFFFD) return CharacterKind::dropped;
  const std::string_view category = utf8proc_category_string(c);
  if (category == "Cc" || category == "Cf" || category == "Co" || (category == "Mn" && rules.strips_accents))
    return CharacterKind::dropped;
  if (category[0] == 'Z') return CharacterKind::space;
  const bool is_punctuation = category[0] == 'P' || (category[0] == 'S' && c < 0x80);
  return is_punctuation || (rules.splits_ideographs && is_ideograph(c)) ? CharacterKind::word_by_itself
                                                                        : CharacterKind::part_of_word;
}

/// The normalised words of a text. A punctuation mark is a word.
inline std::vector<std::string> words_of(std::string_view text, const Normalisation& rules) {
  std::vector<std::string> words;
  bool within_word = false;
  const auto append = [&](std::int32_t c) {
    utf8proc_uint8_t bytes[4];
    words.back().append(bytes, bytes + utf8proc_encode_char(c, bytes));
  };
  for (const std::int32_t c : code_points_of(text, rules.strips_accents)) {
    const CharacterKind kind = kind_of(c, rules);
    if (kind == CharacterKind::dropped) continue;
    const bool continues = std::exchange(within_word, kind == CharacterKind::part_of_word) && within_word;
    if (kind == CharacterKind::space) continue;
    if (!continues) words.emplace_back();
    append(rules.lowercases ? utf8proc_tolower(c) : c);
    if (rules.lowercases && c == 0x130) append(0x307);  // İ keeps its dot: the one lower case of two code points
  }
  return words;
}

#else

[[noreturn]] inline void require_unicode() {
  throw Error(
      "this cdib was built without utf8proc, which a text model needs: install it (libutf8proc-dev on Debian) and run "
      "CMake again, or compile with -DCDIB_WITH_UTF8PROC and link -lutf8proc");
}

inline std::vector<std::string> words_of(std::string_view /*text*/, const Normalisation& /*rules*/) {
  require_unicode();
}

#endif

}  // namespace cdib::detail
