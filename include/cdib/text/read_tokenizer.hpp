#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "cdib/io/log/ids.hpp"
#include "cdib/text/read_config.hpp"
#include "cdib/text/word_piece.hpp"

namespace cdib::detail {

/// A token's id is its line's number, so a line too many or too few would silently shift all that follow.
inline WordPiece read_vocabulary(const std::filesystem::path& path, int size) {
  WordPiece tokenizer;
  std::ifstream in = opened(path);
  int lines = 0, filled = 0;
  for (std::string line; std::getline(in, line); ++lines) {
    std::string_view piece = line;
    if (lines == 0) take(piece, "\xEF\xBB\xBF");
    while (!piece.empty() && is_blank(piece.back())) piece.remove_suffix(1);
    if (piece.empty()) continue;
    if (!is_utf8(piece) || piece.find('\0') != std::string_view::npos)
      throw InputError(concat(path.string(), ", line ", lines + 1, ": the token is not UTF-8"));
    tokenizer.add(piece, lines);
    filled = lines + 1;
  }
  const bool is_padded = size % 8 == 0 && filled < size && size - filled < 128;  // for a faster matmul
  if (filled != size && !is_padded)
    throw InputError(concat(path.string(), " has ", filled, " tokens, but vocab_size in config.json is ", size));
  return tokenizer;
}

inline WordPiece read_tokenizer_json(const ConfigFile& file, int size) {
  const ConfigFile model = file.part("model"), normaliser = file.part("normalizer");
  model.require("type", "WordPiece");
  model.require("continuing_subword_prefix", WordPiece::continuation);
  model.require("max_input_chars_per_word", WordPiece::longest_word);
  for (const char* step : {"normalizer", "pre_tokenizer"}) {
    if (!file.has(step)) file.refuse(step, " is missing, but cdib supports only BERT's");
  }
  normaliser.require("type", "BertNormalizer");
  normaliser.require("clean_text", true);
  file.part("pre_tokenizer").require("type", "BertPreTokenizer");

  WordPiece tokenizer;
  const bool lowercases = normaliser.flag("lowercase", true);
  tokenizer.rules = {lowercases, normaliser.flag("strip_accents", lowercases),
                     normaliser.flag("handle_chinese_chars", true)};
  const ConfigFile vocabulary = model.part("vocab"), added = file.part("added_tokens");
  if (!vocabulary.json().is_object() || vocabulary.json().empty()) file.refuse("it has no WordPiece vocabulary");
  for (const auto& entry : vocabulary.json().items()) {
    if (!entry.value().is_number_unsigned() || entry.value() >= size)
      file.refuse("the id of the token ", shown(entry.key()),
                  " must be a whole number below vocab_size in config.json, ", size);
    tokenizer.add(entry.key(), entry.value().get<int>());
  }
  for (const nlohmann::json& entry : added.json()) {
    const ConfigFile token = file.part(entry);
    const std::string content = token.text("content");
    if (content.empty() || token.flag("normalized", false) || token.flag("single_word", false))
      file.refuse("it adds the token ", shown(content), ", but cdib supports only special ones");
    tokenizer.add(content, token.count("id", 0, size - 1));
    add_once(tokenizer.special, content);
  }
  return tokenizer;
}

/// From tokenizer.json, or else vocab.txt. As in transformers, tokenizer_config.json has the last word.
inline WordPiece read_tokenizer(const TextModelSpec& spec) {
  const ConfigFile config = ConfigFile::read_if_there(spec.folder / "tokenizer_config.json");
  const std::filesystem::path json = spec.folder / "tokenizer.json", plain = spec.folder / "vocab.txt";
  const bool has_json = is_listed(json);
  if (!has_json && !config.text("tokenizer_class").starts_with("BertTokenizer"))
    config.require("tokenizer_class", "BertTokenizer");
  if (!has_json && !is_listed(plain))
    throw InputError(concat(spec.folder.string(), " has neither tokenizer.json nor vocab.txt"));
  config.require("truncation_side", "right");
  WordPiece tokenizer = has_json ? read_tokenizer_json(ConfigFile::read(json), spec.config.vocabulary)
                                 : read_vocabulary(plain, spec.config.vocabulary);

  Normalisation& rules = tokenizer.rules;
  if (config.has("do_lower_case")) rules.lowercases = rules.strips_accents = config.flag("do_lower_case", true);
  rules = {rules.lowercases || spec.lowercases, config.flag("strip_accents", rules.strips_accents),
           config.flag("tokenize_chinese_chars", rules.splits_ideographs)};

  const auto special = [&](const char* key, const char* usual, bool is_needed) {
    const bool is_object = config.has(key) && config.json()[key].is_object();
    const std::string token = is_object ? config.part(key).text("content") : config.text(key, usual);
    const std::optional<int> id = token.empty() ? std::nullopt : tokenizer.find(token);
    if (!id && is_needed)
      throw InputError(concat((has_json ? json : plain).string(), " lacks the token ", shown(token)));
    if (id) add_once(tokenizer.special, token);
    return id.value_or(0);
  };
  tokenizer.cls = special("cls_token", "[CLS]", true);
  tokenizer.sep = special("sep_token", "[SEP]", true);
  tokenizer.unknown = special("unk_token", "[UNK]", true);
  special("pad_token", "[PAD]", false);
  special("mask_token", "[MASK]", false);
  return tokenizer;
}

}  // namespace cdib::detail
