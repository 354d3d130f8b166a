#pragma once

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/text/read_tokenizer.hpp"
#include "cdib/text/read_weights.hpp"

namespace cdib::detail {

struct TextModel {
  TextConfig config;
  WordPiece tokenizer;
  TensorFile weights;  // by the names of a `TextNetwork`
  std::string fingerprint;
};

/// All but the weights that decides a text's vector, however the files spell it. Saved models depend on this text.
inline std::string identity_of(const TextConfig& config, const WordPiece& tokenizer) {
  std::vector<std::pair<int, std::string_view>> pieces;
  pieces.reserve(tokenizer.ids.size());
  for (int i = 0; i < tokenizer.pieces.size(); ++i) pieces.emplace_back(tokenizer.ids[i], tokenizer.pieces[i]);
  std::ranges::sort(pieces);
  std::string text;
  const Normalisation& rules = tokenizer.rules;
  for (const int value : {config.heads, config.longest, static_cast<int>(config.pooling), +config.normalises,
                          +rules.lowercases, +rules.strips_accents, +rules.splits_ideographs})
    text += std::to_string(value) + '\n';
  for (const auto& [id, piece] : pieces) text.append(std::to_string(id)).append(" ").append(piece).push_back('\n');
  return text;
}

/// From a Hugging Face folder.
inline TextModel read_text_model(const std::filesystem::path& folder) {
  const TextModelSpec spec = read_text_config(folder);
  WordPiece tokenizer = read_tokenizer(spec);
  const std::string identity = identity_of(spec.config, tokenizer);
  Crc32 checksum;
  checksum.add(std::as_bytes(std::span(identity)));
  TensorFile weights = BertWeightReader(spec, checksum).read();
  return {spec.config, std::move(tokenizer), std::move(weights), std::to_string(checksum.value())};
}

}  // namespace cdib::detail
