#pragma once

#include "cdib/cli/registry.hpp"

#ifndef CDIB_COMPILED_COMMAND
#include "cdib/cli/run_command.hpp"
#endif

namespace cdib {

#ifdef CDIB_COMPILED_COMMAND
namespace detail {
int run_command(int argc, char** argv, Registry registry, Registry (*on_cuda)());
}
#endif

/// Runs the command with these variants, of which the first is the default, and returns its exit code.
template <class First, class... Others>
int cli_main(int argc, char** argv) {
  return detail::run_command(argc, argv, detail::registry_of<First, Others...>(), nullptr);
}

}  // namespace cdib
