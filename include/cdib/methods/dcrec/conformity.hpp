#pragma once

#include "cdib/methods/dcrec/graph.hpp"
#include "cdib/methods/dcrec/item_graphs.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// The edge that each row's step to its next item made, one way in column 0 and the other in column 1.
struct FindOwnEdges {
  Graph graph;
  Indices items, next_items;
  nn::RowWeights weights;
  int* edges;

  CDIB_SHARED float operator()(int r, int way) const {
    const int a = way == 0 ? items[r] : next_items[r];
    const int b = way == 0 ? next_items[r] : items[r];
    edges[2 * r + way] = weights[r] > 0 && a != b ? graph.find(a, b) : graph.edges;
    return transition_weight;
  }
};

struct RemainingWeight {
  const float* all;
  const float* removed;

  CDIB_SHARED float operator()(int edge, int /*c*/) const { return nn::relu(all[edge] - removed[edge]); }
};

/// Lists a few of each item's neighbours, from a random one on: those that remain, or those that are gone.
struct ListNeighbours {
  static constexpr int most = 10;

  Draws draws;
  Graph remaining;
  Indices items;
  bool gone;
  int* neighbours;
  float* shares;

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    const int first = remaining.offsets[items[w]];
    const int degree = remaining.offsets[items[w] + 1] - first;
    const int start = draws.row(w).below(0, degree);
    int found = 0;
    for (int i = 0; i < degree && found < most; ++i) {
      const int edge = first + (start + i) % degree;
      if (remaining.to[edge] != items[w] && (remaining.weights[edge] == 0) == gone)
        neighbours[w * most + found++] = remaining.to[edge];
    }
    for (int i = 0; i < most; ++i) {
      shares[w * most + i] = i < found ? 1 / static_cast<float>(found) : 0;
      if (i >= found) neighbours[w * most + i] = 0;
    }
  }
};

/// From 0 at `low` to 1 at `high`; 1 if only rounding sets those apart.
struct Stretched {
  CDIB_SHARED auto operator()(auto x, auto low, auto high) const {
    const float apart = nn::is_positive(high - low - 1e-6F);
    return (apart * (x - low) + (1 - apart)) / (apart * (high - low) + (1 - apart));
  }
};

/// 1 for a window that has no transition to judge by.
struct Unjudged {
  Windows windows;
  nn::RowWeights weights;

  CDIB_SHARED float operator()(int w, int /*c*/) const { return weights[w] == 0 || windows.length(w) == 1 ? 1 : 0; }
};

struct BelowTop {
  CDIB_SHARED auto operator()(auto w, auto top) const { return nn::exp_negative(-nn::relu(top - w)); }
};

/// t (ln t - ln p), where p is the softmax of w.
struct SortedDivergence {
  CDIB_SHARED auto operator()(auto draw, auto w, auto top, auto total) const {
    const auto t = nn::relu(0.5F + 0.1F * draw) + 1e-8F;
    return t * (nn::ln(t) - (w - top - nn::ln(total)));
  }
};

}  // namespace cdib::detail
