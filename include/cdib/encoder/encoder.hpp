#pragma once

#include <concepts>
#include <string_view>

#include "cdib/nn/attention.hpp"
#include "cdib/nn/tensor.hpp"
#include "cdib/nn/weights.hpp"

namespace cdib {

/// An encoder turns the item vectors of some histories into states.
///   name                                 identifies it in model files
///   causal                               no state depends on a later position; otherwise only the last is a target
///   encoder(x, windows, outputs)         the states
///   with_positions(x, windows)           x and whatever marks its positions: what a mask reads
///   layers(x, windows, outputs)          the states, from vectors that have already passed the input stage
template <class E, class Tensor>
concept EncoderPolicy = std::constructible_from<E, nn::Builder> &&
    requires(const E encoder, Tensor x, nn::Windows windows, nn::Outputs outputs) {
  std::string_view{E::name};
  std::bool_constant<E::causal>{};
  { encoder(x, windows, outputs) } -> std::same_as<Tensor>;
  { encoder.with_positions(x, windows) } -> std::same_as<Tensor>;
  { encoder.layers(x, windows, outputs) } -> std::same_as<Tensor>;
};

}  // namespace cdib
