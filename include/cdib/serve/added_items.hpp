#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "cdib/model/item_table.hpp"
#include "cdib/serve/served_model.hpp"

namespace cdib::detail {

inline StoredTensor with_rows(const StoredTensor& table, const std::vector<float>& rows) {
  std::vector<float> values(table.as<float>().begin(), table.as<float>().end());
  values.insert(values.end(), rows.begin(), rows.end());
  return StoredTensor::of<float>(values, {std::ssize(values) / table.shape[1], table.shape[1]});
}

/// The model with those of the vectors' items that it lacks.
inline std::shared_ptr<const ServedModel> with_items(const ServedModel& model, const ItemVectors& vectors) {
  const int width = model.info.vector_width;
  if (width == 0) throw InputError("only a model that was trained with item vectors can take new items");
  if (!model.scorers.remake) throw InputError("a model with an item source of its own can't take new items");
  if (vectors.width() != width) {
    throw InputError(
        concat(vectors.source(), ": the width is ", vectors.width(), ", but the model was trained with ", width));
  }
  Vocabulary all = model.catalogue->ids, added;
  for (std::int32_t i = 0; i < vectors.ids().size(); ++i) {
    if (all.add(vectors.ids()[i]) >= model.catalogue->ids.size()) added.add(vectors.ids()[i]);
  }
  std::vector<std::int64_t> counts = model.catalogue->counts;
  counts.resize(all.size());
  const auto catalogue = std::make_shared<Catalogue>(std::move(all), std::move(counts));
  catalogue->users = model.catalogue->users;
  catalogue->types = model.catalogue->types;

  const Settings& settings = model.info.settings;
  TensorFile weights = model.scorers.weights;
  StoredTensor& table = weights.tensors.at(ItemTable::finished_name);
  table = with_rows(
      table, ItemTable::rows_for(vectors.of(added), weight_in(weights, ItemTable::centre_name, {0, 1, width}),
                                 weight_in(weights, ItemTable::projection_name, {0, width, settings.width}), settings));
  std::vector<float> trends = model.trends;
  if (!trends.empty()) trends.resize(catalogue->counts.size());
  try {
    return std::make_shared<const ServedModel>(model.info, catalogue, model.scorers.remake(weights, catalogue),
                                               std::move(trends), model.live);
  } catch (const InputError&) {
    throw InputError(
        concat("a ", model.info.name, " model learns more than a vector for each item, so it can't take new ones"));
  }
}

}  // namespace cdib::detail
