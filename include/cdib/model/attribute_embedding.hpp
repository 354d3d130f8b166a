#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "cdib/nn/ops/embedding_bag.hpp"

namespace cdib::detail {

/// A learned vector for each attribute value. An item gains the sum of its n values' vectors, over 2 sqrt(n).
class AttributeEmbedding {
 public:
  static constexpr const char* vectors_name = "items.attributes";
  static constexpr const char* bags_name = "training.items.attribute_bags";

  /// None if the items have no attributes.
  static std::optional<AttributeEmbedding> declared_by(const nn::Builder& builder) {
    const Attributes* attributes = builder.layout().attributes;
    if (attributes == nullptr) return std::nullopt;
    return AttributeEmbedding(
        builder.weight(vectors_name, 1 + attributes->values.size(), builder.width()),
        builder.state(bags_name, builder.items(), 1 + attributes->longest, [](Matrix bags, const nn::Start& start) {
          put_bags(start.events.attributes->of_items, 0, bags);
        }));
  }

  template <class Pass, class Choose>
  nn::Tensor<Pass> added_to(const nn::Tensor<Pass>& chosen, Pass& pass, const Choose& choose) const {
    return embedding_bag(pass[vectors_], choose(pass[bags_]), chosen);
  }

  /// Those of the items from `first` on, into zeros.
  static void put_bags(const Lists& values, std::int32_t first, Matrix bags) {
    for (int r = 0; r < bags.rows; ++r) {
      const auto list = values[first + r];
      bags(r, 0) = 0.5F / std::sqrt(std::max(static_cast<float>(list.size()), 1.F));
      std::ranges::transform(list, bags.row(r) + 1, [](std::int32_t value) { return static_cast<float>(value + 1); });
    }
  }

  static void add_on_host(ConstMatrix vectors, ConstMatrix bags, Matrix items) {
    const AddBags add{vectors, bags, items, items.data};
    for (int r = 0; r < items.rows; ++r) add(r, 0, items.cols);
  }

 private:
  AttributeEmbedding(nn::Weight vectors, nn::Weight bags) : vectors_(vectors), bags_(bags) {}

  nn::Weight vectors_, bags_;
};

}  // namespace cdib::detail
