#pragma once

#include "cdib/encoder/encoder.hpp"
#include "cdib/nn/batch.hpp"
#include "cdib/nn/lengthened.hpp"
#include "cdib/nn/shapes.hpp"

namespace cdib {
namespace detail {

/// Picks the targets to hide: each with the chance `share`, and at least one a window. One window in ten hides its last
/// alone, as a request does.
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

/// The task of an encoder that looks both ways: some of a window's targets become blanks, and only those are predicted.
/// The encoder has `fill_in(rows, windows, blanks)`, which gives every row's state. Where only a window's last position
/// is a target, that is the one blank.
class Cloze {
 public:
  static constexpr bool hides_targets = true;

  explicit Cloze(const nn::Builder& builder)
      : share_(static_cast<float>(builder.setting("cloze_share", 0.2, {0, 1}, "of the targets, which are blanks"))) {}

  template <class Step, class Tensor = nn::TensorOf<Step>>
  Encoded<Tensor> operator()(Step& step) const {
    const nn::Batch& batch = step.batch();
    if (batch.outputs == nn::Outputs::last) return step.encode({step.item_vectors(), batch.windows}, batch.outputs);

    const auto [rows, windows, next] =
        nn::lengthened(step.item_vectors(), batch.windows, step.item_vectors(batch.last.items));
    auto& pass = *rows.pass;
    const nn::Matrix hidden = detail::take_matrix(pass.device(), rows.rows, 1);
    for_each(pass.device(), windows.count, 1,
             detail::HideTargets{pass.draws(), batch.windows, batch.every.weights, share_, next, hidden.data});

    const Tensor blanks = pass.constant(hidden), asked = nn::gather(blanks, next);
    const Tensor count = nn::repeated(nn::sum(asked, batch.row_weights), asked.rows);
    step.weigh_targets({(asked / count).data, asked.rows});
    return {nn::gather(step.encoder().fill_in(rows, windows, blanks), next)};
  }

 private:
  float share_;
};

}  // namespace cdib
