#pragma once

#include <span>

#include "cdib/methods/dcrec/conformity.hpp"
#include "cdib/methods/dcrec/graph.hpp"
#include "cdib/methods/dcrec/item_graphs.hpp"
#include "cdib/methods/dcrec/order.hpp"
#include "cdib/nn/nn.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib {
/// DCRec's objective, for the encoder GraphFusion. The more a history's last step follows the crowd, by w, the more the
/// history is drawn to the graph of transitions; the less, the more that graph is drawn to the one of shared users:
///   w l(h', G^A_v) + (max w - w) l(G^A_v, G^S_v),   and a loss that spreads w like N(0.5, 0.1^2)
class GraphContrast {
 public:
  using Declared = Declaration<GraphContrast>;

  explicit GraphContrast(const nn::Builder& builder)
      : contrast_(
            builder.setting("graph_contrast", 0.1, {0, 1e9}, "weight of the contrasts with and between the graphs")),
        spread_(
            builder.setting("conformity_spread", 0.01, {0, 1e9}, "weight of the loss on the spread of conformity")) {}

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    static_assert(
        requires { step.encoder().transitions(original.last); },
        "cdib: the Objective GraphContrast needs the Encoder GraphFusion");
    const nn::RowWeights weights = step.batch().window_weights;
    const nn::Indices items = step.items(nn::Outputs::last);
    const Tensor by_transitions = nn::unit_rows(nn::gather(original.tables[0], items));
    const Tensor by_users = nn::unit_rows(nn::gather(original.tables[1], items));
    const Tensor w = conformity(step, original.tables[0], by_transitions, items);
    step.show("conformity", nn::gather(w, step.batch().windows.window_of));

    const detail::RowOrder order = detail::order_of(w, weights);
    const Tensor top = nn::repeated(nn::gather(w, order.highest), w.rows);
    step.add_loss("history_nce", contrast_,
                  nn::Weighted{nn::one_way_nce(nn::unit_rows(views[0].last), by_transitions, weights), w});
    step.add_loss("graph_nce", contrast_, nn::Weighted{nn::one_way_nce(by_transitions, by_users, weights), top - w});

    const Tensor draws = nn::noise_like(w);
    const Tensor matched = nn::gather(nn::gather(draws, detail::order_of(draws, weights).by_rank), order.ranks);
    const Tensor total = nn::repeated(nn::sum(nn::map(detail::BelowTop{}, w, top), weights), w.rows);
    step.add_loss("spread", spread_, nn::mean(nn::map(detail::SortedDivergence{}, matched, w, top, total), weights));
  }

 private:
  /// How little each window's last item would change if the batch's own transitions had not happened.
  template <class Step, class Tensor>
  static Tensor conformity(Step& step, const Tensor& graph_table, const Tensor& own, nn::Indices items) {
    const nn::Batch& batch = step.batch();
    const detail::Graph remaining = without_batch(step);
    const Tensor without =
        nn::unit_rows(nn::gather(step.encoder().over_transitions(step.item_table(), remaining), items));
    const Tensor others = mean_neighbour(graph_table, remaining, items, false);
    const Tensor ours = mean_neighbour(graph_table, remaining, items, true);
    const Tensor raw = nn::sigmoid(1.F / 3 * nn::row_sums(own * (without + others) + ours * others));

    const detail::RowOrder order = detail::order_of(raw, batch.window_weights);
    const auto for_all = [&](const Tensor& number) { return nn::repeated(number, raw.rows); };
    const Tensor stretched = nn::map(detail::Stretched{}, raw, for_all(nn::gather(raw, order.lowest)),
                                     for_all(nn::gather(raw, order.highest)));
    const Tensor centred = 0.5F * (stretched / for_all(nn::mean(stretched, batch.window_weights)));
    const Tensor unjudged =
        nn::tabulated(*raw.pass, raw.rows, 1, detail::Unjudged{batch.windows, batch.window_weights});
    return nn::blend(centred, nn::filled_column(raw, 0.5F), unjudged);
  }

  template <class Step>
  static detail::Graph without_batch(Step& step) {
    const nn::Batch& batch = step.batch();
    const auto table = step.item_table();
    auto& device = table.pass->device();
    const detail::Graph all = step.encoder().transitions(table);
    const int count = 2 * batch.items.count;
    int* edges = device.template take<int>(count);
    const auto made =
        nn::tabulated(*table.pass, batch.items.count, 2,
                      detail::FindOwnEdges{all, batch.items, batch.every.items, batch.row_weights, edges});
    const nn::Matrix removed = nn::take_matrix(device, all.edges + 1, 1);
    device.zero(removed.data, removed.size());
    scatter_add(device, nn::Indices{edges, count}, nn::ConstMatrix{made.data, count, 1}, removed);
    return detail::reweighed(*table.pass, all, detail::RemainingWeight{all.weights, removed.data});
  }

  /// Of unit length, or zeros without a neighbour.
  template <class Tensor>
  static Tensor mean_neighbour(const Tensor& table, const detail::Graph& remaining, nn::Indices items, bool gone) {
    auto& pass = *table.pass;
    constexpr int most = detail::ListNeighbours::most;
    const nn::Matrix shares = nn::take_matrix(pass.device(), items.count * most, 1);
    const detail::ListNeighbours listed{
        pass.draws(), remaining, items, gone, pass.device().template take<int>(shares.rows), shares.data};
    for_each(pass.device(), items.count, 1, listed);
    const Tensor parts = nn::gather(table, {listed.neighbours, shares.rows}) * nn::per_row(pass.constant(shares));
    return nn::unit_rows(nn::window_sums(parts, nn::even_windows(pass.device(), items.count, most, most)));
  }

  double contrast_, spread_;
};

}  // namespace cdib
