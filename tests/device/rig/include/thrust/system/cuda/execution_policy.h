#pragma once

// Stands in for Thrust's CUDA policy, with one that puts a loop on the rig's stream for Thrust's host system to run.

#include <cuda_runtime.h>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>

#include <type_traits>

namespace rig {

struct OnStream : thrust::device_execution_policy<OnStream> {
  cudaStream_t stream;

  constexpr explicit OnStream(cudaStream_t chosen = nullptr) : stream(chosen) {}
  static OnStream on(cudaStream_t chosen) { return OnStream(chosen); }
};

/// The second half goes first, so that a loop which depends on its order shows.
template <class Iterator, class Size, class Function>
Iterator for_each_n(OnStream policy, Iterator first, Size count, Function function) {
  static_assert(std::is_trivially_copyable_v<Function> && sizeof(Function) <= 4000);
  break_host_pointers(&function, sizeof function);
  enqueue(policy.stream, [=] {
    const auto call = [&](Size i) { function(first[i < count / 2 ? count - count / 2 + i : i - count / 2]); };
    thrust::for_each_n(thrust::device, first, count, call);
  });
  return first + count;
}

}  // namespace rig

namespace thrust::cuda {
inline const rig::OnStream par_nosync;
}
