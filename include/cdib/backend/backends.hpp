#pragma once

#include <string_view>

// The host's kernels differ with the vector width and with OpenMP. Each kind has a namespace of its own, and so has
// whatever is instantiated for it, so that one program can link files built with different flags.
#if defined(__AVX512F__)
#define CDIB_WITH_VECTORS(name) name##_512
#elif defined(__AVX2__)
#define CDIB_WITH_VECTORS(name) name##_avx2
#elif defined(__AVX__)
#define CDIB_WITH_VECTORS(name) name##_256
#else
#define CDIB_WITH_VECTORS(name) name##_128
#endif
#if defined(CDIB_COMPILED)
#define CDIB_HOST_BUILD compiled  // its kernels were built once, whatever the flags of the file that calls them
#elif defined(_OPENMP)
#define CDIB_HOST_BUILD CDIB_WITH_VECTORS(threaded)
#else
#define CDIB_HOST_BUILD CDIB_WITH_VECTORS(serial)
#endif

namespace cdib {
namespace detail {
namespace host::inline CDIB_HOST_BUILD {
class Device;
}
namespace cuda {
class Device;
}

struct DeviceOptions {
  int threads = 0;  // 0: all of them
  bool tf32 = false;
};

/// How the kernels in use were compiled.
struct KernelBuild {
  const char* vectors = "none";
  const char* why_slow = nullptr;  // completes "this build ..."
};
}  // namespace detail

/// Runs on the processor's cores. Its code is in "cdib/backend/host.hpp".
inline namespace CDIB_HOST_BUILD {
struct Host {
  using Device = detail::host::Device;
  static constexpr std::string_view name = "host";
};
}

/// Runs on an NVIDIA GPU. Its code is in "cdib/backend/cuda.hpp", for nvcc.
struct Cuda {
  using Device = detail::cuda::Device;
  static constexpr std::string_view name = "cuda";
};

template <class B>
concept BackendPolicy = requires {
  typename B::Device;
  std::string_view{B::name};
};

}  // namespace cdib
