#pragma once

#include <concepts>

#include "cdib/encoder/encoder.hpp"
#include "cdib/generator/generator.hpp"
#include "cdib/head/head.hpp"
#include "cdib/mask/mask.hpp"
#include "cdib/model/model.hpp"
#include "cdib/model/step.hpp"
#include "cdib/objective/objective.hpp"

// Each check runs only if those before it passed, so that a wrong policy gets one short message.
namespace cdib::detail {

template <class Policy>
concept Empty = std::same_as<Policy, None>;

template <class Mask, class Generator, class Objective, class Step>
constexpr bool second_view_fits() {
  constexpr bool mask_fits = Empty<Mask> || MaskPolicy<Mask, Step>;
  static_assert(mask_fits, "cdib: the Mask slot needs None or a MaskPolicy: see cdib/mask/mask.hpp");
  if constexpr (!mask_fits) {
    return false;
  } else if constexpr (Empty<Generator>) {
    constexpr bool plain = Empty<Mask> && Empty<Objective>;
    static_assert(plain, "cdib: the Generator slot is None, so the Mask and Objective slots must be None too");
    return plain;
  } else {
    constexpr bool generator_fits = GeneratorPolicy<Generator, Step, Mask>;
    constexpr bool objective_fits = ObjectivePolicy<Objective, Step>;
    static_assert(generator_fits, "cdib: the Generator slot needs a GeneratorPolicy: see cdib/generator/generator.hpp");
    static_assert(objective_fits,
                  "cdib: the Objective slot needs an ObjectivePolicy: see cdib/objective/objective.hpp");
    if constexpr (generator_fits) {
      static_assert(!Generator::masked || !Empty<Mask>, "cdib: the Mask slot is None, but this generator needs a mask");
      static_assert(Generator::masked || Empty<Mask>,
                    "cdib: the Mask slot must be None, since this generator uses no mask");
      return objective_fits && Generator::masked != Empty<Mask>;
    } else {
      return false;
    }
  }
}

template <class Model>
constexpr bool policies_fit() {
  using Encoder = typename Model::Encoder;
  using Head = typename Model::Head;
  static_assert(BackendPolicy<typename Model::Backend>, "cdib: the Backend slot needs Host or Cuda");
  if constexpr (BackendPolicy<typename Model::Backend>) {
    using Device = typename Model::Backend::Device;
    using Tensor = nn::Tensor<Tape<Device>>;
    constexpr bool encoder_fits = EncoderPolicy<Encoder, Tensor>;
    constexpr bool head_fits = HeadPolicy<Head, Step<Device, Encoder, Head>>;
    static_assert(encoder_fits, "cdib: the Encoder slot needs an EncoderPolicy: see cdib/encoder/encoder.hpp");
    static_assert(head_fits, "cdib: the Head slot needs a HeadPolicy: see cdib/head/head.hpp");
    if constexpr (encoder_fits && head_fits) {
      static_assert(!TaskOf<Encoder>::Type::hides_targets || Empty<typename Model::Generator>,
                    "cdib: the Generator slot must be None, since this encoder's states may have seen their targets");
      return second_view_fits<typename Model::Mask, typename Model::Generator, typename Model::Objective,
                              Step<Device, Encoder, Head>>();
    }
  }
  return false;
}

}  // namespace cdib::detail
