#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "cdib/data/item_vectors.hpp"
#include "cdib/text/config_file.hpp"
#include "cdib/text/network.hpp"

namespace cdib::detail {

/// A model as its folder describes it.
struct TextModelSpec {
  std::filesystem::path folder;  // of config.json, the weights and the vocabulary
  TextConfig config{};
  int positions = 0, token_types = 0;  // the rows of their tables
  bool lowercases = false;             // whatever the tokenizer does
};

/// sentence-transformers has a flag for each mode, or in later releases one name.
inline Pooling pooling_in(const ConfigFile& file) {
  std::string modes = file.text("pooling_mode");
  for (const auto& entry : file.json().items()) {
    std::string_view mode = entry.key();
    if (take(mode, "pooling_mode_") && file.flag(entry.key().c_str(), false))
      modes += concat(modes.empty() ? "" : " and ", mode);
  }
  if (modes == "mean" || modes == "mean_tokens") return Pooling::mean;
  if (modes == "cls" || modes == "cls_token") return Pooling::cls;
  file.refuse("the pooling is ", shown(modes), ", but cdib supports only the mean or the CLS token");
}

/// Without modules.json, a vector is the mean of the last layer.
inline TextModelSpec read_modules(const std::filesystem::path& folder) {
  TextModelSpec spec{folder};
  const ConfigFile modules = ConfigFile::read_if_there(folder / "modules.json");
  for (const nlohmann::json& entry : modules.json()) {
    const ConfigFile module = modules.part(entry);
    const std::string type = module.text("type");
    if (type.ends_with(".Transformer")) {
      spec.folder = folder / module.text("path");
    } else if (type.ends_with(".Pooling")) {
      spec.config.pooling = pooling_in(ConfigFile::read(folder / module.text("path") / "config.json"));
    } else if (type.ends_with(".Normalize")) {
      spec.config.normalises = true;
    } else {
      modules.refuse("it has the module ", shown(type), ", but cdib supports only Transformer, Pooling and Normalize");
    }
  }
  return spec;
}

inline TextModelSpec read_text_config(const std::filesystem::path& folder) {
  if (std::error_code absent; !std::filesystem::is_directory(folder, absent))
    throw InputError(
        concat("the text model ", folder.string(), " is no folder; download the model, and name its folder"));
  TextModelSpec spec = read_modules(folder);
  const ConfigFile file = ConfigFile::read(spec.folder / "config.json");
  file.require("model_type", "bert");
  file.require("hidden_act", "gelu");
  file.require("position_embedding_type", "absolute");
  file.require("layer_norm_eps", 1e-12);
  file.require("is_decoder", false);
  if (file.has("auto_map")) file.refuse("auto_map names code of the model's own, but cdib supports only plain BERT");

  constexpr int most = 1 << 24;
  TextConfig& config = spec.config;
  config.vocabulary = file.count("vocab_size", 1, most);
  config.width = file.count("hidden_size", 1, ItemVectors::max_width);
  config.layers = file.count("num_hidden_layers", 1, 1000);
  config.heads = file.count("num_attention_heads", 1, config.width);
  config.feed_forward = file.count("intermediate_size", 1, most);
  if (config.width % config.heads != 0) file.refuse("num_attention_heads does not divide hidden_size");
  config.longest = spec.positions = file.count("max_position_embeddings", 2, most);
  spec.token_types = file.count("type_vocab_size", 1, most);

  const ConfigFile sentence = ConfigFile::read_if_there(spec.folder / "sentence_bert_config.json");
  const ConfigFile tokenizer = ConfigFile::read_if_there(spec.folder / "tokenizer_config.json");
  spec.lowercases = sentence.flag("do_lower_case", false);
  if (sentence.has("max_seq_length")) {
    config.longest = std::min(sentence.count("max_seq_length", 2, most), spec.positions);
  } else if (tokenizer.has("model_max_length") && tokenizer.json()["model_max_length"] < spec.positions) {
    config.longest = tokenizer.count("model_max_length", 2, most);  // where there is no limit, it is 1e30
  }
  return spec;
}

}  // namespace cdib::detail
