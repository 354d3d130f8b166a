#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/vocabulary.hpp"

namespace cdib {

/// How an item's vector is made from an item table.
struct ItemText {
  std::vector<std::string> columns{};  ///< Their cells are joined by ". ".
  std::string prefix{};                ///< Such as "passage: ", which E5 expects.
  std::string encoder{};               ///< A `TextEncoder`'s fingerprint; empty for vectors from elsewhere.
};

namespace detail {

struct TokenizedItems;

/// Reads the text model again, so that only a fit that fine-tunes it holds its weights.
using ItemTokenizer = std::function<std::shared_ptr<const TokenizedItems>(const Vocabulary& items)>;

/// `source` has the encoder `given`. Of an empty fingerprint nothing is known.
inline void require_same_encoder(const std::string& given, const std::string& trained, const std::string& source) {
  if (given.empty() || trained.empty() || given == trained) return;
  throw InputError(concat(source, ": the model was trained with another text encoder, whose fingerprint is ", trained,
                          ", not ", given));
}

/// Vectors of other texts lie elsewhere, where the model's projection of them means nothing.
inline void require_same_text(const ItemText& given, const ItemText& trained, const std::string& source) {
  if (given.encoder.empty() || trained.encoder.empty()) return;
  require_same_encoder(given.encoder, trained.encoder, source);
  if (given.prefix != trained.prefix) {
    throw InputError(
        concat(source, ": the model was trained with the prefix '", trained.prefix, "', not '", given.prefix, "'"));
  }
  if (given.columns == trained.columns) return;
  std::string names;
  for (const std::string& name : trained.columns) names += (names.empty() ? "" : ",") + name;
  throw InputError(concat(source, ": the model was trained with the text of other columns: ", names));
}

}  // namespace detail
}  // namespace cdib
