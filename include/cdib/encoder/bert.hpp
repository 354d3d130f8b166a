#pragma once

#include <string_view>

#include "cdib/encoder/cloze.hpp"
#include "cdib/encoder/transformer.hpp"

namespace cdib {

/// BERT4Rec's encoder: a Transformer that looks both ways. A history's state is that of a mask token placed after it.
///   h = LN(GELU(Transformer(X, mask token) W + b))
class Bert : Transformer {
 public:
  using Declared = Declaration<Bert>;
  using Task = Cloze;

  static constexpr std::string_view name = "bert";
  static constexpr bool causal = false;

  explicit Bert(const nn::Builder& builder)
      : Transformer(builder, {.longest = builder.read(&Settings::max_length) + 1, .causal = false}),
        mask_token_(builder.weight("blank", 1, builder.width())),
        out_(builder / "out", builder.width(), builder.width(), nn::gelu()),
        out_norm_(builder / "out" / "norm", 0) {}

  using Transformer::with_positions;

  template <class Tensor>
  Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs /*last*/) const {
    const auto asking = nn::lengthened(x, windows, mask_tokens(x, windows.count));
    return out_norm_(out_(Transformer::operator()(asking.rows, asking.windows, nn::Outputs::last)));
  }

  template <class Tensor>
  Tensor layers(const Tensor& x, const nn::Windows& windows, nn::Outputs /*last*/) const {
    const auto asking = nn::lengthened(x, windows, mask_tokens(x, windows.count));
    return out_norm_(out_(Transformer::layers(asking.rows, asking.windows, nn::Outputs::last)));
  }

  /// Every row's state, with a mask token wherever `hidden` is 1.
  template <class Tensor>
  Tensor fill_in(const Tensor& x, const nn::Windows& windows, const Tensor& hidden) const {
    const Tensor gapped = nn::blend(x, mask_tokens(x, x.rows), hidden);
    return out_norm_(out_(Transformer::operator()(gapped, windows, nn::Outputs::every)));
  }

 private:
  template <class Tensor>
  Tensor mask_tokens(const Tensor& beside, int count) const {
    return nn::repeated((*beside.pass)[mask_token_], count);
  }

  nn::Weight mask_token_;
  nn::Linear out_;
  nn::LayerNorm out_norm_;
};

}  // namespace cdib
