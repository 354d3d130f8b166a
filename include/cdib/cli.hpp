#pragma once

// The cdib command for your own variants. Link cdib::cli, which holds its subcommands.
#include <filesystem>
#include <tuple>
#include <type_traits>
#include <vector>

#include "cdib/train.hpp"

namespace cdib {
namespace detail {

/// All that the command knows of its variants' types.
struct Repertoire {
  std::vector<Method> methods;
  Recommender (*load)(const std::filesystem::path&);
  Trained (*load_whole)(const std::filesystem::path&);
  void (*claim_processor)(const Cluster&);
};

template <class... Models>
Repertoire repertoire_of() {
  return {{method_of<Models>()...},
          &Recommender::load<typename ServedPart<Models>::Type...>,
          &Trained::load<typename ServedPart<Models>::Type...>,
          &std::tuple_element_t<0, std::tuple<Models...>>::Backend::Device::Link::claim};
}

/// `on_cuda` gives the same variants for `--backend cuda`, or throws. It may be null.
int run_command(int argc, char** argv, Repertoire repertoire, Repertoire (*on_cuda)());

}  // namespace detail

/// Runs the command with these variants, of which the first is the default, and returns its exit code.
template <class First, class... Others>
int cli_main(int argc, char** argv) {
  return detail::run_command(argc, argv, detail::repertoire_of<First, Others...>(), nullptr);
}

}  // namespace cdib
