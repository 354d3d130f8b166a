#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "cdib/generator/second_pass.hpp"
#include "cdib/methods/duorec/partners.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
/// DuoRec's views: the history under other dropout, and another training history that led to the same item.
class SameTarget {
 public:
  using Declared = Declaration<SameTarget>;
  static constexpr bool masked = false;
  static constexpr bool aligned = false;

  explicit SameTarget(const nn::Builder& builder)
      : again_(builder), by_item_(builder.lookup("targets_by_item", detail::targets_by_item)) {}

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 2> operator()(Step& step, const Mask& mask) const {
    const nn::Batch& batch = step.batch();
    auto& pass = *step.item_vectors().pass;
    const auto integers = [&](int size) { return pass.device().template take<int>(size); };
    const int count = batch.windows.count;
    const detail::DrawPartners drawn{pass.draws(),     pass[by_item_],  batch.windows,  batch.last_events,
                                     batch.last.items, integers(count), integers(count)};
    for_each(pass.device(), count, 1, drawn);
    const auto [items, windows] = nn::repacked(pass.device(), batch, {batch.log_items, drawn.events, drawn.lengths},
                                               3 * batch.windows.rows() / 2 + 4 * batch.windows.longest);
    return {again_(step, mask)[0], {.inputs = step.inputs_of(items), .windows = windows, .refined = false}};
  }

 private:
  SecondPass again_;
  nn::Lookup by_item_;
};

}  // namespace cdib
