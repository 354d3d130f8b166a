#pragma once

#include "cdib/encoder/encoder.hpp"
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

/// The part of a model that remains after training.
template <class Encoder, class Head>
struct Backbone {
  ItemTable table;
  nn::Weight items;  // what serving reads
  Encoder encoder;
  Head head;

  explicit Backbone(const nn::Builder& builder)
      : table(builder, ReadsAllItems<Encoder> || ReadsAllItems<Head>),
        items(table.finished()),
        encoder(builder / "encoder"),
        head(builder / "head") {}

  /// The scores of what follows each window.
  template <class Pass>
  nn::Logits<Pass> operator()(Pass& pass, Indices history, Indices users, const Windows& windows) const {
    using Tensor = nn::Tensor<Pass>;
    Encoded<Tensor> encoded{encoder(nn::gather(pass[items], history), windows, nn::Outputs::last), nn::Outputs::last};
    if constexpr (Refines<Encoder, Tensor>)
      encoder.refine(encoded, Source<Tensor>{pass[items], pick(pass.device(), history, windows.last), users});
    return head.logits(encoded.states, pass[items]);
  }
};

}  // namespace cdib::detail
