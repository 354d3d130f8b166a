#pragma once

#include <cmath>
#include <optional>

#include "cdib/nn/linear.hpp"
#include "cdib/nn/tensor.hpp"
#include "cdib/nn/weights.hpp"

namespace cdib::nn {

/// Which positions' states are wanted: one for each row, or one for each window.
enum class Outputs { every, last };

/// Causal multi-head attention, with a learned bias for each head and distance under `Order::distance`.
class Attention {
 public:
  explicit Attention(const Builder& builder)
      : query_(builder / "query", builder.width(), builder.width()),
        key_value_(builder / "key_value", builder.width(), 2 * builder.width()),
        out_(builder / "out", builder.width(), builder.width()),
        heads_(builder.settings().heads),
        dropout_(builder.dropout()) {
    if (builder.settings().order != Order::distance) return;
    // Heads start out favouring recent items, by turns strongly and weakly.
    const auto start = [](int head, int distance) { return -std::log1p(distance) * (head % 2 == 0 ? 1 : 0.2); };
    distance_bias_ = builder.weight("distance_bias", heads_, builder.settings().max_length, given_by(start));
  }

  /// `askers` are the rows of x that `outputs` names.
  template <class Pass>
  Tensor<Pass> operator()(const Tensor<Pass>& askers, const Tensor<Pass>& x, const Windows& windows,
                          Outputs outputs) const {
    detail::require_shape("attention", x, windows.rows(), askers.cols);
    detail::require_shape("attention", askers, outputs == Outputs::last ? windows.count : x.rows, x.cols);
    Pass& pass = *x.pass;
    const Tensor<Pass> queries = query_(askers);
    const Tensor<Pass> keys_values = key_value_(x);
    const Tensor<Pass> bias = distance_bias_ ? pass[*distance_bias_] : Tensor<Pass>{};
    const detail::AttentionOp op{queries.view(), keys_values.view(),    windows, outputs == Outputs::last, heads_,
                                 bias.data,      pass.dropout(dropout_)};
    const Matrix mixed = detail::take_matrix(pass.device(), queries.rows, queries.cols);
    attention(pass.device(), op, mixed);
    return out_(pass.result(mixed, [op, queries, keys_values, bias](auto& tape, Matrix gradient) {
      attention_backward(tape.device(), op, gradient,
                         {tape.gradient(queries), tape.gradient(keys_values), tape.gradient(bias).data});
    }));
  }

 private:
  Linear query_;
  Linear key_value_;
  Linear out_;
  std::optional<Weight> distance_bias_;
  int heads_;
  float dropout_;
};

}  // namespace cdib::nn
