#pragma once

#include <optional>
#include <type_traits>

#include "cdib/encoder/encoder.hpp"
#include "cdib/head/head.hpp"
#include "cdib/model/hooks.hpp"
#include "cdib/model/item_source.hpp"
#include "cdib/model/type_embedding.hpp"
#include "cdib/nn/builder.hpp"
#include "cdib/nn/layers/attention.hpp"
#include "cdib/nn/ops/cross_entropy.hpp"
#include "cdib/nn/ops/rows.hpp"

namespace cdib::detail {

template <class Head>
float item_deviation_of(const nn::Builder& builder) {
  if constexpr (requires { Head::item_deviation; }) {
    return static_cast<float>(builder.setting("item_deviation", Head::item_deviation, {1e-6, 10},
                                              "standard deviation of the initial item vectors"));
  }
  return ItemTable::usual_deviation;
}

/// The part of a model that remains after training.
template <class E, class H, class Items = ItemTable>
struct Backbone {
  using Encoder = E;
  using Head = H;

  ItemsOf<Items> table;
  nn::Weight items;  // what serving reads
  Encoder encoder;
  Head head;
  std::optional<TypeEmbedding> types;

  explicit Backbone(const nn::Builder& builder)
      : table(for_items(builder), std::is_same_v<Items, ItemTable> ? item_deviation_of<Head>(builder) : 0),
        items(table.finished()),
        encoder(builder / "encoder"),
        head(builder / "head") {
    if (builder.layout().event_types > 0 && !FineTunesText<Encoder>) types.emplace(builder / "types");
  }

  template <class Pass>
  static constexpr bool embeds = Embeds<const Encoder, Pass, Slot::encoder> || Embeds<const Head, Pass>;

  /// The encoder's inputs, where they are not the items' vectors.
  template <class Pass>
  nn::Tensor<Pass> embed(Pass& pass, Indices history, const Windows& windows) const {
    if constexpr (Embeds<const Encoder, Pass, Slot::encoder>) {
      return encoder.embed(pass, history, windows);
    } else {
      return head.embed(pass, history, windows);
    }
  }

  template <class Tensor>
  Tensor with_types(const Tensor& inputs, const Windows& windows) const {
    return types ? types->added_to(inputs, windows) : inputs;
  }

  /// The scores of what follows each window.
  template <class Pass>
  nn::Logits<Pass> operator()(Pass& pass, Indices history, Indices users, const Windows& windows) const {
    using Tensor = nn::Tensor<Pass>;
    Tensor inputs;
    if constexpr (embeds<Pass>) {
      inputs = embed(pass, history, windows);
    } else {
      inputs = nn::gather(pass[items], history);
    }
    Encoded<Tensor> encoded{encoder(with_types(inputs, windows), windows, nn::Outputs::last), nn::Outputs::last};
    if constexpr (Refines<const Encoder, Tensor>)
      encoder.refine(encoded, Source<Tensor>{pass[items], pick(pass.device(), history, windows.last), users});
    return head.logits(Histories<Pass>{encoded.states, pass[items], history, windows});
  }

 private:
  static nn::Builder for_items(const nn::Builder& builder) {
    builder.layout().reads_all_items = ReadsAllItems<Encoder> || ReadsAllItems<Head>;
    return builder;
  }
};

}  // namespace cdib::detail
