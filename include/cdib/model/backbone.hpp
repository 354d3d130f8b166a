#pragma once

#include "cdib/nn/attention.hpp"
#include "cdib/nn/cross_entropy.hpp"
#include "cdib/nn/rows.hpp"
#include "cdib/nn/weights.hpp"

namespace cdib::detail {

/// The part of a model that remains after training.
template <class Encoder, class Head>
struct Backbone {
  nn::Weight items;
  Encoder encoder;
  Head head;

  explicit Backbone(const nn::Builder& builder)
      : items(builder.negatives() > 0 ? builder.table("items", builder.items(), builder.width())
                                      : builder.weight("items", builder.items(), builder.width())),
        encoder(builder / "encoder"),
        head(builder / "head") {}

  /// The scores of what follows each window.
  template <class Pass>
  nn::Logits<Pass> operator()(Pass& pass, Indices history, const Windows& windows) const {
    return head.logits(encoder(nn::gather(pass[items], history), windows, nn::Outputs::last), pass[items]);
  }
};

}  // namespace cdib::detail
