#pragma once

#include <cmath>
#include <optional>

#include "cdib/nn/autograd/tensor.hpp"
#include "cdib/nn/builder.hpp"
#include "cdib/nn/layers/linear.hpp"

namespace cdib::detail {

/// Only inference does, since that has no backward step.
template <class Pass>
concept FoldsAttention = requires(Pass& pass, AttentionOp op, Matrix matrix) {
  pass.item_index();
  folded_attention(pass.device(), op, matrix, matrix.data, matrix);
};

}  // namespace cdib::detail

namespace cdib::nn {

/// Which positions' states are wanted: one for each row, or one for each window.
enum class Outputs { every, last };

/// Which positions a query may attend to.
struct AttentionMask {
  int longest;         // rows in a window
  bool causal = true;  // otherwise it sees later positions too
};

using Sight = AttentionMask;  ///< Its name in the first release.

/// Multi-head attention, with a learned bias for each head and distance under `Order::distance`.
class Attention {
 public:
  explicit Attention(const Builder& builder) : Attention(builder, {builder.read(&Settings::max_length)}) {}

  Attention(const Builder& builder, AttentionMask mask)
      : query_(builder / "query", builder.width(), builder.width()),
        key_value_(builder / "key_value", builder.width(), 2 * builder.width()),
        out_(builder / "out", builder.width(), builder.width()),
        heads_(builder.read(&Settings::heads)),
        dropout_(builder.dropout()),
        causal_(mask.causal) {
    if (builder.read(&Settings::order) != Order::distance) return;
    const int ahead = mask.causal ? 0 : mask.longest - 1;
    // Heads start out favouring near items, by turns strongly and weakly.
    const auto start = [ahead](int head, int c) {
      return -std::log1p(std::abs(c - ahead)) * (head % 2 == 0 ? 1 : 0.2);
    };
    distance_bias_ = builder.weight("distance_bias", heads_, ahead + mask.longest, given_by(start));
  }

  /// `query_rows` are the rows of x that `outputs` names.
  template <class Pass>
  Tensor<Pass> operator()(const Tensor<Pass>& query_rows, const Tensor<Pass>& x, const Windows& windows,
                          Outputs outputs) const {
    detail::require_shape("attention", x, windows.rows(), query_rows.cols);
    detail::require_shape("attention", query_rows, outputs == Outputs::last ? windows.count : x.rows, x.cols);
    Pass& pass = *x.pass;
    const Tensor<Pass> queries = query_(query_rows);
    const Tensor<Pass> bias = distance_bias_ ? pass[*distance_bias_] : Tensor<Pass>{};
    if constexpr (detail::FoldsAttention<Pass>) {
      if (outputs == Outputs::last) {
        const Matrix mixed = detail::take_matrix(pass.device(), queries.rows, queries.cols);
        folded_attention(pass.device(), {queries.view(), x.view(), windows, true, heads_, bias.data, {}, causal_},
                         pass[key_value_.weight_].view(), pass[key_value_.bias_].data, mixed);
        return out_(pass.constant(mixed));
      }
    }
    const Tensor<Pass> keys_values = key_value_(x);
    const detail::AttentionOp op{queries.view(), keys_values.view(),     windows, outputs == Outputs::last, heads_,
                                 bias.data,      pass.dropout(dropout_), causal_};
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
  bool causal_;
};

}  // namespace cdib::nn
