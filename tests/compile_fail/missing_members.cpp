// expect: a MaskPolicy, with `static constexpr bool causal`
// expect: a MaskPolicy, with `Tensor operator()(step, tokens) const`
// expect: an EncoderPolicy, with `static constexpr bool causal`
// expect: the hook on_epoch must be public and const
// expect: the hook after_step must be public and const
// expect: the hook warm_up must be public and const
// expect: the policy has the hook add_losses, so its Declaration needs Hook::add_losses
// expect: the hook refine is never called in this slot
#include "cdib/methods/cdib.hpp"
#include "cdib/train/fit.hpp"

using namespace cdib;

struct Constructed {
  explicit Constructed(const nn::Builder& /*builder*/) {}
};

struct WithoutCausal : Constructed {
  using Constructed::Constructed;
  static constexpr std::string_view name = "without-causal";
};

struct WithoutConst : Constructed {
  using Constructed::Constructed;
  static constexpr bool causal = true;

  template <class Step, class Tensor>
  Tensor operator()(Step& step, const Tensor& tokens);
};

struct HookWithoutConst : Gaussian {
  using Gaussian::Gaussian;

  template <class Context, class Epoch>
  void on_epoch(const Context& context, const Epoch& epoch);
};

struct HookWithoutItsContext : Softmax {
  using Softmax::Softmax;
  void after_step() const;
};

struct MisspelledHook : Gaussian {
  using Declared = Declaration<MisspelledHook, Hook::warm_up>;
  using Gaussian::Gaussian;
  int warmup() const;
};

struct UndeclaredHook : Gaussian {
  using Declared = Declaration<UndeclaredHook>;
  using Gaussian::Gaussian;

  template <class Step>
  void add_losses(Step& step) const;
};

struct HookOfAnotherSlot : Gaussian {
  using Declared = Declaration<HookOfAnotherSlot, Hook::refine>;
  using Gaussian::Gaussian;
};

void train_each(const Split& data) {
  fit<Cdib::with_mask<WithoutCausal>>(data);
  fit<Cdib::with_mask<WithoutConst>>(data);
  fit<Cdib::with_encoder<WithoutCausal>>(data);
  fit<Cdib::with_generator<HookWithoutConst>>(data);
  fit<Cdib::with_head<HookWithoutItsContext>>(data);
  fit<Cdib::with_generator<MisspelledHook>>(data);
  fit<Cdib::with_generator<UndeclaredHook>>(data);
  fit<Cdib::with_generator<HookOfAnotherSlot>>(data);
}
