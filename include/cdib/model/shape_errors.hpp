#pragma once

#include <string>

#include "cdib/core/type_name.hpp"
#include "cdib/nn/autograd/tensor.hpp"

namespace cdib::detail {

[[noreturn, gnu::cold]] inline void blame(const char* slot, const char* signature, const ShapeError& error) {
  throw Error(concat("the ", slot, ' ', type_in(signature), ": ", error.what()));
}

/// Gives `work()`. A shape error is put down to this policy, unless one that it calls has taken the blame.
template <class Policy, class Work>
auto in_policy(const char* slot, const Work& work) {
  try {
    return work();
  } catch (const ShapeError& error) {
    blame(slot, signature_with<Policy>(), error);
  }
}

}  // namespace cdib::detail
