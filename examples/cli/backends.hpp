#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "cdib/train.hpp"

namespace cdib::cli {

/// The library's templates, instantiated for one backend in a file of their own.
struct Backend {
  Trained (*fit)(std::string_view variant, const Split&, const Settings&, const FitOptions&);
  std::vector<detail::OwnSetting> (*own_settings)(std::string_view variant, const Settings&);
  Recommender (*load)(const std::filesystem::path&);
  Trained (*load_whole)(const std::filesystem::path&);
};

/// "host" or "cuda". Throws if the command was built without it.
Backend backend_named(std::string_view name);

template <class Tag>
Trained fit_variant(std::string_view name, const Split& data, const Settings& settings, const FitOptions& options) {
  Trained (*chosen)(const Split&, const Settings&, const FitOptions&) = nullptr;
  for_each_variant([&]<class Model>(const Variant<Model>& variant) {
    if (variant.name == name) chosen = &fit<typename Model::template on<Tag>>;
  });
  if (chosen == nullptr) throw InputError("unknown model '" + std::string(name) + "'; `cdib models` lists them");
  return chosen(data, settings, options);
}

template <class Tag>
std::vector<detail::OwnSetting> own_settings_of_variant(std::string_view name, const Settings& settings) {
  std::vector<detail::OwnSetting> own;
  for_each_variant([&]<class Model>(const Variant<Model>& variant) {
    if (variant.name == name) own = detail::own_settings_of<typename Model::template on<Tag>>(settings);
  });
  return own;
}

template <class Tag>
Backend backend_of() {
  return {&fit_variant<Tag>, &own_settings_of_variant<Tag>, &Recommender::load<SasRec::on<Tag>>,
          &Trained::load<SasRec::on<Tag>>};
}

}  // namespace cdib::cli
