#pragma once

#include <cmath>
#include <cstddef>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "cdib/backend/compiled.hpp"
#include "cdib/io/model_file.hpp"
#include "cdib/model/backbone.hpp"
#include "cdib/model/model.hpp"
#include "cdib/serve/dot_scorer.hpp"

namespace cdib::detail {

template <class Device>
DotModel<Device> popularity_model(const std::vector<float>& counts) {
  const nn::Weight table{0, static_cast<int>(counts.size()), 1};
  return {{Bytes::copy_of(std::as_bytes(std::span(counts)))},
          table,
          1,
          [](Inference<Device>& pass, Indices /*items*/, const Windows& windows) {
            const Matrix ones = take_matrix(pass.device(), windows.count, 1);
            for_each(pass.device(), ones.rows, 1, Fill{1, ones});
            return nn::Logits<Inference<Device>>{pass.constant(ones)};
          }};
}

inline Vectors normalised(Vectors vectors) {
  for (std::size_t first = 0; first < vectors.values.size(); first += vectors.width) {
    const std::span<float> vector(vectors.values.data() + first, vectors.width);
    const double length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
    for (float& x : vector) x = length > 0 ? static_cast<float>(x / length) : 0;
  }
  return vectors;
}

template <class Device>
DotModel<Device> similarity_model(const Vectors& units) {
  const nn::Weight table{0, static_cast<int>(units.values.size() / units.width), units.width};
  return {{Bytes::copy_of(std::as_bytes(std::span(units.values)))},
          table,
          1,
          [table](Inference<Device>& pass, Indices last, const Windows& /*windows*/) {
            return nn::Logits<Inference<Device>>{nn::gather(pass[table], last)};
          }};
}

/// Every weight's shape is checked against the file before any memory is taken for it.
template <class Device, class Encoder, class Head>
DotModel<Device> network_model(const TensorFile& file, const Settings& settings, int items) {
  WeightLayout layout;
  const Backbone<Encoder, Head> backbone(nn::Builder(layout, settings, items, 0));
  DotModel<Device> model{{}, backbone.items, settings.max_length, backbone};
  for (const WeightLayout::Entry& entry : layout.entries()) {
    weight_in(file, entry.name, entry.weight);
    model.weights.push_back(file.at(entry.name).bytes);
  }
  return model;
}

template <class Model>
concept Learned = requires {
  typename Model::Encoder;
};

/// The model without what only training needs. Variants that differ in nothing else share their serving code.
template <class Model>
struct ServedPart {
  using Type = Model;
};

template <Learned Model>
struct ServedPart<Model> {
  using Type = Plain<typename Model::Encoder, typename Model::Head, typename Model::Backend>;
};

template <class Model>
bool can_serve(const ModelInfo& info) {
  if constexpr (Learned<Model>) {
    return info.encoder == Model::Encoder::name && info.head == Model::Head::name;
  } else {
    return info.encoder.empty();
  }
}

/// Makes the scorers of saved weights. Those of one maker share their workspaces.
template <class Device>
class ScorerMaker {
 public:
  template <class Model>
  Scorers make(const TensorFile& file, const Settings& settings,
               const std::shared_ptr<const Catalogue>& catalogue) const {
    const auto scorer = [workspaces = workspaces_, catalogue](DotModel<Device> model) -> std::shared_ptr<const Scorer> {
      return std::make_shared<DotScorer<Device>>(workspaces, *catalogue, std::move(model));
    };
    const std::vector<float> counts(catalogue->counts.begin(), catalogue->counts.end());
    Scorers scorers{
        .model = nullptr, .popularity = scorer(popularity_model<Device>(counts)), .make_similarity = nullptr};
    scorers.model = scorers.popularity;
    if constexpr (Learned<Model>) {
      scorers.model = scorer(
          network_model<Device, typename Model::Encoder, typename Model::Head>(file, settings, catalogue->ids.size()));
      scorers.make_similarity = [scorer, model = scorers.model] {
        return scorer(similarity_model<Device>(normalised(model->item_vectors())));
      };
    }
    return scorers;
  }

 private:
  std::shared_ptr<Workspaces<Device>> workspaces_ = std::make_shared<Workspaces<Device>>();
};

}  // namespace cdib::detail
