#pragma once

#include <string_view>

#include "cdib/encoder/cloze.hpp"
#include "cdib/encoder/transformer.hpp"

namespace cdib {

/// BERT4Rec's encoder: a Transformer that looks both ways. A history's state is that of a blank placed after it.
///   h = LN(GELU(Transformer(X, blank) W + b))
class Bert : Transformer {
 public:
  using Task = Cloze;

  static constexpr std::string_view name = "bert";
  static constexpr bool causal = false;

  explicit Bert(const nn::Builder& builder)
      : Transformer(builder, {.longest = builder.settings().max_length + 1, .causal = false}),
        blank_(builder.weight("blank", 1, builder.width())),
        out_(builder / "out", builder.width(), builder.width(), nn::gelu()),
        out_norm_(builder / "out" / "norm", 0) {}

  using Transformer::with_positions;

  template <class Tensor>
  Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs /*last*/) const {
    const auto asking = nn::lengthened(x, windows, blanks(x, windows.count));
    return out_norm_(out_(Transformer::operator()(asking.rows, asking.windows, nn::Outputs::last)));
  }

  template <class Tensor>
  Tensor layers(const Tensor& x, const nn::Windows& windows, nn::Outputs /*last*/) const {
    const auto asking = nn::lengthened(x, windows, blanks(x, windows.count));
    return out_norm_(out_(Transformer::layers(asking.rows, asking.windows, nn::Outputs::last)));
  }

  /// Every row's state, with a blank wherever `hidden` is 1.
  template <class Tensor>
  Tensor fill_in(const Tensor& x, const nn::Windows& windows, const Tensor& hidden) const {
    const Tensor gapped = nn::blend(x, blanks(x, x.rows), hidden);
    return out_norm_(out_(Transformer::operator()(gapped, windows, nn::Outputs::every)));
  }

 private:
  template <class Tensor>
  Tensor blanks(const Tensor& beside, int count) const {
    return nn::repeated((*beside.pass)[blank_], count);
  }

  nn::Weight blank_;
  nn::Linear out_;
  nn::LayerNorm out_norm_;
};

}  // namespace cdib
