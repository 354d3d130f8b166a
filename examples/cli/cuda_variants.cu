#include "cdib/cli/registry.hpp"
#include "cdib/methods/all.hpp"

extern "C" const cdib::detail::Registry cdib_cuda_variants =
    cdib::detail::registry_on<cdib::Cuda>(std::tuple_cat(cdib::variants, cdib::text_variants));
