// Built once for each instruction set, with CDIB_BUILDING_KERNELS as the table's name. -fwhole-program makes all else
// local, so the linker can't give other code a copy of an inline function that needs wider vectors.
#include "kernel_table.hpp"

#ifdef CDIB_BUILDING_KERNELS
namespace cdib::detail::host::inline CDIB_HOST_BUILD {

#define CDIB_ADDRESS(name) &host::name,
[[gnu::externally_visible]] extern constinit const KernelTable CDIB_BUILDING_KERNELS{
    CDIB_FOR_EACH_KERNEL(CDIB_ADDRESS)};

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
#endif
