#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "cdib/data/item_graphs.hpp"
#include "cdib/generator/generator.hpp"
#include "cdib/methods/coserec/edits.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
/// CoSeRec's two views. Each substitutes 10% of the items by their most similar ones, inserts those before 40%, masks
/// 70%, crops to 20% or shuffles 20%. Similarity is by shared users, and in late epochs by the learned vectors too:
///   sim(i, j) = sum over the users of both of 1 / ln(1 + the user's items),  over sqrt(users(i) users(j))
class CorrelatedItems {
 public:
  using Declared = Declaration<CorrelatedItems, Hook::on_epoch>;
  static constexpr bool masked = false;
  static constexpr bool aligned = false;

  explicit CorrelatedItems(const nn::Builder& builder)
      : mask_token_(builder),
        users_alone_(
            builder.setting("hybrid_after", 160, {0, 1e6}, "epochs before similarity also uses the learned vectors")),
        similar_(builder.state("similar", builder.items(), columns, by_shared_users)) {}

  template <class Device, class Tensor>
  void on_epoch(const nn::HookContext<Device>& context, const nn::Epoch<Tensor>& epoch) const {
    if (epoch.number <= users_alone_) return;
    const Tensor units = nn::unit_rows(epoch.item_table);
    const auto [items, cosines] = nn::neighbours(units, units, 1, nn::Own::skipped);
    std::vector<float> similar = nn::copy_from(context.tape.device(), context[similar_].data, similar_.size());
    for (std::size_t item = 0; item < items.size(); ++item) {
      float* row = &similar[item * columns];
      row[in_use] = cosines[item] > row[its_score] ? static_cast<float>(items[item]) : row[by_users];
    }
    context.set(similar_, similar);
  }

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 2> operator()(Step& step, const Mask& /*mask*/) const {
    const View<Tensor> first = view(step);
    return {first, view(step)};
  }

 private:
  enum Column : int { in_use, by_users, its_score, columns };

  /// An item that shares no user is its own most similar one.
  static void by_shared_users(nn::Matrix similar, const nn::Start& start) {
    const auto vote = [](std::size_t items) { return 1 / std::log1p(static_cast<double>(items)); };
    detail::visit_similar_items(start.events, 1, vote, [&](std::span<const detail::Edge> row) {
      const auto [item, best, score] = row.back();
      similar(item, in_use) = similar(item, by_users) = static_cast<float>(best);
      similar(item, its_score) = best != item ? score : 0;
    });
  }

  template <class Step, class Tensor = nn::TensorOf<Step>>
  View<Tensor> view(Step& step) const {
    const nn::Batch& batch = step.batch();
    const Tensor similar = step[similar_];
    auto& device = similar.pass->device();
    const auto integers = [&](int size) { return device.template take<int>(size); };
    const int count = batch.windows.count, rows = batch.windows.rows();
    const detail::EditWithCorrelated edit{similar.pass->draws(), batch.windows,   batch.items,    similar.view(),
                                          integers(2 * rows),    integers(count), integers(count)};
    for_each(device, count, 1, edit);
    // Over a batch, the crops make room for the insertions.
    const auto [items, windows] = nn::repacked(device, batch, {edit.edited, edit.ends, edit.lengths},
                                               rows + count / 2 + 2 * batch.windows.longest);
    return {.inputs = mask_token_.vectors(step, items), .windows = windows, .refined = false};
  }

  nn::MaskToken mask_token_;
  int users_alone_;
  nn::Weight similar_;
};

}  // namespace cdib
