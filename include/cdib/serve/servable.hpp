#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/core/type_name.hpp"
#include "cdib/encoder/transformer.hpp"
#include "cdib/serve/scorers.hpp"

namespace cdib::detail {

/// What serving knows of a model's type.
struct Servable {
  std::string_view encoder{}, head{};  // their names, which a derived class may share with its base
  std::string classes{};               // what tells it from that base
  Scorers (*scorers)(const TensorFile&, const Settings&, const std::shared_ptr<const Catalogue>&) = nullptr;
};

/// Compilers differ in which template arguments they spell out, and a declared policy's name tells those apart.
template <class Policy>
std::string identity_of() {
  const std::string name = type_name<Policy>();
  return DeclaresItself<Policy> ? name.substr(0, name.find('<')) : name;
}

template <class Model>
Scorers scorers_of(const TensorFile& file, const Settings& settings,
                   const std::shared_ptr<const Catalogue>& catalogue) {
  if constexpr (IsCountBased<Model>) check_tunables(Model::CountMethod::tunables(), settings);
  Scorers scorers = make_scorers<typename Model::Backend::Device>(loader_of<Model>(), file, settings, catalogue);
  if constexpr (HasLiveRule<Model>) scorers.live_rule = Model::CountMethod::live_rule(settings);
  return scorers;
}

template <class Model>
Servable servable_of() {
  if constexpr (Learned<Model>) {
    using Encoder = typename Model::Encoder;
    using Head = typename Model::Head;
    return {Encoder::name, Head::name, identity_of<Encoder>() + ' ' + identity_of<Head>(),
            &scorers_of<typename ServedPart<Model>::Type>};
  } else if constexpr (IsCountBased<Model>) {
    return {.head = Model::CountMethod::name, .scorers = &scorers_of<Model>};
  } else {
    return {.scorers = &scorers_of<Model>};
  }
}

/// Adds the types that `load` knows without being told.
template <class Backend>
std::vector<Servable> with_defaults(std::vector<Servable> named) {
  named.push_back(servable_of<Plain<Transformer, Softmax, Backend>>());
  named.push_back(servable_of<PopularityOn<Backend>>());
  return named;
}

#if !CDIB_DEFINES_ENGINE && !defined(__CUDACC__)
extern template Scorers scorers_of<Plain<Transformer>>(const TensorFile&, const Settings&,
                                                       const std::shared_ptr<const Catalogue>&);
extern template std::vector<Servable> with_defaults<Host>(std::vector<Servable>);
#endif

/// `Models`, and then the defaults on the first one's backend.
template <class Default, class... Models>
std::vector<Servable> servables() {
  using Backend = std::tuple_element_t<0, std::tuple<typename Models::Backend..., Default>>;
  return with_defaults<Backend>({servable_of<Models>()...});
}

}  // namespace cdib::detail
