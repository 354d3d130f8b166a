#pragma once

#include <type_traits>

#include "cdib/model/hooks.hpp"

// No hook is silently left uncalled.

namespace cdib::detail {

struct HookNames {
  int on_epoch, after_step;
};

/// Here those names are ambiguous if the policy has such members, whatever their signatures.
template <class Policy>
struct WithHookNames : std::conditional_t<std::is_final_v<Policy>, std::false_type, Policy>, HookNames {};

template <class Policy>
constexpr bool declares(Hook hook) {
  if constexpr (DeclaresItself<Policy>) return Policy::Declared::has(hook);
  return false;
}

// A macro, since an assertion's message must be a literal.
#define CDIB_CHECK_HOOK(hook, signature, in_its_slot, callable, present)                                   \
  if constexpr (!(in_its_slot)) {                                                                          \
    static_assert(!declares<Policy>(Hook::hook), "cdib: the hook " #hook " is never called in this slot"); \
  } else if constexpr (callable) {                                                                         \
    static_assert(declares<Policy>(Hook::hook) || !DeclaresItself<Policy>,                                 \
                  "cdib: the policy has the hook " #hook ", so its Declaration needs Hook::" #hook);       \
  } else {                                                                                                 \
    static_assert(!declares<Policy>(Hook::hook) && !(present),                                             \
                  "cdib: the hook " #hook " must be public and const, as in `" signature " const`");       \
  }

template <class Policy, Slot Where, class Step, class Device>
constexpr void check_hooks() {
  using Tensor = nn::TensorOf<Step>;
  if constexpr (requires { typename Policy::Declared::Policy; }) {
    static_assert(std::is_base_of_v<typename Policy::Declared::Policy, Policy>,
                  "cdib: a policy's Declaration must name its own class");
  }
  CDIB_CHECK_HOOK(warm_up, "int warm_up()", true, (WarmsUp<const Policy, Where>), (WarmsUp<Policy, Where>))
  CDIB_CHECK_HOOK(on_epoch, "void on_epoch(const nn::HookContext<Device>&, const nn::Epoch<Tensor>&)", true,
                  (ActsOnEpochs<const Policy, Device>),
                  (ActsOnEpochs<Policy, Device> || !requires { &WithHookNames<Policy>::on_epoch; }))
  CDIB_CHECK_HOOK(after_step, "void after_step(const nn::HookContext<Device>&)", true,
                  (ActsAfterSteps<const Policy, Device>),
                  (ActsAfterSteps<Policy, Device> || !requires { &WithHookNames<Policy>::after_step; }))
  CDIB_CHECK_HOOK(add_losses, "void add_losses(Step&)", true, (AddsLosses<const Policy, Step, Where>),
                  (AddsLosses<Policy, Step, Where>))
  CDIB_CHECK_HOOK(diagnose, "nn::Diagnosis diagnose(const nn::DiagnosisContext&)", true, (Diagnoses<const Policy>),
                  (Diagnoses<Policy>))
  CDIB_CHECK_HOOK(refine, "void refine(Encoded<Tensor>&, const Source<Tensor>&)", Where == Slot::encoder,
                  (Refines<const Policy, Tensor>), (Refines<Policy, Tensor>))
  CDIB_CHECK_HOOK(embed, "nn::Tensor<Pass> embed(Pass&, nn::Indices, const nn::Windows&)",
                  Where == Slot::head || Where == Slot::encoder,
                  (Embeds<const Policy, Tape<Device>, Where> || Embeds<const Policy, Inference<Device>, Where>),
                  (Embeds<Policy, Tape<Device>, Where> || Embeds<Policy, Inference<Device>, Where>))
  CDIB_CHECK_HOOK(table, "nn::Tensor<Pass> table(Pass&)", Where == Slot::head,
                  (MakesTable<const Policy, Inference<Device>>), (MakesTable<Policy, Inference<Device>>))
  CDIB_CHECK_HOOK(teacher, "const nn::Teacher& teacher()", Where == Slot::objective, (HasTeacher<const Policy>),
                  (HasTeacher<Policy>))
}

#undef CDIB_CHECK_HOOK

}  // namespace cdib::detail
