#pragma once

#include "cdib/encoder/encoder.hpp"
#include "cdib/methods/bert4rec/lengthened.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
namespace detail {

/// Picks the targets to hide: each with the probability `share`, and at least one a window. One window in ten hides its
/// last alone, as a request does.
struct HideTargets {
  Draws draws;
  Windows windows;
  nn::RowWeights targets;  // a window's are its last rows
  float share;
  Indices next;
  float* hidden;  // for each row of the lengthened windows

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    const RandomRow draw = draws.row(w);
    const int first = windows.offsets[w], end = windows.offsets[w + 1];
    const bool like_a_request = draw.below(0, 10) == 0;
    int offered = 0, taken = 0;
    hidden[next[first] - 1] = 0;
    for (int r = first; r < end; ++r) {
      const bool hide = targets[r] > 0 && !like_a_request && draw.uniform(2 + r - first) < share;
      hidden[next[r]] = hide ? 1 : 0;
      offered += targets[r] > 0 ? 1 : 0;
      taken += hide ? 1 : 0;
    }
    if (offered > 0 && taken == 0) hidden[next[end - 1 - (like_a_request ? 0 : draw.below(1, offered))]] = 1;
  }
};

}  // namespace detail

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
        nn::lengthened(step.item_vectors(), batch.windows, step.item_vectors(batch.last.items));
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
