#pragma once

#include <cmath>
#include <cstddef>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "cdib/backend/compiled.hpp"
#include "cdib/core/compiled.hpp"
#include "cdib/io/model_tensors.hpp"
#include "cdib/model/backbone.hpp"
#include "cdib/model/model.hpp"
#include "cdib/serve/dot_scorer.hpp"
#include "cdib/serve/transitions.hpp"

namespace cdib::detail {

template <class Device>
DotModel<Device> popularity_model(const std::vector<float>& counts) {
  const nn::Weight table{0, static_cast<int>(counts.size()), 1};
  return {{Bytes::copy_of(std::as_bytes(std::span(counts)))},
          table,
          1,
          [](Inference<Device>& pass, Indices /*items*/, Indices /*users*/, const Windows& windows) {
            return nn::Logits<Inference<Device>>{nn::tabulated(pass, windows.count, 1, Constant{1})};
          }};
}

template <class Device>
DotModel<Device> similarity_model(const Vectors& units) {
  const nn::Weight table{0, static_cast<int>(units.values.size() / units.width), units.width};
  return {{Bytes::copy_of(std::as_bytes(std::span(units.values)))},
          table,
          1,
          [table](Inference<Device>& pass, Indices last, Indices /*users*/, const Windows& /*windows*/) {
            return nn::Logits<Inference<Device>>{nn::gather(pass[table], last)};
          }};
}

/// Takes a layout's weights and lookups from a file, once each has been checked. Those of training stay empty.
template <class Device>
void take_parts(DotModel<Device>& model, const WeightLayout& layout, const TensorFile& file) {
  for (const WeightLayout::Entry& entry : layout.entries()) {
    const bool served = !entry.name.starts_with(training_part);
    if (served) weight_in(file, entry.name, entry.weight);
    model.weights.push_back(served ? file.at(entry.name).bytes : Bytes());
  }
  for (const WeightLayout::LookupEntry& entry : layout.lookups) {
    const bool served = !entry.name.starts_with(training_part);
    if (served && !entry.is_sound(list_in<int>(file, entry.name)))
      throw InputError(concat(file.source, " is damaged: '", entry.name, "' makes no sense"));
    model.lookups.push_back(served ? file.at(entry.name).bytes : Bytes());
  }
}

template <class Device, class Encoder, class Head>
DotModel<Device> network_model(const TensorFile& file, const Settings& settings, const Catalogue& catalogue) {
  WeightLayout layout;
  layout.event_types = catalogue.types.size();
  const Backbone<Encoder, Head> backbone(nn::Builder(layout, settings, catalogue.ids.size(), catalogue.users.size()));
  if (layout.serves_users && catalogue.users.size() == 0)
    throw InputError(concat(file.source, " is damaged: it has no users"));
  DotModel<Device> model{{}, backbone.items, settings.max_length, backbone};
  model.has_own_scores = HasOwnScores<Head>;
  model.columns = layout.columns;
  if constexpr (MakesTable<const Head, Inference<Device>>)
    model.make_table = [head = backbone.head](Inference<Device>& pass) { return head.table(pass).view(); };
  take_parts(model, layout, file);
  return model;
}

/// The model without what only training needs. Variants that differ in nothing else share their serving code.
template <class Model>
struct ServedPart {
  using Type = Model;
};

template <Learned Model>
struct ServedPart<Model> {
  using Type = Plain<typename Model::Encoder, typename Model::Head, typename Model::Backend>;
};

inline constexpr const char* counted_baskets_name = "counted_baskets";  // there if the log had baskets

template <class Device, class Method>
DotModel<Device> count_model(const TensorFile& file, const Settings& settings, const Catalogue& catalogue) {
  DotModel<Device> model = popularity_model<Device>(std::vector<float>(catalogue.counts.size()));
  model.has_own_scores = true;
  model.count_scores = [scores = Method::scores(file, settings, catalogue),
                        baskets = file.tensors.contains(counted_baskets_name)](CountQuery query, std::span<float> row) {
    query.baskets = baskets;
    scores(query, row);
  };
  return model;
}

/// `network_model` for some policies, or `count_model`; null for a model that ranks by popularity.
template <class Device>
using NetworkLoader = DotModel<Device> (*)(const TensorFile&, const Settings&, const Catalogue&);

template <class Model, class Device = typename Model::Backend::Device>
constexpr NetworkLoader<Device> loader_of() {
  if constexpr (Learned<Model>) {
    return &network_model<Device, typename Model::Encoder, typename Model::Head>;
  } else if constexpr (requires { &Model::CountMethod::scores; }) {
    return &count_model<Device, typename Model::CountMethod>;
  } else {
    return nullptr;
  }
}

/// Makes the scorers of saved weights. Those of one maker share their workspaces.
template <class Device>
class ScorerMaker {
 public:
  Scorers make(NetworkLoader<Device> loader, const TensorFile& file, const Settings& settings,
               const std::shared_ptr<const Catalogue>& catalogue) const {
    const auto scorer = [workspaces = workspaces_, catalogue](DotModel<Device> model) -> std::shared_ptr<const Scorer> {
      return std::make_shared<DotScorer<Device>>(workspaces, catalogue, std::move(model));
    };
    const std::vector<float> counts(catalogue->counts.begin(), catalogue->counts.end());
    std::vector<float> logs = counts;
    for (float& count : logs) count = std::log1p(count);
    Scorers scorers{.model = nullptr,
                    .popularity = scorer(popularity_model<Device>(counts)),
                    .log_popularity = scorer(popularity_model<Device>(logs)),
                    .make_similarity = nullptr};
    scorers.model = scorers.popularity;
    if (file.tensors.contains(ItemTable::projection_name) || catalogue->attributes) {
      scorers.weights = without_training_part(file);
      scorers.remake = [maker = *this, loader, settings](const TensorFile& weights, const auto& items) {
        return maker.make(loader, weights, settings, items);
      };
    }
    if (loader == nullptr) return scorers;

    DotModel<Device> network = loader(file, settings, *catalogue);
    scorers.has_own_scores = network.has_own_scores;
    if (Transitions::are_in(file)) {
      network.add_terms = [transitions = Transitions(file, *catalogue),
                           weights = scorers.transition_weights.emplace(Transitions::weights_in(file))](
                              History history, std::span<float> row) { transitions.add(history, weights, row); };
    }
    const bool has_vectors = !network.count_scores;
    scorers.model = scorer(std::move(network));
    if (!has_vectors) return scorers;
    scorers.make_similarity = [scorer, model = scorers.model] {
      return scorer(similarity_model<Device>(normalised(model->item_vectors())));
    };
    return scorers;
  }

 private:
  std::shared_ptr<Workspaces<Device>> workspaces_ = std::make_shared<Workspaces<Device>>();
};

template <class Device>
Scorers make_scorers(NetworkLoader<Device> loader, const TensorFile& file, const Settings& settings,
                     const std::shared_ptr<const Catalogue>& catalogue) {
  return ScorerMaker<Device>().make(loader, file, settings, catalogue);
}

#if !CDIB_DEFINES_ENGINE && !defined(__CUDACC__)
extern template Scorers make_scorers<Host::Device>(NetworkLoader<Host::Device>, const TensorFile&, const Settings&,
                                                   const std::shared_ptr<const Catalogue>&);
#endif

}  // namespace cdib::detail
