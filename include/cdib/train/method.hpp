#pragma once

#include <functional>
#include <string>

#include "cdib/train/fit.hpp"

namespace cdib {

/// A variant whose type is hidden, so that a list can hold several.
struct Method {
  std::string name{};
  std::string summary{};
  std::function<Trained(const Split&, const Settings&, const FitOptions&)> fit{};
  detail::Introspection anatomy{};
  std::string title{};     ///< For the tables of a paper; the name, if it is empty.
  std::string revision{};  ///< For code outside this program: a comparison reuses only runs with the same.
};

/// A variant of your own is named "custom", unless it is a struct with a `name`, and perhaps a `summary` and a `title`.
template <class Model>
Method method_of() {
  const auto [name, summary, title] = detail::variant_of<Model>();
  return {std::string(name), std::string(summary), &fit<Model>, detail::introspection_of<Model>(), std::string(title)};
}

}  // namespace cdib
