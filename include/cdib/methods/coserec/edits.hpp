#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// Applies one of CoSeRec's five operators, drawn uniformly, to each window. Up to four items take one of the first
/// three.
struct EditWithCorrelated {
  enum Operator : int { substitute, insert, mask, crop, reorder };

  Draws draws;
  Windows windows;
  Indices items;
  ConstMatrix similar;  // an item's most similar one comes first in its row
  int* edited;          // with twice the window's rows for each
  int *ends, *lengths;

  CDIB_SHARED static int tenths(int count, int length) { return count * length < 10 ? 1 : count * length / 10; }

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    const RandomRow draw = draws.row(w);
    const int length = windows.length(w), run = tenths(2, length);
    const int chosen = draw.below(0, length <= 4 ? 3 : 5), start = draw.below(1, length - run + 1);
    const int* history = items.data + windows.offsets[w] + (chosen == crop ? start : 0);
    int* view = edited + 2 * windows.offsets[w];

    Choice choice{draw, length, chosen == substitute ? tenths(1, length) : chosen == insert ? tenths(4, length) : 0};
    int size = 0;
    for (int i = 0; i < (chosen == crop ? run : length); ++i) {
      const bool taken = choice.takes(i);
      if (taken) view[size++] = static_cast<int>(similar(history[i], 0));
      if (!taken || chosen == insert) view[size++] = history[i];
    }
    if (chosen == mask) hide_some(draw, view, length, 7 * length / 10);
    if (chosen == reorder) shuffle_items(draw, view + start, run);
    lengths[w] = size;
    ends[w] = 2 * windows.offsets[w] + size;
  }
};

}  // namespace cdib::detail
