// Makes each kernel an indirect function, which the loader binds to the widest build that the processor can run.
// They are hidden, since a shared library could not bind to those of its program, which is relocated later.
#include "kernel_table.hpp"

#ifdef CDIB_DISPATCH
namespace cdib::detail::host::inline CDIB_HOST_BUILD {
namespace {

const KernelTable& widest_kernels() {
  __builtin_cpu_init();  // this runs before any constructor
  return __builtin_cpu_supports("x86-64-v4")   ? kernels_v4
         : __builtin_cpu_supports("x86-64-v3") ? kernels_v3
                                               : kernels_v1;
}

}  // namespace

#define CDIB_INDIRECT(name)                                                                                        \
  extern "C" [[gnu::visibility("hidden")]] decltype(&name) cdib_resolve_##name() { return widest_kernels().name; } \
  [[gnu::ifunc("cdib_resolve_" #name), gnu::visibility("hidden")]] decltype(name) name;
CDIB_FOR_EACH_KERNEL(CDIB_INDIRECT)

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
#endif
