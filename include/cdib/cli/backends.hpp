#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/cli/caller.hpp"
#include "cdib/cli/registry.hpp"

namespace cdib::detail::cli {

/// The program's variants on one backend. Its `main` compiles them, so the subcommands need not.
struct Backend : Registry {
  const Method& method(std::string_view name) const {
    for (const Method& one : methods) {
      if (one.name == name) return one;
    }
    throw InputError("unknown model '" + std::string(name) + "'; the subcommand `models` lists them");
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(methods.size());
    for (const Method& one : methods) all.push_back(one.name);
    return all;
  }

  Recommender load(const std::filesystem::path& path) const {
    if (const std::optional<Trained> given = caller().model(path)) return *given;
    return Recommender(serve(read_model(path, false), types));
  }

  Trained load_whole(const std::filesystem::path& path) const {
    if (const std::optional<Trained> given = caller().model(path)) return *given;
    const TensorFile file = read_model(path, true);
    return {serve(file, types), file, {}};
  }
};

inline Registry first_backend;
inline Registry (*cuda_backend)() = nullptr;

/// Before anything else.
inline void set_backends(Registry first, Registry (*on_cuda)()) {
  const Backend backend{first};
  for (const Method& one : backend.methods) {
    if (&backend.method(one.name) != &one)
      throw Error("two variants are named '" + one.name + "'; make each a struct with a `name` of its own");
  }
  first_backend = std::move(first);
  cuda_backend = on_cuda;
}

/// "host" or "cuda". Throws if the command was built without it.
inline Backend backend_named(std::string_view name) {
  if (name == "host") return {first_backend};
  if (cuda_backend != nullptr) return {cuda_backend()};
  throw InputError("this program has no --backend: its variants run where the types in its cli_main say");
}

}  // namespace cdib::detail::cli
