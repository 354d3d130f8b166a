#pragma once

#include <concepts>

#include "cdib/backend/gru_cell.hpp"
#include "cdib/backend/operations.hpp"

namespace cdib::detail {

/// A device that has the operations of "operations.hpp" and "gru_cell.hpp". host/device.hpp explains its members.
template <class Device>
concept HasOperations = requires(Device& device, Matrix out, ConstMatrix x, Indices indices, float* floats, int* ints,
                                 ScoringOp scoring, float (*term)(int, int), void (*store)(int, float)) {
  typename Device::Memory;
  typename Device::Link;
  { device.template take<float>(1) } -> std::same_as<float*>;
  device.upload(x.data, 1, floats);
  device.download(x.data, 1, floats);
  device.zero(floats, 1);

  for_each(device, 1, 1, term);
  sum_rows(device, 1, 1, term, store);
  max_rows(device, 1, 1, term, store);
  scatter_add(device, indices, x, out);
  sum_segments(device, Segments{}, x, Gradient{});
  first_places(device, indices, ints);

  linear(device, LinearOp{}, out, floats);
  linear_backward(device, LinearOp{}, floats, out, LinearGradients{});
  norm(device, NormOp{}, out, floats);
  norm_backward(device, NormOp{}, floats, x, NormGradients{});
  attention(device, AttentionOp{}, out);
  attention_backward(device, AttentionOp{}, x, AttentionGradients{});
  gru(device, GruOp{}, out);
  gru_backward(device, GruOp{}, x, out, out);
  cross_entropy(device, CrossEntropyOp{}, floats, CrossEntropyGradients{});
  adam(device, AdamOp{});

  index_items(device, x);
  all_dots(device, scoring, out);
  score_pairs(device, scoring, indices, indices, floats);
  rank_targets(device, scoring, ints, ints);
  top_items(device, scoring, Shortlist{}, ints, floats);
};

}  // namespace cdib::detail
