#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

struct ColumnAsIndices {
  const float* column;
  int* indices;

  CDIB_SHARED void operator()(int r, int /*c*/) const { indices[r] = static_cast<int>(column[r]); }
};

/// A learned vector for each event type, added to the event's item vector before any encoder reads it.
class TypeEmbedding {
 public:
  explicit TypeEmbedding(const nn::Builder& builder)
      : vectors_(builder.weight("vectors", builder.layout().event_types, builder.width(), nn::filled_with(0))),
        types_(builder.column([](const nn::EventsSoFar& events) {
          return events.types.empty() ? 0.F : static_cast<float>(events.types.back());
        })) {}

  template <class Tensor>
  Tensor added_to(const Tensor& x, const Windows& windows) const {
    auto& device = x.pass->device();
    int* types = device.template take<int>(x.rows);
    for_each(device, x.rows, 1, ColumnAsIndices{windows.columns.row(types_.number), types});
    return x + nn::gather((*x.pass)[vectors_], Indices{types, x.rows});
  }

 private:
  nn::Weight vectors_;
  nn::Column types_;
};

}  // namespace cdib::detail
