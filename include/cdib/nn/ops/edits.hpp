#pragma once

#include "cdib/nn/ops/arithmetic.hpp"
#include "cdib/nn/ops/shapes.hpp"

// Random edits of a list of items. They leave a row's first two draws to their caller.
namespace cdib::detail {

/// Chooses exactly `wanted` of `places` places, or all of them, with every such set as likely as another.
struct Choice {
  RandomRow draw;
  int places, wanted;

  /// Ask for each place once, in order.
  CDIB_SHARED bool takes(int place) {
    const bool taken = place < places && draw.below(2 + place, places - place) < wanted;
    wanted -= taken ? 1 : 0;
    return taken;
  }
};

/// A hidden item is listed as its complement, which is negative.
CDIB_SHARED int hidden_item(int item) { return ~item; }

CDIB_SHARED void hide_some(RandomRow draw, int* items, int length, int count) {
  Choice choice{draw, length, count};
  for (int i = 0; i < length; ++i) items[i] = choice.takes(i) ? hidden_item(items[i]) : items[i];
}

CDIB_SHARED void shuffle_items(RandomRow draw, int* items, int length) {
  for (int i = length - 1; i > 0; --i) {
    const int other = draw.below(2 + i, i + 1);
    const int item = items[i];
    items[i] = items[other];
    items[other] = item;
  }
}

struct FindHidden {
  Indices listed;
  int* items;
  float* hidden;

  CDIB_SHARED void operator()(int r, int /*c*/) const {
    items[r] = listed[r] < 0 ? hidden_item(listed[r]) : listed[r];
    hidden[r] = listed[r] < 0 ? 1 : 0;
  }
};

/// The learned vector that stands for a hidden item. It is never scored.
class MaskToken {
 public:
  explicit MaskToken(const nn::Builder& builder) : weight_(builder.weight("blank", 1, builder.width())) {}

  /// The vectors of items of which some are hidden.
  template <class Step, class Tensor = nn::TensorOf<Step>>
  Tensor vectors(Step& step, Indices listed) const {
    const Tensor token = step[weight_];
    auto& device = token.pass->device();
    const Matrix hidden = take_matrix(device, listed.count, 1);
    const FindHidden found{listed, device.template take<int>(listed.count), hidden.data};
    for_each(device, listed.count, 1, found);
    const Tensor items = step.inputs_of({found.items, listed.count});
    return nn::blend(items, nn::repeated(token, listed.count), token.pass->constant(hidden));
  }

 private:
  nn::Weight weight_;
};

}  // namespace cdib::detail

namespace cdib::nn {
using detail::Choice;
using detail::hidden_item;
using detail::hide_some;
using detail::MaskToken;
using detail::shuffle_items;
}  // namespace cdib::nn
