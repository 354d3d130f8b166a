#pragma once

#include <cmath>
#include <string_view>

#include "cdib/encoder/encoder.hpp"
#include "cdib/methods/narm/additive_attention.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {

/// NARM's encoder joins a recurrent layer's state with a weighted sum of its states so far:
///   g = GRU(drop(X)),  l_t = sum_{j <= t} (v . sigmoid(g_t A1 + g_j A2)) g_j,  h_t = drop([l_t, g_t]) B
class Narm : public WithoutPositions {
 public:
  using Declared = Declaration<Narm>;
  static constexpr std::string_view name = "narm";
  static constexpr bool causal = true;

  explicit Narm(const nn::Builder& builder)
      : dropout_(builder.dropout()),
        layer_(builder / "gru", builder.width(), 2 * builder.width()),
        query_(xavier(builder, "query", 2 * builder.width(), 2 * builder.width())),
        key_(xavier(builder, "key", 2 * builder.width(), 2 * builder.width())),
        judge_(xavier(builder, "judge", 1, 2 * builder.width())),
        of_local_(xavier(builder, "out.local", 2 * builder.width(), builder.width())),
        of_global_(xavier(builder, "out.global", 2 * builder.width(), builder.width())) {}

  /// The published rates are 0.25 here and 0.5 on the codes.
  template <class Tensor>
  Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    return layers(nn::dropout(x, dropout_ / 2), windows, outputs);
  }

  template <class Tensor>
  Tensor layers(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    auto& pass = *x.pass;
    const Tensor states = layer_(x, windows);
    const Tensor global = outputs == nn::Outputs::last ? nn::gather(states, windows.last) : states;
    const Tensor queries = nn::matmul(global, pass[query_]), keys = nn::matmul(states, pass[key_]);
    const Tensor local = nn::additive_attention(queries, keys, states, pass[judge_], windows, outputs);
    const Tensor from_local = nn::matmul(nn::dropout(local, dropout_), pass[of_local_]);
    const Tensor dropped = nn::dropout(global, dropout_);
    return nn::affine(dropped, pass[of_global_], from_local, {});
  }

 private:
  static nn::Weight xavier(const nn::Builder& builder, std::string_view part, int rows, int cols) {
    return builder.weight(part, rows, cols, nn::normal_with(std::sqrt(2 / static_cast<float>(rows + cols))));
  }

  float dropout_;
  nn::GruLayer layer_;
  nn::Weight query_, key_, judge_, of_local_, of_global_;
};

}  // namespace cdib
