#pragma once

#include "cdib/backend/host.hpp"
#include "cdib/methods/prefergrow/exponentials_on_host.hpp"

// clang-format off
#define CDIB_FOR_EACH_KERNEL(X)                                                                                   \
  X(kernel_build) X(adam) X(attention) X(attention_backward) X(folded_attention) X(cross_entropy) X(gru)          \
  X(gru_backward) X(linear) X(linear_backward) X(norm) X(norm_backward) X(index_items) X(quantise_items)          \
  X(bound_dots) X(all_dots) X(score_pairs) X(rank_targets) X(top_items) X(sum_exponentials) X(estimate_cross_entropy)
// clang-format on

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// The kernels for one instruction set.
struct KernelTable {
#define CDIB_MEMBER(name) decltype(&host::name) name;
  CDIB_FOR_EACH_KERNEL(CDIB_MEMBER)
#undef CDIB_MEMBER
};

[[gnu::visibility("hidden")]] extern const KernelTable kernels_v1, kernels_v3, kernels_v4;  // by the levels of x86-64

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
