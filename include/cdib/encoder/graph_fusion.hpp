#pragma once

#include <cmath>
#include <span>
#include <string_view>

#include "cdib/encoder/transformer.hpp"
#include "cdib/methods/dcrec/graph.hpp"
#include "cdib/methods/dcrec/item_graphs.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
namespace detail {

/// The first one's probability under the softmax of three.
struct ShareOfThree {
  CDIB_SHARED auto operator()(auto a, auto b, auto c) const { return nn::sigmoid(a - b - nn::softplus(c - b)); }
};

}  // namespace detail

/// DCRec's encoder mixes the Transformer's state with what two graphs say of the latest item v:
///   G^W = LN((X + W X + W W X) / 3 + X),  X = drop(E),  for the graph A of transitions and S of shared users
///   state = the sum over x in {h, G^A_v, G^S_v} of softmax(a . x Wf) x
class GraphFusion : public Transformer {
 public:
  using Declared = Declaration<GraphFusion, Hook::refine>;
  static constexpr std::string_view name = "graph-fusion";
  static constexpr bool reads_all_items = true;

  explicit GraphFusion(const nn::Builder& builder)
      : Transformer(builder),
        dropout_(builder.dropout()),
        // The authors draw this fraction of the edges with replacement.
        edge_dropout_(static_cast<float>(-std::expm1(
            -builder.setting("edge_dropout", 0.5, {0, 4},
                             "edges dropped from each graph, drawn with replacement, as a fraction of all")))),
        transitions_(builder.lookup("transitions", detail::transition_graph, is_graph(builder))),
        similar_(builder.lookup("similar", detail::similarity_graph, is_graph(builder))),
        reversed_similar_(builder.lookup("reversed_similar", detail::reversed_similarity_graph, is_graph(builder))),
        norm_(builder / "graph_norm", 0),
        mixer_(builder.weight("fusion.weight", builder.width(), builder.width())),
        judge_(builder.weight("fusion.vector", builder.width(), 1)) {}

  /// Leaves G^A and G^S in `encoded.tables`.
  template <class Tensor>
  void refine(Encoded<Tensor>& encoded, const Source<Tensor>& source) const {
    auto& pass = *source.table.pass;
    const auto unpack = [&](nn::Lookup graph) { return detail::unpack_graph(pass, pass[graph], source.table.rows); };
    encoded.tables[0] = over_transitions(source.table, transitions(source.table));
    encoded.tables[1] = propagate(source.table, unpack(similar_), unpack(reversed_similar_));

    const Tensor h = encoded.states;
    const Tensor a = nn::gather(encoded.tables[0], source.items);
    const Tensor s = nn::gather(encoded.tables[1], source.items);
    const Tensor judge = nn::matmul(pass[mixer_], pass[judge_]);
    const Tensor of_h = nn::matmul(h, judge), of_a = nn::matmul(a, judge), of_s = nn::matmul(s, judge);
    const auto share = [](const auto&... logits) { return nn::per_row(nn::map(detail::ShareOfThree{}, logits...)); };
    encoded.states = h * share(of_h, of_a, of_s) + a * share(of_a, of_h, of_s) + s * share(of_s, of_h, of_a);
  }

  /// The counts of transitions.
  template <class Tensor>
  detail::Graph transitions(const Tensor& table) const {
    return detail::unpack_graph(*table.pass, (*table.pass)[transitions_], table.rows);
  }

  /// G^A, for these symmetric counts.
  template <class Tensor>
  Tensor over_transitions(const Tensor& table, const detail::Graph& counts) const {
    const detail::Graph graph = detail::normalised(*table.pass, counts);
    return propagate(table, graph, graph);
  }

 private:
  static nn::LookupCheck is_graph(const nn::Builder& builder) {
    return [items = builder.items()](std::span<const int> list) { return detail::is_packed_graph(list, items); };
  }

  template <class Tensor>
  Tensor propagate(const Tensor& table, detail::Graph graph, detail::Graph reversed) const {
    auto& pass = *table.pass;
    if (const nn::Dropout dropout = pass.dropout(edge_dropout_); dropout.active()) {
      graph = detail::reweighed(pass, graph, detail::KeptWeight{graph, dropout, false});
      reversed = detail::reweighed(pass, reversed, detail::KeptWeight{reversed, dropout, true});
    }
    const Tensor x = nn::dropout(table, dropout_);
    const Tensor both_hops = detail::sum_neighbours(x + detail::sum_neighbours(x, graph, reversed), graph, reversed);
    return norm_(nn::mix(4.F / 3, x, 1.F / 3, both_hops));
  }

  float dropout_, edge_dropout_;
  nn::Lookup transitions_, similar_, reversed_similar_;
  nn::LayerNorm norm_;
  nn::Weight mixer_, judge_;
};

}  // namespace cdib
