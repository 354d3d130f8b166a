#pragma once

#include "cdib/nn/autograd/map.hpp"
#include "cdib/nn/ops/rows.hpp"

namespace cdib::detail {

/// A weighted graph in a device's memory.
struct Graph {
  int nodes = 0, edges = 0;
  const int *offsets = nullptr, *from = nullptr, *to = nullptr;
  const float* weights = nullptr;

  Segments by_source() const { return {nodes, offsets, to, weights}; }

  /// The edge's number, or `edges` if there is none.
  CDIB_SHARED int find(int source, int destination) const {
    for (int low = offsets[source], high = offsets[source + 1]; low < high;) {
      const int middle = low + (high - low) / 2;
      if (to[middle] == destination) return middle;
      if (to[middle] < destination) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return edges;
  }
};

/// The graph with the weights `weight(edge, 0)`.
template <class Pass, class Weight>
Graph reweighed(Pass& pass, Graph graph, const Weight& weight) {
  graph.weights = nn::tabulated(pass, graph.edges, 1, weight).data;
  return graph;
}

struct StoredWeight {
  const int* bits;

  CDIB_SHARED float operator()(int edge, int /*c*/) const { return math::bits_as<float>(bits[edge]); }
};

/// From the list that "cdib/methods/dcrec/item_graphs.hpp" describes.
template <class Pass>
Graph unpack_graph(Pass& pass, Indices list, int nodes) {
  const int edges = (list.count - nodes - 1) / 3;
  const int* from = list.data + nodes + 1;
  const int* to = from + edges;
  return reweighed(pass, {nodes, edges, list.data, from, to}, StoredWeight{to + edges});
}

struct InverseRootOfDegree {
  Graph graph;

  CDIB_SHARED float operator()(int node, int /*c*/) const {
    float degree = 0;
    for (int edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) degree += graph.weights[edge];
    return degree > 0 ? 1 / math::sqrt(degree) : 0;
  }
};

struct ScaledWeight {
  Graph graph;
  const float* scales;

  CDIB_SHARED float operator()(int edge, int /*c*/) const {
    return scales[graph.from[edge]] * graph.weights[edge] * scales[graph.to[edge]];
  }
};

/// D^-1/2 A D^-1/2
template <class Pass>
Graph normalised(Pass& pass, const Graph& graph) {
  return reweighed(pass, graph,
                   ScaledWeight{graph, nn::tabulated(pass, graph.nodes, 1, InverseRootOfDegree{graph}).data});
}

/// A graph and its reverse drop the same edges, and the others keep their weights.
struct KeptWeight {
  Graph graph;
  Dropout dropout;
  bool reversed;

  CDIB_SHARED float operator()(int edge, int /*c*/) const {
    const int source = reversed ? graph.to[edge] : graph.from[edge];
    const int destination = reversed ? graph.from[edge] : graph.to[edge];
    return dropout.row(source)(destination) > 0 ? graph.weights[edge] : 0;
  }
};

/// Row i is the weighted sum of the rows that node i's edges lead to. Only the gradient reads the reversed graph.
template <class Pass>
nn::Tensor<Pass> sum_neighbours(const nn::Tensor<Pass>& x, const Graph& graph, const Graph& reversed) {
  require_shape("a sum over neighbours", x, graph.nodes, x.cols);
  const Matrix out = take_matrix(x.pass->device(), x.rows, x.cols);
  sum_segments(x.pass->device(), graph.by_source(), x.view(), Gradient{out.data});
  return x.pass->result(out, [x, reversed](auto& tape, Matrix gradient) {
    if (const Gradient to = tape.gradient(x); to.data != nullptr)
      sum_segments(tape.device(), reversed.by_source(), gradient, to);
  });
}

}  // namespace cdib::detail
