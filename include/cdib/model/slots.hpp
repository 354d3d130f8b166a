#pragma once

#include <concepts>
#include <span>
#include <string_view>
#include <type_traits>

#include "cdib/backend/device.hpp"
#include "cdib/encoder/encoder.hpp"
#include "cdib/generator/generator.hpp"
#include "cdib/head/head.hpp"
#include "cdib/mask/mask.hpp"
#include "cdib/model/hook_checks.hpp"
#include "cdib/model/model.hpp"
#include "cdib/model/step.hpp"
#include "cdib/objective/objective.hpp"

// Each check runs only if those before it passed, so that a wrong policy gets one message, which names what it lacks.

namespace cdib::detail {

template <class Policy>
concept Empty = std::same_as<Policy, None>;

template <class Model>
using BackboneOf = Backbone<typename Model::Encoder, typename Model::Head, typename Model::Items>;

template <class Model>
using StepOf = Step<typename Model::Backend::Device, BackboneOf<Model>>;

template <class>
inline constexpr bool never = false;

template <class P, class Tensor>
constexpr bool encoder_fits() {
  if constexpr (!std::constructible_from<P, nn::Builder>) {
    static_assert(never<P>, "cdib: the Encoder slot needs an EncoderPolicy, constructed from `const nn::Builder&`");
  } else if constexpr (!requires { std::string_view{P::name}; }) {
    static_assert(never<P>,
                  "cdib: the Encoder slot needs an EncoderPolicy, with `static constexpr std::string_view name`");
  } else if constexpr (!requires { std::bool_constant<P::causal>{}; }) {
    static_assert(never<P>, "cdib: the Encoder slot needs an EncoderPolicy, with `static constexpr bool causal`");
  } else if constexpr (!requires(const P policy, Tensor x, nn::Windows windows) {
                         { policy(x, windows, nn::Outputs{}) } -> std::same_as<Tensor>;
                       }) {
    static_assert(never<P>,
                  "cdib: the Encoder slot needs an EncoderPolicy, with `Tensor operator()(x, windows, outputs) const`");
  } else if constexpr (!requires(const P policy, Tensor x, nn::Windows windows) {
                         { policy.layers(x, windows, nn::Outputs{}) } -> std::same_as<Tensor>;
                       }) {
    static_assert(never<P>,
                  "cdib: the Encoder slot needs an EncoderPolicy, with `Tensor layers(x, windows, outputs) const`");
  } else if constexpr (!EncoderPolicy<P, Tensor>) {
    static_assert(never<P>,
                  "cdib: the Encoder slot needs an EncoderPolicy, with `Tensor with_positions(x, windows) const`");
  } else {
    return true;
  }
  return false;
}

template <class P, class Step, class Tensor = nn::TensorOf<Step>>
constexpr bool head_fits() {
  if constexpr (!std::constructible_from<P, nn::Builder>) {
    static_assert(never<P>, "cdib: the Head slot needs a HeadPolicy, constructed from `const nn::Builder&`");
  } else if constexpr (!requires { std::string_view{P::name}; }) {
    static_assert(never<P>, "cdib: the Head slot needs a HeadPolicy, with `static constexpr std::string_view name`");
  } else if constexpr (!requires(const P policy, Histories<Inference<DeviceOf<Step>>> histories) {
                         policy.logits(histories).states;
                       }) {
    static_assert(never<P>, "cdib: the Head slot needs a HeadPolicy, with `nn::Logits<Pass> logits(histories) const`");
  } else if constexpr (!HeadPolicy<P, Step>) {
    static_assert(never<P>, "cdib: the Head slot needs a HeadPolicy, with `auto loss(step, states, outputs) const`");
  } else {
    return true;
  }
  return false;
}

template <class P, class Pass>
constexpr bool item_source_fits() {
  if constexpr (!std::constructible_from<P, nn::Builder>) {
    static_assert(never<P>, "cdib: the Items slot needs an ItemSourcePolicy, constructed from `const nn::Builder&`");
  } else if constexpr (!ItemSourcePolicy<P, Pass>) {
    static_assert(
        never<P>,
        "cdib: the Items slot needs an ItemSourcePolicy, with `nn::Tensor<Pass> operator()(pass, rows) const`");
  } else {
    return true;
  }
  return false;
}

template <class P, class Step>
constexpr bool mask_fits() {
  if constexpr (Empty<P>) {
    return true;
  } else if constexpr (!std::constructible_from<P, nn::Builder>) {
    static_assert(never<P>, "cdib: the Mask slot needs None or a MaskPolicy, constructed from `const nn::Builder&`");
  } else if constexpr (!requires { std::bool_constant<P::causal>{}; }) {
    static_assert(never<P>, "cdib: the Mask slot needs None or a MaskPolicy, with `static constexpr bool causal`");
  } else if constexpr (!MaskPolicy<P, Step>) {
    static_assert(never<P>,
                  "cdib: the Mask slot needs None or a MaskPolicy, with `Tensor operator()(step, tokens) const`");
  }
  return MaskPolicy<P, Step>;
}

template <class P, class Step, class Mask>
constexpr bool generator_fits() {
  if constexpr (!std::constructible_from<P, nn::Builder>) {
    static_assert(never<P>, "cdib: the Generator slot needs a GeneratorPolicy, constructed from `const nn::Builder&`");
  } else if constexpr (!requires { std::bool_constant<P::masked>{}; }) {
    static_assert(never<P>, "cdib: the Generator slot needs a GeneratorPolicy, with `static constexpr bool masked`");
  } else if constexpr (!requires { std::bool_constant<P::aligned>{}; }) {
    static_assert(never<P>, "cdib: the Generator slot needs a GeneratorPolicy, with `static constexpr bool aligned`");
  } else if constexpr (!GeneratorPolicy<P, Step, Mask>) {
    static_assert(never<P>,
                  "cdib: the Generator slot needs a GeneratorPolicy, with `std::array<View<Tensor>, N> "
                  "operator()(step, mask) const`");
  } else {
    return true;
  }
  return false;
}

template <class P, class Step>
constexpr bool objective_fits() {
  if constexpr (!std::constructible_from<P, nn::Builder>) {
    static_assert(never<P>, "cdib: the Objective slot needs an ObjectivePolicy, constructed from `const nn::Builder&`");
  } else if constexpr (!ObjectivePolicy<P, Step>) {
    static_assert(
        never<P>,
        "cdib: the Objective slot needs an ObjectivePolicy, with `void operator()(step, original, views) const`");
  } else {
    return true;
  }
  return false;
}

template <class Mask, class Generator, class Objective, class Step>
constexpr bool second_view_fits() {
  if constexpr (!mask_fits<Mask, Step>()) {
    return false;
  } else if constexpr (Empty<Generator>) {
    constexpr bool plain = Empty<Mask> && Empty<Objective>;
    static_assert(plain, "cdib: the Generator slot is None, so the Mask and Objective slots must be None too");
    return plain;
  } else if constexpr (generator_fits<Generator, Step, Mask>() && objective_fits<Objective, Step>()) {
    static_assert(!Generator::masked || !Empty<Mask>, "cdib: the Mask slot is None, but this generator needs a mask");
    static_assert(Generator::masked || Empty<Mask>,
                  "cdib: the Mask slot must be None, since this generator uses no mask");
    return Generator::masked != Empty<Mask>;
  }
  return false;
}

template <class Model, class Step = StepOf<Model>, class Device = typename Model::Backend::Device>
constexpr void check_all_hooks() {
  using Augmenter = typename Model::Augmenter;
  if constexpr (DeclaresItself<Augmenter>)
    static_assert(std::is_same_v<typename Augmenter::Declared, Declaration<Augmenter>>,
                  "cdib: an augmenter has no hooks");
  check_hooks<typename Model::Items, Slot::other, Step, Device>();
  check_hooks<typename Model::Encoder, Slot::encoder, Step, Device>();
  check_hooks<typename Model::Head, Slot::head, Step, Device>();
  check_hooks<typename TaskOf<typename Model::Encoder>::Type, Slot::other, Step, Device>();
  check_hooks<typename Model::Mask, Slot::other, Step, Device>();
  check_hooks<typename Model::Generator, Slot::generator, Step, Device>();
  check_hooks<typename Model::Objective, Slot::objective, Step, Device>();
}

template <class Backend>
concept IsCompiledHere = BackendPolicy<Backend> && HasOperations<typename Backend::Device>;

template <class Model>
constexpr bool policies_fit() {
  using Encoder = typename Model::Encoder;
  static_assert(IsCompiledHere<typename Model::Backend>,
                "cdib: the Backend slot needs Host or Cuda, or a Device with all operations; only nvcc compiles Cuda");
  if constexpr (IsCompiledHere<typename Model::Backend>) {
    using Pass = Tape<typename Model::Backend::Device>;
    if constexpr (encoder_fits<Encoder, nn::Tensor<Pass>>() && item_source_fits<typename Model::Items, Pass>()) {
      if constexpr (head_fits<typename Model::Head, StepOf<Model>>()) {
        static_assert(!TaskOf<Encoder>::Type::hides_targets || Empty<typename Model::Generator>,
                      "cdib: the Generator slot must be None, since this encoder's states may have seen their targets");
        if constexpr (second_view_fits<typename Model::Mask, typename Model::Generator, typename Model::Objective,
                                       StepOf<Model>>()) {
          check_all_hooks<Model>();
          return true;
        }
      }
    }
  }
  return false;
}

}  // namespace cdib::detail
