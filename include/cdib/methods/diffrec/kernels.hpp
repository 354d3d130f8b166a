#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

struct MarkItems {
  Indices items;
  Windows windows;
  const int* targets;  // optional: one more item for each window
  Matrix sets;

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    for (int r = windows.offsets[w]; r < windows.offsets[w + 1]; ++r) sets(w, items[r]) = 1;
    if (targets != nullptr) sets(w, targets[w]) = 1;
  }
};

struct Tanh {
  CDIB_SHARED auto operator()(auto x) const { return 2 * nn::sigmoid(2 * x) - 1; }
};

/// In proportion to the root of each level's mean squared loss, once all have one. A thousandth stays even.
struct ProbabilityOfLevel {
  List<float> squares;

  CDIB_SHARED float operator()(int level, int /*c*/) const {
    const float even = 1 / static_cast<float>(squares.count);
    float total = 0;
    for (int t = 0; t < squares.count; ++t) {
      if (squares[t] == 0) return even;
      total += math::sqrt(squares[t]);
    }
    return 0.999F * math::sqrt(squares[level]) / total + 0.001F * even;
  }
};

/// Row 2t sums the rows at level t, and row 2t + 1 their squared losses.
struct LevelTerm {
  Indices levels;
  nn::RowWeights weights;
  float batch_share;
  const float* losses;

  CDIB_SHARED float operator()(int i, int r) const {
    return levels[r] == i / 2 ? batch_share * weights[r] * (i % 2 == 0 ? 1 : losses[r] * losses[r]) : 0;
  }
};

struct NoteSquares {
  ConstMatrix sums;
  float* squares;

  CDIB_SHARED void operator()(int t, int /*c*/) const {
    if (sums(t, 0) > 0) squares[t] = sums(t, 1) / sums(t, 0);
  }
};

}  // namespace cdib::detail
