#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cdib/train/fit.hpp"

namespace cdib {
namespace detail {

/// What a comparison asks of a model besides training it. Without policies there is nothing to ask.
struct Anatomy {
  bool learns = true;
  bool has_second_view = true;
  WeightLayout (*layout)(const Settings&, int items, int users,
                         int item_vector_width) = [](const Settings&, int, int, int) { return WeightLayout(); };
  std::unique_ptr<Learner> (*learner)(const TrainingEvents&, const Settings&) = nullptr;
  Scorers (*scorers)(const TensorFile&, const ModelInfo&, const std::shared_ptr<const Catalogue>&) = nullptr;

  std::vector<OwnSetting> own_settings(const Settings& settings) const {
    return layout(settings, any_size, any_size, 0).own_settings;
  }

  bool only_ranks(const Settings& settings, const std::string& name) const {
    return layout(settings, any_size, any_size, 0).ranking_settings.contains(name);
  }
};

template <class Model>
std::unique_ptr<Learner> learner_of(const TrainingEvents& events, const Settings& settings) {
  using Device = typename Model::Backend::Device;
  return std::make_unique<GradientLearner<Device>>(blueprint_of<Model>(settings, events), events, settings);
}

}  // namespace detail

/// A variant whose type is hidden, so that a list can hold several.
struct Method {
  std::string name{};
  std::string summary{};
  std::function<Trained(const Split&, const Settings&, const FitOptions&)> fit{};
  detail::Anatomy anatomy{};
};

/// A variant of your own is named "custom", unless it is a struct with a `name`, and perhaps a `summary`.
template <class Model>
Method method_of() {
  const auto [name, summary] = detail::variant_of<Model>();
  Method method{std::string(name), std::string(summary), &fit<Model>, {.learns = detail::Learned<Model>}};
  if constexpr (detail::Learned<Model>) {
    if constexpr (detail::policies_fit<Model>()) {
      method.anatomy.has_second_view = !detail::Empty<typename Model::Generator>;
      method.anatomy.layout = &detail::layout_of<Model>;
      method.anatomy.learner = &detail::learner_of<Model>;
      method.anatomy.scorers = &detail::scorers_of_first_match<typename detail::ServedPart<Model>::Type>;
    }
  } else {
    method.anatomy.scorers = &detail::scorers_of_first_match<Model>;
  }
  return method;
}

}  // namespace cdib
