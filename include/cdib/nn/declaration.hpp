#pragma once

#include <concepts>
#include <type_traits>

namespace cdib {

/// The const members that a policy may have beside its slot's. docs/policies.md has their signatures.
enum class Hook {
  // In any slot:
  warm_up,     ///< How many epochs train on the prediction alone.
  on_epoch,    ///< Updates states before an epoch's first step.
  after_step,  ///< Updates states once the weights have moved.
  add_losses,  ///< Adds terms to each step, such as a penalty on weights.
  diagnose,    ///< Measures a trained model, for a comparison's report.
  // In one slot:
  refine,  ///< An encoder changes its states by what the item vectors don't tell.
  embed,   ///< A head or an encoder makes the encoder's inputs, in place of the item table's rows.
  table,   ///< A head makes what queries are multiplied by, once, when a model is loaded.
  teacher  ///< An objective has an `nn::Teacher` encode the views too.
};

/// A policy's public `using Declared = Declaration<ItsOwnClass, Hook::...>`. A class that derives from a policy is
/// thereby told from its base. A declared policy doesn't compile unless it has exactly these hooks, and it reads its
/// settings when it is constructed.
template <class Self, Hook... Hooks>
struct Declaration {
  using Policy = Self;

  template <class Other>
  using For = Declaration<Other, Hooks...>;

  static constexpr bool has([[maybe_unused]] Hook hook) { return ((hook == Hooks) || ...); }
};

namespace detail {

enum class Slot { encoder, generator, objective, head, other };

template <class Policy>
concept DeclaresItself = std::same_as<typename Policy::Declared::Policy, Policy>;

template <class Self, class Base>
struct Inherited {
  using Type = void;
};

template <class Self, DeclaresItself Base>
struct Inherited<Self, Base> {
  using Type = typename Base::Declared::template For<Self>;
};

}  // namespace detail

/// For a template that derives from any policy: that policy's hooks, or no declaration if it has none.
template <class Self, class Base>
using DeclarationOver = typename detail::Inherited<Self, Base>::Type;

}  // namespace cdib
