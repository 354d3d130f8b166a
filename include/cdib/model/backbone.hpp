#pragma once

#include "cdib/encoder/encoder.hpp"
#include "cdib/head/head.hpp"
#include "cdib/model/item_table.hpp"
#include "cdib/nn/attention.hpp"
#include "cdib/nn/cross_entropy.hpp"
#include "cdib/nn/rows.hpp"
#include "cdib/nn/weights.hpp"

namespace cdib::detail {

template <class Policy>
concept ReadsAllItems = Policy::reads_all_items;

template <class Encoder, class Tensor>
concept Refines = requires(const Encoder encoder, Encoded<Tensor>& encoded, Source<Tensor> source) {
  encoder.refine(encoded, source);
};

template <class Head>
concept HasOwnScores = Head::has_own_scores;

template <class Head, class Pass>
concept Embeds = requires(const Head head, Pass& pass, Indices items, Windows windows) {
  head.embed(pass, items, windows);
};

template <class Head>
float item_deviation_of(const nn::Builder& builder) {
  if constexpr (requires { Head::item_deviation; }) {
    return static_cast<float>(
        builder.setting("item_deviation", Head::item_deviation, {1e-6, 10}, "of the item table's first values"));
  }
  return ItemTable::usual_deviation;
}

/// The part of a model that remains after training.
template <class Encoder, class Head>
struct Backbone {
  ItemTable table;
  nn::Weight items;  // what serving reads
  Encoder encoder;
  Head head;

  explicit Backbone(const nn::Builder& builder)
      : table(builder, ReadsAllItems<Encoder> || ReadsAllItems<Head>, item_deviation_of<Head>(builder)),
        items(table.finished()),
        encoder(builder / "encoder"),
        head(builder / "head") {}

  /// The scores of what follows each window.
  template <class Pass>
  nn::Logits<Pass> operator()(Pass& pass, Indices history, Indices users, const Windows& windows) const {
    using Tensor = nn::Tensor<Pass>;
    Tensor inputs;
    if constexpr (Embeds<Head, Pass>) {
      inputs = head.embed(pass, history, windows);
    } else {
      inputs = nn::gather(pass[items], history);
    }
    Encoded<Tensor> encoded{encoder(inputs, windows, nn::Outputs::last), nn::Outputs::last};
    if constexpr (Refines<Encoder, Tensor>)
      encoder.refine(encoded, Source<Tensor>{pass[items], pick(pass.device(), history, windows.last), users});
    return head.logits(Histories<Pass>{encoded.states, pass[items], history, windows});
  }
};

}  // namespace cdib::detail
