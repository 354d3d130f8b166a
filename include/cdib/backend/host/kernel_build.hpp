#pragma once

#include "cdib/backend/host/device.hpp"
#include "cdib/core/compiled.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

CDIB_ENGINE KernelBuild kernel_build(Device& /*device*/) {
  KernelBuild build;
#if defined(__AVX512F__)
  build.vectors = "AVX-512";
#elif defined(__AVX2__)
  build.vectors = "AVX2";
#elif defined(__x86_64__)
#ifdef __AVX__
  build.vectors = "AVX";
#else
  build.vectors = "SSE2";
#endif
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    build.why_slow = "leaves the processor's AVX2 unused; link cdib::compiled or cdib::native";
#elif defined(__ARM_NEON)
  build.vectors = "NEON";
#endif
  return build;
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
