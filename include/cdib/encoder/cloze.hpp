#pragma once

#include "cdib/encoder/encoder.hpp"
#include "cdib/methods/bert4rec/hide_targets.hpp"
#include "cdib/methods/bert4rec/lengthened.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
/// The task of an encoder that looks both ways: some of a window's targets become mask tokens, and only those are
/// predicted. The encoder has `fill_in(rows, windows, masked)`, which gives every row's state. Where only a window's
/// last position is a target, that is the one mask token.
class Cloze {
 public:
  using Declared = Declaration<Cloze>;
  static constexpr bool hides_targets = true;

  explicit Cloze(const nn::Builder& builder)
      : share_(static_cast<float>(builder.setting("cloze_share", 0.2, {0, 1}, "probability that a target is masked"))) {
  }

  template <class Step, class Tensor = nn::TensorOf<Step>>
  Encoded<Tensor> operator()(Step& step) const {
    const nn::Batch& batch = step.batch();
    if (batch.outputs == nn::Outputs::last) return step.encode({step.item_vectors(), batch.windows}, batch.outputs);

    const auto [rows, windows, next] =
        nn::lengthened(step.item_vectors(), batch.windows, step.inputs_of(batch.last.items));
    auto& pass = *rows.pass;
    const nn::Matrix hidden = nn::take_matrix(pass.device(), rows.rows, 1);
    for_each(pass.device(), windows.count, 1,
             detail::HideTargets{pass.draws(), batch.windows, batch.every.weights, share_, next, hidden.data});

    const Tensor masked = pass.constant(hidden), asked = nn::gather(masked, next);
    const Tensor count = nn::repeated(nn::sum(asked, batch.row_weights), asked.rows);
    step.weigh_targets({(asked / count).data, asked.rows});
    return {nn::gather(step.encoder().fill_in(rows, windows, masked), next)};
  }

 private:
  float share_;
};

}  // namespace cdib
