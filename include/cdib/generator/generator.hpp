#pragma once

#include <concepts>

#include "cdib/nn/nn.hpp"

namespace cdib {

/// Another version of a batch's histories, for the encoder to read.
template <class Tensor>
struct View {
  Tensor inputs{};
  nn::Windows windows{};          // the batch's number of them; a view that isn't aligned may add spare ones
  bool past_input_stage = false;  // it goes straight into the encoder's layers
  bool refined = true;  // false keeps it from the encoder's `refine`, as a view with other rows than the batch must
};

/// A generator makes the second view.
///   masked                   it uses the model's mask; otherwise the mask slot must be None
///   aligned                  each position of a view stands for the same one of the history, and depends on no later
///                            one; otherwise views are scored at their last position alone
///   generator(step, mask)    an array of views. It may add losses of its own to the step.
template <class G, class Step, class Mask>
concept GeneratorPolicy = std::constructible_from<G, nn::Builder> &&
    requires(const G generator, Step& step, const Mask& mask) {
  std::bool_constant<G::masked>{};
  std::bool_constant<G::aligned>{};
  { generator(step, mask)[0] } -> std::convertible_to<View<nn::TensorOf<Step>>>;
};

}  // namespace cdib
