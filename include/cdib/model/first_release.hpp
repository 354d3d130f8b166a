#pragma once

#include <string_view>

#include "cdib/nn/declaration.hpp"

// The one adapter for policies without a declaration of their own, as all were in the first release. Their hooks are
// whichever members can be called as such, they may read any setting at any time, and their names say what they are.

namespace cdib::detail::undeclared {

/// In another slot, a member with one of these names may be a helper that the policy calls itself.
constexpr bool may_have(Hook hook, Slot slot) {
  return (hook != Hook::add_losses || slot == Slot::encoder) && (hook != Hook::warm_up || slot == Slot::generator) &&
         (hook != Hook::embed || slot == Slot::head);
}

template <class Head>
constexpr bool gives_logits = std::string_view(Head::name) == "softmax";

}  // namespace cdib::detail::undeclared
