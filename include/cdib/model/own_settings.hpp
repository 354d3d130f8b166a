#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cdib/model/count_method.hpp"
#include "cdib/model/network.hpp"

namespace cdib::detail {

template <class Model>
struct WithoutAugmenter {
  using Type = Model;
};

template <IsAugmented Model>
struct WithoutAugmenter<Model> {
  using Type = typename Model::Unaugmented;
};

/// The weights and the settings that a model's policies declare. This takes no memory for the weights.
template <class Model>
WeightLayout layout_of(const Settings& settings, int items, int users, int item_vector_width = 0) {
  WeightLayout layout;
  const nn::Builder builder(layout, settings, items, users, item_vector_width);
  const Network<typename WithoutAugmenter<Model>::Type> network(builder);
  if constexpr (IsAugmented<Model>) {
    [[maybe_unused]] const typename Model::Augmenter augmenter(builder);
    if (!DeclaresItself<typename Model::Augmenter>) layout.settings_read.add_all();
  }
  return layout;
}

template <class CountMethod>
WeightLayout count_layout_of(const Settings& settings, int /*items*/, int /*users*/, int /*item_vector_width*/) {
  WeightLayout layout;
  const std::vector<Tunable> tunables = CountMethod::tunables();
  check_tunables(tunables, settings);
  for (const Tunable& one : tunables)
    layout.declare({std::string(one.info.name), std::string(one.info.meaning), one.first, true});
  return layout;
}

/// For asking after the settings alone.
inline constexpr int any_size = 1000;

/// Adds the defaults of the `declared` settings, and refuses any other name.
inline Settings completed(Settings settings, const std::vector<OwnSetting>& declared) {
  for (const auto& given : settings.own) {
    if (std::any_of(declared.begin(), declared.end(), [&](const OwnSetting& own) { return own.name == given.first; }))
      continue;
    std::string more;
    for (const OwnSetting& own : declared) more += concat(more.empty() ? "; this model adds " : ", ", own.name);
    throw InputError(unknown_setting(given.first) + more);
  }
  for (const OwnSetting& own : declared) {
    if (!own.is_tuned) settings.own.emplace(own.name, own.fallback);
  }
  return settings;
}

}  // namespace cdib::detail
