#pragma once

#include <concepts>
#include <type_traits>

#include "cdib/encoder/encoder.hpp"
#include "cdib/model/first_release.hpp"
#include "cdib/nn/diagnosis.hpp"
#include "cdib/nn/hook_context.hpp"

// All that is optional in a policy: how each hook is called, and each trait's default.

namespace cdib::detail {

// A hook runs if it can be called on a const policy. `check_hooks` has ruled out that one can't, but was meant to.

template <class Policy, Hook Which, Slot Where>
concept MayHave = DeclaresItself<std::remove_const_t<Policy>> || undeclared::may_have(Which, Where);

template <class Policy, Slot Where>
concept WarmsUp = MayHave<Policy, Hook::warm_up, Where> && requires(Policy policy) {
  { policy.warm_up() } -> std::convertible_to<int>;
};

template <class Policy, class Device>
concept ActsOnEpochs = requires(Policy policy, const nn::HookContext<Device> context,
                                const nn::Epoch<nn::Tensor<Tape<Device>>> epoch) {
  policy.on_epoch(context, epoch);
};

template <class Policy, class Device>
concept ActsAfterSteps = requires(Policy policy, const nn::HookContext<Device> context) {
  policy.after_step(context);
};

template <class Policy, class Step, Slot Where>
concept AddsLosses = MayHave<Policy, Hook::add_losses, Where> && requires(Policy policy, Step& step) {
  policy.add_losses(step);
};

template <class Policy>
concept Diagnoses = requires(Policy policy, const nn::DiagnosisContext context) {
  { policy.diagnose(context) } -> std::same_as<nn::Diagnosis>;
};

template <class Encoder, class Tensor>
concept Refines = requires(Encoder encoder, Encoded<Tensor>& encoded, Source<Tensor> source) {
  encoder.refine(encoded, source);
};

template <class Policy, class Pass, Slot Where = Slot::head>
concept Embeds = MayHave<Policy, Hook::embed, Where> &&
    requires(Policy policy, Pass& pass, Indices items, Windows windows) {
  policy.embed(pass, items, windows);
};

template <class Head, class Pass>
concept MakesTable = requires(Head head, Pass& pass) {
  head.table(pass);
};

template <class Objective>
concept HasTeacher = requires(Objective objective) {
  objective.teacher();
};

template <class Policy>
concept ReadsAllItems = Policy::reads_all_items;

template <class Head>
concept HasOwnScores = Head::has_own_scores;

template <class Head>
concept HasRepeatBias = Head::has_repeat_bias;

template <class Encoder>
concept FineTunesText = requires {
  &Encoder::text_recipe;
};

template <class Head>
concept GivesLogits = (DeclaresItself<Head> && Head::gives_logits) ||
                      (!DeclaresItself<Head> && undeclared::gives_logits<Head>);

}  // namespace cdib::detail
