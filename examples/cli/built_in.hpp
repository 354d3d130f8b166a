#pragma once

#include <tuple>

#include "cdib/cli.hpp"

namespace cdib::cli {

template <class Tag>
detail::Repertoire built_in_variants() {
  const auto on_backend = []<class... Models>(const Variant<Models>&... /*variants*/) {
    return detail::repertoire_of<typename Models::template on<Tag>...>();
  };
  return std::apply(on_backend, variants);
}

}  // namespace cdib::cli
