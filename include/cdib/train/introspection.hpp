#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cdib/core/type_name.hpp"
#include "cdib/model/own_settings.hpp"
#include "cdib/serve/servable.hpp"
#include "cdib/train/augmenter.hpp"
#include "cdib/train/gradient_learner.hpp"

namespace cdib::detail {

template <class Device>
concept WantsLargeBatches = Device::wants_large_batches;

/// Which of the `auto` preset's rules suit a model.
struct RecipeFit {
  bool tuned_encoder = false;
  bool gives_logits = true;
  bool on_gpu = false;
  Settings (*text_recipe)(Settings, const TrainingEvents&) = nullptr;  // of an encoder that fine-tunes a text model
};

/// Of a model that is made of no policies, and so may read any setting.
inline WeightLayout unknown_layout(const Settings& /*settings*/, int /*items*/, int /*users*/, int /*vector_width*/) {
  WeightLayout layout;
  layout.settings_read.add_all();
  return layout;
}

/// All that it knows of a count method.
struct Counting {
  std::vector<Tunable> (*tunables)() = nullptr;  // null for any other model
  TensorFile (*count)(const CountingContext&) = nullptr;
  MultiplyAdd (*multiply_add)(int threads) = nullptr;
  bool has_live_rule = false;
};

/// All that the engine knows of a model's type.
struct Introspection {
  bool learns = true;
  bool takes_ranker = true;
  bool has_second_view = true;
  bool trains_at_every_position = true;
  bool is_causal = true;
  bool has_repeat_bias = true;
  RecipeFit recipe{};
  std::string policies{};  // as in ModelInfo
  Servable served{};
  WeightLayout (*layout)(const Settings&, int items, int users, int item_vector_width) = &unknown_layout;
  std::unique_ptr<Learner> (*learner)(const TrainingEvents&, const Settings&, const Cluster*) = nullptr;
  TrainingEvents (*augment)(const AugmenterContext&) = nullptr;
  /// `builder` declares the weights anew, and so tells `context` their names.
  std::vector<nn::Diagnosis> (*diagnose)(const nn::Builder& builder, const nn::DiagnosisContext& context) = nullptr;
  Counting counting{};

  WeightLayout declarations(const Settings& settings) const {
    check(settings);
    return layout(settings, any_size, any_size, 0);
  }
  std::vector<OwnSetting> own_settings(const Settings& settings) const { return declarations(settings).own_settings; }
  bool only_ranks(const Settings& settings, const std::string& name) const {
    return declarations(settings).ranking_settings.contains(name);
  }
};

template <class Model>
std::unique_ptr<Learner> learner_of(const TrainingEvents& events, const Settings& settings, const Cluster* cluster) {
  if constexpr (Learned<Model>) {
    return make_learner(spec_of<Model>(settings, events), events, settings, cluster);
  } else {
    return std::make_unique<PopularityLearner<typename Model::Backend>>();
  }
}

template <class Model>
TrainingEvents augmented_events(const AugmenterContext& context) {
  WeightLayout layout;
  const EventLog& log = *context.events.log;
  const typename Model::Augmenter augmenter(nn::Builder(layout, context.settings, log.item_count(), log.user_count()));
  return augmenter(context, Model{});
}

template <class Model>
std::vector<nn::Diagnosis> diagnoses_of(const nn::Builder& builder, const nn::DiagnosisContext& context) {
  return Network<Model>(builder).diagnose(context);
}

/// Without the backend, which a resumed run may change.
template <class M>
std::string policies_of() {
  std::string names = concat(type_name<typename M::Encoder>(), ' ', type_name<typename M::Mask>(), ' ',
                             type_name<typename M::Generator>(), ' ', type_name<typename M::Objective>(), ' ',
                             type_name<typename M::Head>());
  if (!std::is_same_v<typename M::Items, ItemTable>) names += ' ' + type_name<typename M::Items>();
  if (IsAugmented<M>) names += ' ' + type_name<typename M::Augmenter>();
  return names;
}

/// Of a model without a network, which otherwise keeps to hand-weighted terms.
template <class Model>
concept TakesRanker = Model::takes_ranker;

template <class Model>
Introspection introspection_of() {
  if constexpr (IsCountBased<Model>) {
    using Method = typename Model::CountMethod;
    Introspection model{.learns = false,
                        .takes_ranker = false,
                        .has_second_view = false,
                        .recipe = {.gives_logits = HasLiveRule<Model>},  // the others get no live terms
                        .served = servable_of<Model>(),
                        .layout = &count_layout_of<Method>,
                        .counting = {&Method::tunables, nullptr, &multiply_add_on<typename Model::Backend::Device>,
                                     HasLiveRule<Model>}};
    if constexpr (requires { &Method::count; }) model.counting.count = &Method::count;
    return model;
  } else if constexpr (!Learned<Model>) {
    return {.learns = false,
            .takes_ranker = TakesRanker<Model>,
            .has_second_view = false,
            .served = servable_of<Model>(),
            .layout = [](const Settings&, int, int, int) { return WeightLayout(); },
            .learner = &learner_of<Model>};
  } else if constexpr (policies_fit<Model>()) {
    // Variants that differ in their name or their augmenter alone share their code.
    using Core = typename cdib::Model<typename Model::Encoder, typename Model::Mask, typename Model::Generator,
                                      typename Model::Objective, typename Model::Head,
                                      typename Model::Backend>::template with_items<typename Model::Items>;
    using Whole = typename Core::template with_augmenter<typename Model::Augmenter>;
    Introspection model{
        .has_second_view = !Empty<typename Model::Generator>,
        .trains_at_every_position = TrainsAtEveryPosition<typename Model::Encoder>,
        .is_causal = Model::Encoder::causal,
        .has_repeat_bias = HasRepeatBias<typename Model::Head>,
        .recipe = {Model::Encoder::causal && !ReadsAllItems<typename Model::Encoder>, GivesLogits<typename Model::Head>,
                   WantsLargeBatches<typename Model::Backend::Device>},
        .served = servable_of<Model>(),
        .layout = &layout_of<Whole>,
        .learner = &learner_of<Core>,
        .diagnose = &diagnoses_of<Core>};
    if (published<typename Whole::template on<Host>>.name != variant_of<Model>().name)
      model.policies = policies_of<Model>();
    if constexpr (FineTunesText<typename Model::Encoder>) {
      model.recipe.text_recipe = &Model::Encoder::text_recipe;
      model.diagnose = nullptr;  // its thousands of views would take longer than training
    }
    if constexpr (IsAugmented<Model>) {
      constexpr bool fits = AugmenterPolicy<typename Model::Augmenter, Model>;
      static_assert(
          fits,
          "cdib: the Augmenter slot needs an AugmenterPolicy, with `TrainingEvents operator()(context, model) const`");
      if constexpr (fits) model.augment = &augmented_events<Model>;
    }
    return model;
  } else {
    return {};
  }
}

}  // namespace cdib::detail
