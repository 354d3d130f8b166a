#pragma once

#include <concepts>
#include <tuple>
#include <vector>

#include "cdib/text/embedder.hpp"
#include "cdib/train/method.hpp"

// cdib::cli and cdib::compiled define CDIB_COMPILED_COMMAND, and hold the functions that have this mark.
#ifdef CDIB_COMPILED_COMMAND
#define CDIB_COMMAND
#else
#define CDIB_COMMAND inline
#endif

namespace cdib::detail {

/// All that the command knows of its variants' types.
struct Registry {
  std::vector<Method> methods;
  std::vector<Servable> types;  // that a model file may have
  void (*claim_processor)(const Cluster&);
  EmbedderMaker make_embedder;
  KernelBuild kernels{};
};

template <class... Models>
Registry registry_of() {
  using Device = typename std::tuple_element_t<0, std::tuple<Models...>>::Backend::Device;
  Registry registry{{method_of<Models>()...},
                    servables<Host, typename ServedPart<Models>::Type...>(),
                    &Device::Link::claim,
                    &make_embedder<Device>};
  if constexpr (std::same_as<Device, Host::Device>) {
    Device device({.threads = 1});
    registry.kernels = kernel_build(device);
  }
#ifndef __OPTIMIZE__
  registry.kernels.why_slow = "is not optimised; set CMAKE_BUILD_TYPE to Release";
#endif
  return registry;
}

template <class Backend, class... Models>
Registry registry_on(const std::tuple<Variant<Models>...>& /*variants*/) {
  return registry_of<typename Models::template on<Backend>...>();
}

}  // namespace cdib::detail
