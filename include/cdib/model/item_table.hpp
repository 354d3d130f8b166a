#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "cdib/data/item_vectors.hpp"
#include "cdib/model/attribute_embedding.hpp"
#include "cdib/model/tensor_file.hpp"
#include "cdib/nn/layers/linear.hpp"
#include "cdib/nn/ops/rows.hpp"
#include "cdib/nn/ops/vectors.hpp"

namespace cdib {

/// The usual item source:  learned + unit(given - centre) projection + attributes,  without a part that the model
/// lacks, and of unit length under a `temperature`. Training works that out in each step; serving reads the finished
/// table, `items`.
class ItemTable {
 public:
  using Declared = Declaration<ItemTable>;
  static constexpr const char* finished_name = "items";
  static constexpr const char* learned_name = "training.items.learned";
  static constexpr const char* given_name = "training.items.given";
  static constexpr const char* centre_name = "items.centre";
  static constexpr const char* projection_name = "items.projection";
  static constexpr float usual_deviation = 0.02F;

  explicit ItemTable(const nn::Builder& builder, float deviation = usual_deviation)
      : unit_(builder.read(&Settings::temperature) > 0), attributes_(detail::AttributeEmbedding::declared_by(builder)) {
    const int items = builder.items(), width = builder.width(), given_width = builder.item_vector_width();
    const auto learned = [&](const char* name) { return builder.item_table(name, width, nn::normal_with(deviation)); };
    if (given_width == 0 && !unit_ && !attributes_) {
      learned_ = finished_ = learned(finished_name);
      return;
    }
    finished_ = builder.state(finished_name, items, width, nn::filled_with(0));
    if (given_width == 0 || builder.read(&Settings::item_vectors) != UseOfVectors::alone)
      learned_ = learned(learned_name);
    if (given_width == 0) return;
    builder.state(centre_name, 1, given_width, [](nn::Matrix centre, const nn::Start& start) {
      std::ranges::copy(centre_of(start.events.vectors), centre.data);
    });
    given_ = Given{builder.state(given_name, items, given_width,
                                 [](nn::Matrix given, const nn::Start& start) {
                                   const Vectors& units = start.events.vectors;
                                   std::ranges::copy(centred(units, centre_of(units)).values, given.data);
                                 }),
                   builder.weight(projection_name, given_width, width, nn::normal_with(deviation))};
  }

  nn::Weight finished() const { return finished_; }
  bool is_one_weight() const { return !unit_ && !given_ && !attributes_; }

  /// The vectors of the items that `choose` picks from a table.
  template <class Pass, class Choose>
  nn::Tensor<Pass> operator()(Pass& pass, const Choose& choose) const {
    nn::Tensor<Pass> sum = learned_ ? choose(pass[*learned_]) : nn::Tensor<Pass>{};
    if (given_) {
      const nn::Tensor<Pass> given = choose(pass[given_->vectors]), projection = pass[given_->projection];
      sum = learned_ ? nn::affine(given, projection, sum, {}) : nn::product(given, projection);
    }
    if (attributes_) sum = attributes_->added_to(sum, pass, choose);
    return unit_ ? nn::unit_rows(sum) : sum;
  }

  /// Makes a file's `items` of their parts, if they have any. The given vectors and the bags then leave it.
  static void finish(detail::TensorFile& weights, const Settings& settings) {
    const auto values_of = [&](const char* name) {
      return weights.tensors.contains(name) ? weights.at(name).as<float>() : std::span<const float>();
    };
    const auto learned = values_of(learned_name), given = values_of(given_name);
    if (learned.empty() && given.empty()) return;
    const std::span<float> table = weights.tensors.at(finished_name).bytes.edit<float>();
    std::ranges::fill(table, 0.F);
    std::ranges::copy(learned, table.begin());
    if (const char* bags = detail::AttributeEmbedding::bags_name; weights.tensors.contains(bags)) {
      const auto items = static_cast<int>(weights.at(bags).shape[0]);
      detail::AttributeEmbedding::add_on_host(
          {values_of(detail::AttributeEmbedding::vectors_name).data(), 0, settings.width},
          {values_of(bags).data(), items, static_cast<int>(weights.at(bags).shape[1])},
          {table.data(), items, settings.width});
      weights.tensors.erase(bags);
    }
    add_projected(table, given, values_of(projection_name), settings);
    weights.tensors.erase(given_name);
  }

  /// Finishes the `rows` of items that training never met. They hold their attributes' part; `given` may be empty.
  static void finish_new(std::span<float> rows, const Vectors& given, std::span<const float> centre,
                         std::span<const float> projection, const Settings& settings) {
    add_projected(rows, centred(detail::normalised(given), centre).values, projection, settings);
  }

 private:
  struct Given {
    nn::Weight vectors, projection;
  };

  static bool is_known(std::span<const float> vector) {
    return std::ranges::any_of(vector, [](float x) { return x != 0; });
  }

  static std::vector<float> centre_of(const Vectors& units) {
    std::vector<double> sum(units.width);
    double known = 0;
    for (std::size_t first = 0; first < units.values.size(); first += units.width) {
      known += is_known(std::span(units.values).subspan(first, units.width)) ? 1 : 0;
      for (int c = 0; c < units.width; ++c) sum[c] += units.values[first + c];
    }
    for (double& x : sum) x /= std::max(known, 1.0);
    return {sum.begin(), sum.end()};
  }

  /// A text encoder's vectors crowd around one direction, beside which their differences are too small to learn from.
  static Vectors centred(Vectors units, std::span<const float> centre) {
    for (std::size_t first = 0; first < units.values.size(); first += units.width) {
      const auto vector = std::span(units.values).subspan(first, units.width);
      if (!is_known(vector)) continue;
      for (int c = 0; c < units.width; ++c) vector[c] -= centre[c];
      detail::normalise(vector);
    }
    return units;
  }

  static void add_projected(std::span<float> table, std::span<const float> given, std::span<const float> projection,
                            const Settings& settings) {
    const std::size_t width = settings.width, depth = projection.size() / width;
    for (std::size_t item = 0; item < table.size() / width; ++item) {
      float* row = &table[item * width];
      for (std::size_t d = 0; d < depth; ++d) {
        const float x = given[item * depth + d];
        const float* weights = &projection[d * width];
        CDIB_SIMD
        for (std::size_t c = 0; c < width; ++c) row[c] += x * weights[c];
      }
      if (settings.temperature > 0) detail::normalise({row, width});
    }
  }

  bool unit_;
  std::optional<detail::AttributeEmbedding> attributes_;
  nn::Weight finished_;
  std::optional<nn::Weight> learned_;
  std::optional<Given> given_;
};

}  // namespace cdib
