#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "cdib/model/tensor_file.hpp"

// The reference files name and shape their weights as PyTorch does. This translates them to ours.
namespace cdib::test {

class ForeignWeights {
 public:
  /// `prefix` is "weight." or "gradient.", or empty.
  ForeignWeights(const detail::TensorFile& theirs, const std::string& prefix) : theirs_(theirs), prefix_(prefix) {
    same("items", "items");
    same("encoder.positions", "positions");
    norm("encoder.input_norm", "input_norm");
    for (const std::string layer : {"encoder.0.", "encoder.1."}) {
      for (const char* part : {"attention.query", "attention.out", "feed_forward.up", "feed_forward.down"})
        linear(layer + part, layer + part);
      for (const char* part : {"attention.norm", "feed_forward.norm"}) norm(layer + part, layer + part);
      keys_and_values(layer + "attention.");
    }
    if (theirs.tensors.contains(prefix + "users")) second_view();
  }

  const detail::TensorFile& ours() const { return ours_; }

 private:
  void second_view() {
    const std::string mask = "training.mask.", generator = "training.generator.", objective = "training.objective.";
    same("training.users", "users");
    norm(generator + "token_norm", "mask.token_norm");
    for (const std::string part : {"mean_norm", "user_norm"}) norm(mask + part, "mask." + part);
    for (const std::string tower : {"token_tower", "mean_tower", "user_tower"}) {
      linear(mask + tower + ".up", "mask." + tower + ".0");
      linear(mask + tower + ".down", "mask." + tower + ".1");
    }
    joined_linear({mask + "gate.token", mask + "gate.user", mask + "gate.mean"}, "mask.gate.0");
    linear(mask + "gate.out", "mask.gate.1");
    linear(generator + "denoiser.time", "denoiser.time");
    joined_linear({generator + "denoiser.up", generator + "denoiser.up_time"}, "denoiser.up");
    linear(generator + "denoiser.down", "denoiser.down");
    norm(objective + "user_norm", "objective.user_norm");
    for (const std::string part : {"mean", "variance"}) linear(objective + part, "objective." + part);
  }

  const detail::StoredTensor& theirs(const std::string& name) const { return theirs_.at(prefix_ + name); }

  template <class Entry>
  void put(const std::string& name, std::int64_t rows, std::int64_t cols, const Entry& entry) {
    std::vector<float> values;
    for (std::int64_t i = 0; i < rows * cols; ++i) values.push_back(entry(i / cols, i % cols));
    ours_.tensors[name] = detail::StoredTensor::of<float>(values, {rows, cols});
  }

  void same(const std::string& ours, const std::string& name) {
    detail::StoredTensor& tensor = ours_.tensors[ours] = theirs(name);
    if (tensor.shape.size() == 1) tensor.shape.insert(tensor.shape.begin(), 1);
  }

  void norm(const std::string& ours, const std::string& name) {
    same(ours + ".weight", name + ".weight");
    same(ours + ".bias", name + ".bias");
  }

  void linear(const std::string& ours, const std::string& name) { joined_linear({ours}, name); }

  /// Theirs is outputs by inputs. Ours is the other way round, in a part for each input, with the bias in the second.
  void joined_linear(const std::vector<std::string>& parts, const std::string& name) {
    const detail::StoredTensor& weight = theirs(name + ".weight");
    const std::int64_t inputs = weight.shape[1] / std::ssize(parts);
    for (std::int64_t part = 0; part < std::ssize(parts); ++part) {
      put(parts[part] + ".weight", inputs, weight.shape[0],
          [&](std::int64_t r, std::int64_t c) { return weight.as<float>()[c * weight.shape[1] + part * inputs + r]; });
    }
    same(parts[parts.size() > 1 ? 1 : 0] + ".bias", name + ".bias");
  }

  void keys_and_values(const std::string& layer) {
    const std::int64_t width = theirs(layer + "key.bias").shape[0];
    const auto half = [&](std::int64_t c, const char* kind) {
      return theirs(layer + (c < width ? "key." : "value.") + kind).as<float>();
    };
    put(layer + "key_value.weight", width, 2 * width,
        [&](std::int64_t r, std::int64_t c) { return half(c, "weight")[c % width * width + r]; });
    put(layer + "key_value.bias", 1, 2 * width,
        [&](std::int64_t /*r*/, std::int64_t c) { return half(c, "bias")[c % width]; });
  }

  const detail::TensorFile& theirs_;
  std::string prefix_;
  detail::TensorFile ours_;
};

}  // namespace cdib::test
