#pragma once

#include <concepts>
#include <optional>
#include <type_traits>

#include "cdib/model/item_table.hpp"
#include "cdib/model/shape_errors.hpp"

namespace cdib {

namespace detail {

struct AllRows {
  template <class Tensor>
  Tensor operator()(const Tensor& table) const {
    return table;
  }
};

}  // namespace detail

/// An item source makes the item vectors in training. Their final values are saved, so serving never needs the source.
///   source(pass, rows)     the vectors of some items. `rows(table)` picks those items from a table with a row for
///   each.
template <class I, class Pass>
concept ItemSourcePolicy = std::constructible_from<I, nn::Builder> && requires(const I source, Pass& pass) {
  { source(pass, detail::AllRows{}) } -> std::same_as<nn::Tensor<Pass>>;
};

namespace detail {

/// Gives any item source the members that a model needs of the table. Its weights are in the training part.
template <class Source>
class ComputedItems {
 public:
  ComputedItems(const nn::Builder& builder, float /*deviation*/)
      : finished_(builder.state(ItemTable::finished_name, builder.items(), builder.width(), nn::filled_with(0))),
        unit_(builder.read(&Settings::temperature) > 0),
        attributes_(AttributeEmbedding::declared_by(builder)),
        source_(builder / "training" / "items") {}

  const Source& source() const { return source_; }
  nn::Weight finished() const { return finished_; }
  static bool is_one_weight() { return false; }

  template <class Pass, class Rows>
  nn::Tensor<Pass> operator()(Pass& pass, const Rows& rows) const {
    const nn::Tensor<Pass> vectors = in_policy<Source>("item source", [&] {
      const nn::Tensor<Pass> made = source_(pass, rows);
      require_shape("its result", made, made.rows, finished_.cols);
      return attributes_ ? attributes_->added_to(made, pass, rows) : made;
    });
    return unit_ ? nn::unit_rows(vectors) : vectors;
  }

 private:
  nn::Weight finished_;
  bool unit_;
  std::optional<AttributeEmbedding> attributes_;
  Source source_;
};

template <class Source>
using ItemsOf = std::conditional_t<std::same_as<Source, ItemTable>, ItemTable, ComputedItems<Source>>;

}  // namespace detail
}  // namespace cdib
