#include "variants.hpp"

#include "cdib/methods/all.hpp"

cdib::detail::Registry host_variants() {
  return cdib::detail::registry_on<cdib::Host>(std::tuple_cat(cdib::variants, cdib::text_variants));
}
