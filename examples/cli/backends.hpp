#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cdib/cli.hpp"

namespace cdib::cli {

/// The program's variants on one backend. Its `main` compiles them, so the subcommands need not.
struct Backend : detail::Repertoire {
  const Method& method(std::string_view name) const;
  std::vector<std::string> names() const;
};

/// Before anything else.
void set_backends(detail::Repertoire first, detail::Repertoire (*on_cuda)());

/// "host" or "cuda". Throws if the command was built without it.
Backend backend_named(std::string_view name);

}  // namespace cdib::cli
