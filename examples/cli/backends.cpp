#include "backends.hpp"

#include <utility>

namespace cdib::cli {
namespace {

detail::Repertoire first_backend;
detail::Repertoire (*cuda_backend)() = nullptr;

}  // namespace

const Method& Backend::method(std::string_view name) const {
  for (const Method& one : methods) {
    if (one.name == name) return one;
  }
  throw InputError("unknown model '" + std::string(name) + "'; the subcommand `models` lists them");
}

std::vector<std::string> Backend::names() const {
  std::vector<std::string> all;
  all.reserve(methods.size());
  for (const Method& one : methods) all.push_back(one.name);
  return all;
}

void set_backends(detail::Repertoire first, detail::Repertoire (*on_cuda)()) {
  const Backend backend{first};
  for (const Method& one : backend.methods) {
    if (&backend.method(one.name) != &one)
      throw Error("two variants are named '" + one.name + "'; make each a struct with a `name` of its own");
  }
  first_backend = std::move(first);
  cuda_backend = on_cuda;
}

Backend backend_named(std::string_view name) {
  if (name == "host") return {first_backend};
  if (cuda_backend != nullptr) return {cuda_backend()};
  throw InputError("this program has no --backend: its variants run where the types in its cli_main say");
}

}  // namespace cdib::cli
