#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cdib/io/crc32.hpp"
#include "cdib/io/float_matrix.hpp"
#include "cdib/io/model_tensors.hpp"
#include "cdib/io/safetensors.hpp"
#include "cdib/text/read_config.hpp"

namespace cdib::detail {

/// Turns the tensors of transformers' BertModel into those of a `TextNetwork`.
class BertWeightReader {
 public:
  /// Each value that is used goes into the checksum, as a float.
  BertWeightReader(const TextModelSpec& spec, Crc32& checksum) : spec_(spec), checksum_(checksum) {
    const std::filesystem::path path = spec.folder / "model.safetensors";
    if (!is_listed(path)) {
      throw InputError(concat(spec.folder.string(),
                              " has no model.safetensors; weights in another format, or in shards, ",
                              "must be saved as that one file"));
    }
    theirs_ = read_tensor_file(path, {.require_checksum = false});
    // A model that was saved with a head for its task.
    if (theirs_.tensors.contains("bert.embeddings.word_embeddings.weight")) prefix_ = "bert.";
  }

  TensorFile read() && {
    const TextConfig& config = spec_.config;
    const int width = config.width;
    put("words", take("embeddings.word_embeddings.weight", {config.vocabulary, width}), width);
    // A single text's tokens are all of type 0, whose vector can therefore join each position's.
    std::vector<float> positions = take("embeddings.position_embeddings.weight", {spec_.positions, width});
    const std::vector<float> types = take("embeddings.token_type_embeddings.weight", {spec_.token_types, width});
    positions.resize(static_cast<std::size_t>(config.longest) * width);
    for (std::size_t i = 0; i < positions.size(); ++i) positions[i] += types[i % width];
    put("positions", positions, width);
    norm("input_norm", "embeddings.LayerNorm");

    for (int i = 0; i < config.layers; ++i) {
      const std::string to = concat(i, '.'), from = concat("encoder.layer.", i, '.'), self = from + "attention.self.";
      linear(to + "attention.query", {self + "query"}, width, width);
      linear(to + "attention.key_value", {self + "key", self + "value"}, width, width);
      linear(to + "attention.out", {from + "attention.output.dense"}, width, width);
      norm(to + "attention.norm", from + "attention.output.LayerNorm");
      linear(to + "feed_forward.up", {from + "intermediate.dense"}, width, config.feed_forward);
      linear(to + "feed_forward.down", {from + "output.dense"}, config.feed_forward, width);
      norm(to + "feed_forward.norm", from + "output.LayerNorm");
    }
    return std::move(ours_);
  }

 private:
  std::vector<float> take(const std::string& name, const std::vector<std::int64_t>& shape) {
    StoredTensor tensor = theirs_.at(prefix_ + name);
    theirs_.tensors.erase(prefix_ + name);  // so that the model is never held twice
    const std::string place = concat(theirs_.source, ": the tensor '", prefix_, name, "'");
    if (tensor.shape != shape) {
      throw InputError(concat(place, " has the shape ", nlohmann::json(tensor.shape), ", but config.json implies ",
                              nlohmann::json(shape)));
    }
    tensor.shape = {shape.size() == 2 ? shape[0] * shape[1] : shape[0], 1};
    std::vector<float> values = float_matrix(tensor, place).values;
    if (!all_finite(values)) throw InputError(place + " is not finite");
    checksum_.add(std::as_bytes(std::span(values)));
    return values;
  }

  void put(const std::string& name, std::span<const float> values, std::int64_t cols) {
    ours_.tensors[name] = StoredTensor::of(values, {std::ssize(values) / cols, cols});
  }

  /// PyTorch's weights are outputs by inputs. Several layers become one, side by side.
  void linear(const std::string& name, const std::vector<std::string>& parts, int inputs, int outputs) {
    std::vector<float> stacked, bias;
    for (const std::string& part : parts) {
      std::ranges::copy(take(part + ".weight", {outputs, inputs}), std::back_inserter(stacked));
      std::ranges::copy(take(part + ".bias", {outputs}), std::back_inserter(bias));
    }
    const std::size_t cols = bias.size();
    std::vector<float> weight(stacked.size());
    for (std::size_t r = 0; r < static_cast<std::size_t>(inputs); ++r) {
      for (std::size_t c = 0; c < cols; ++c) weight[r * cols + c] = stacked[c * inputs + r];
    }
    put(name + ".weight", weight, std::ssize(bias));
    put(name + ".bias", bias, std::ssize(bias));
  }

  /// Checkpoints that were converted from TensorFlow say gamma and beta.
  void norm(const std::string& name, const std::string& from) {
    const int width = spec_.config.width;
    const bool is_old = theirs_.tensors.contains(prefix_ + from + ".gamma");
    put(name + ".weight", take(from + (is_old ? ".gamma" : ".weight"), {width}), width);
    put(name + ".bias", take(from + (is_old ? ".beta" : ".bias"), {width}), width);
  }

  const TextModelSpec& spec_;
  Crc32& checksum_;
  TensorFile theirs_, ours_;
  std::string prefix_;
};

}  // namespace cdib::detail
