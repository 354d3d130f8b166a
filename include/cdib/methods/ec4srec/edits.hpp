#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// Spares the most important 30% of each window, or all but those, and drops, masks or shuffles the rest. A view with
/// `other_than` draws takes another operator than those chose.
struct EditByImportance {
  enum Operator : int { drop, mask, reorder };

  Draws other_than, draws;
  Windows windows;
  Indices items;
  const float* importance;
  bool spares_important;
  int *edited, *last, *scratch;

  /// Of equals, the later item is the more important. A window's only item is always spared.
  CDIB_SHARED bool spares(int w, int r) const {
    const int length = windows.length(w);
    int ahead = 0;
    for (int other = windows.offsets[w]; other < windows.offsets[w + 1]; ++other)
      ahead += importance[other] > importance[r] || (!(importance[other] < importance[r]) && other > r) ? 1 : 0;
    return length == 1 || (ahead == 0 || ahead < 3 * length / 10) == spares_important;
  }

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    const RandomRow draw = draws.row(w);
    const int taken = other_than.row(w).below(0, 3);
    const int chosen = draws.site == other_than.site ? taken : (taken + 1 + draw.below(0, 2)) % 3;
    const int first = windows.offsets[w], end = windows.offsets[w + 1];
    int* rest = scratch + first;
    int count = 0;
    for (int r = first; r < end; ++r) {
      edited[r] = spares(w, r) ? items[r] : hidden_item(items[r]);
      if (edited[r] < 0) rest[count++] = items[r];
    }
    last[w] = end - 1;
    if (chosen == reorder) {
      shuffle_items(draw, rest, count);
      for (int r = first; r < end; ++r) edited[r] = edited[r] < 0 ? *rest++ : edited[r];
    } else if (chosen == drop) {
      int kept = first;
      for (int r = first; r < end; ++r) {
        if (edited[r] >= 0) edited[kept++] = edited[r];
      }
      last[w] = kept > first ? kept - 1 : first;  // none is kept only where the importances are NaN
    }
  }
};

}  // namespace cdib::detail
