#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "cdib/generator/second_pass.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
namespace detail {

/// Where each item's entries begin, and then for each training target its event and how many events precede that.
inline std::vector<int> targets_by_item(const TrainingEvents& events) {
  const EventLog& log = *events.log;
  std::vector<int> list{log.item_count() + 1};
  for (const std::int64_t count : events.target_counts()) list.push_back(list.back() + 2 * static_cast<int>(count));
  std::vector<int> next = list;
  list.resize(list.back());
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = events.first_target[user]; e < events.end[user]; ++e) {
      list[next[log.items[e]]++] = e;
      list[next[log.items[e]]++] = e - log.offsets[user];
    }
  }
  return list;
}

/// Draws, for each window, another training target of the same item; or its own, if there is no other.
struct DrawPartners {
  Draws draws;
  Indices by_item;
  Windows windows;
  Indices own_events, targets;
  int *events, *lengths;

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    const int first = by_item[targets[w]];
    const int others = (by_item[targets[w] + 1] - first) / 2 - 1;
    events[w] = own_events[w];
    lengths[w] = windows.length(w);
    if (others < 1) return;
    int entry = first + 2 * draws.row(w).below(0, others);
    if (by_item[entry] == own_events[w]) entry = first + 2 * others;
    events[w] = by_item[entry];
    lengths[w] = by_item[entry + 1] < windows.longest ? by_item[entry + 1] : windows.longest;
  }
};

}  // namespace detail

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
    return {again_(step, mask)[0], {.inputs = step.item_vectors(items), .windows = windows, .refined = false}};
  }

 private:
  SecondPass again_;
  nn::Lookup by_item_;
};

}  // namespace cdib
