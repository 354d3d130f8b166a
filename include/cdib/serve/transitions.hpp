#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cdib/serve/item_matrix.hpp"
#include "cdib/serve/scorer.hpp"

namespace cdib::detail {

/// A network's second stage on a log without times. A few dimensions can't hold every rare pair of items, and counts
/// can. With h_1 the newest item of a history, and C[a, b] how often b came soon after a, item i gains
///   w_0 sum_j 0.6^(j-1) ln(1 + C[h_j, i])  +  w_1 ln(1 + C[i, h_1])  +  w_2 ln(1 + its count).
/// Saved models depend on this formula.
class Transitions {
 public:
  static constexpr int terms = 3;
  using Weights = std::array<float, terms>;

  Transitions(ItemMatrix counts, const Catalogue& catalogue) : forward_(std::move(counts)) {
    for (float& count : forward_.weights) count = std::log1p(count);
    backward_ = forward_.transposed();
    for (const std::int64_t count : catalogue.counts) popularity_.push_back(std::log1p(static_cast<float>(count)));
  }

  /// The catalogue may have grown since they were counted.
  Transitions(const TensorFile& file, const Catalogue& catalogue)
      : Transitions(counts_in(file, catalogue), catalogue) {}

  static bool are_in(const TensorFile& file) { return file.tensors.contains(weights_name()); }

  static Weights weights_in(const TensorFile& file) {
    Weights weights{};
    std::ranges::copy(weight_in(file, weights_name(), {0, 1, terms}), weights.begin());
    return weights;
  }

  static void put(TensorFile& file, const ItemMatrix& counts, const Weights& weights) {
    counts.put(file, counts_name());
    file.tensors[weights_name()] = StoredTensor::of<float>(weights, {1, terms});
  }

  /// `scores` has one for each item.
  void add(History history, const Weights& weights, std::span<float> scores) const {
    constexpr std::size_t reach = 12;
    constexpr float recency = 0.6F;
    float weight = weights[0];
    for (std::size_t j = 0; j < std::min(reach, history.size()); ++j, weight *= recency) {
      const std::int32_t item = history[history.size() - 1 - j];
      if (item >= forward_.columns.size()) continue;
      forward_.add_row(item, weight, scores);
      if (j == 0) backward_.add_row(item, weights[1], scores);
    }
    const float* popularity = popularity_.data();
    const float factor = weights[2];
    CDIB_SIMD
    for (std::size_t i = 0; i < scores.size(); ++i) scores[i] += factor * popularity[i];
  }

 private:
  static std::string counts_name() { return concat(transitions_part, "counts"); }
  static std::string weights_name() { return concat(transitions_part, "weights"); }

  static ItemMatrix counts_in(const TensorFile& file, const Catalogue& catalogue) {
    const std::ptrdiff_t rows = std::ssize(list_in<std::int64_t>(file, counts_name() + ".offsets")) - 1;
    return ItemMatrix::in(file, static_cast<std::int32_t>(std::min<std::ptrdiff_t>(rows, catalogue.ids.size())),
                          counts_name());
  }

  ItemMatrix forward_, backward_;
  std::vector<float> popularity_;
};

}  // namespace cdib::detail
