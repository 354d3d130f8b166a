#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/io/item_metadata.hpp"
#include "cdib/model/item_table.hpp"
#include "cdib/serve/served_model.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/io/attribute_values.hpp"
#endif

namespace cdib::detail {

/// The model with those of the table's items, or else of the vectors', that it lacks. Either may be null.
CDIB_ENGINE std::shared_ptr<const ServedModel> with_items(const ServedModel& model, const ItemVectors* vectors,
                                                          const ItemMetadata* table);

#if CDIB_DEFINES_ENGINE

/// The model for a catalogue that starts as its own does. `added` are the vectors of any further items.
inline std::shared_ptr<const ServedModel> resized(const ServedModel& model, Vocabulary ids,
                                                  std::shared_ptr<const Attributes> attributes,
                                                  std::span<const float> added) {
  const std::int32_t size = ids.size();
  std::vector<std::int64_t> counts = model.catalogue->counts;
  counts.resize(size);
  const auto catalogue = std::make_shared<Catalogue>(std::move(ids), std::move(counts));
  catalogue->users = model.catalogue->users;
  catalogue->types = model.catalogue->types;
  catalogue->attributes = std::move(attributes);

  TensorFile weights = model.scorers.weights;
  if (!model.info.encoder.empty()) {
    StoredTensor& table = weights.tensors.at(ItemTable::finished_name);
    const std::int64_t width = model.info.settings.width;
    const auto kept = table.as<float>().first(size * width - added.size());
    std::vector<float> values(kept.begin(), kept.end());
    values.insert(values.end(), added.begin(), added.end());
    table = StoredTensor::of<float>(values, {size, width});
  }
  std::vector<float> trends = model.trends;
  if (!trends.empty()) trends.resize(size);
  try {
    return std::make_shared<const ServedModel>(model.info, catalogue, model.scorers.remake(weights, catalogue),
                                               std::move(trends), model.live);
  } catch (const InputError&) {
    throw InputError(
        concat("a ", model.info.name, " model learns more than a vector for each item, so it can't take new ones"));
  }
}

/// Appends the table's further items, and their lists. One with neither a known value nor a vector is left out, since
/// nothing would place it.
inline void add_listed(const ServedModel& model, const ItemMetadata& table, const ItemVectors* vectors, Vocabulary& ids,
                       Lists& lists) {
  const AttributeValues cells(table.rows(), model.info);
  for (std::int32_t row = 0; row < table.ids().size(); ++row) {
    const std::string_view id = table.ids()[row];
    if (ids.find(id)) continue;
    cells.add_list(row, model.catalogue->attributes->values, lists);
    const bool is_placed = !lists[ids.size()].empty() || (vectors != nullptr && vectors->ids().find(id));
    is_placed ? static_cast<void>(ids.add(id)) : lists.offsets.pop_back();
  }
}

/// Of the items of `ids` that follow the model's own.
inline std::vector<float> vectors_of_new(const ServedModel& model, const Vocabulary& ids, const ItemVectors* vectors,
                                         const Attributes* attributes) {
  const Settings& settings = model.info.settings;
  const TensorFile& weights = model.scorers.weights;
  const int first = model.catalogue->ids.size(), count = ids.size() - first, width = settings.width;
  std::vector<float> rows(static_cast<std::size_t>(count) * width);
  if (attributes != nullptr) {
    const nn::Weight shape{0, 1 + attributes->values.size(), width};
    std::vector<float> values(static_cast<std::size_t>(count) * (1 + attributes->longest));
    const Matrix bags{values.data(), count, 1 + attributes->longest};
    AttributeEmbedding::put_bags(attributes->of_items, first, bags);
    AttributeEmbedding::add_on_host(
        {weight_in(weights, AttributeEmbedding::vectors_name, shape).data(), shape.rows, width}, bags,
        {rows.data(), count, width});
  }
  if (vectors == nullptr) {
    ItemTable::finish_new(rows, {}, {}, {}, settings);
    return rows;
  }
  const int given_width = vectors->width();
  Vectors given{given_width, std::vector<float>(static_cast<std::size_t>(count) * given_width)};
  for (int i = 0; i < count; ++i) {
    std::ranges::copy(vectors->find(ids[first + i]), given.values.begin() + std::ptrdiff_t{i} * given_width);
  }
  ItemTable::finish_new(rows, given, weight_in(weights, ItemTable::centre_name, {0, 1, given_width}),
                        weight_in(weights, ItemTable::projection_name, {0, given_width, width}), settings);
  return rows;
}

CDIB_ENGINE std::shared_ptr<const ServedModel> with_items(const ServedModel& model, const ItemVectors* vectors,
                                                          const ItemMetadata* table) {
  const int width = model.info.vector_width;
  if (vectors != nullptr && width == 0)
    throw InputError("only a model that was trained with item vectors can take new items by those");
  if (table != nullptr && !model.catalogue->attributes)
    throw InputError("only a model that was trained with attributes can take new items by those");
  if (!model.scorers.remake) throw InputError("a model with an item source of its own can't take new items");
  if (vectors != nullptr) require_same_text(vectors->text(), model.info.item_text, vectors->source());
  if (vectors != nullptr && vectors->width() != width) {
    throw InputError(
        concat(vectors->source(), ": the width is ", vectors->width(), ", but the model was trained with ", width));
  }
  Vocabulary ids = model.catalogue->ids;
  std::shared_ptr<const Attributes> attributes = model.catalogue->attributes;
  Lists lists = attributes ? attributes->of_items : Lists();
  if (table != nullptr) add_listed(model, *table, vectors, ids, lists);
  for (std::int32_t i = 0; table == nullptr && i < vectors->ids().size(); ++i) ids.add(vectors->ids()[i]);
  lists.offsets.resize(ids.size() + 1, std::ssize(lists.entries));
  if (attributes) attributes = std::make_shared<const Attributes>(attributes->values, std::move(lists));
  const std::vector<float> added =
      model.info.encoder.empty() ? std::vector<float>() : vectors_of_new(model, ids, vectors, attributes.get());
  return resized(model, std::move(ids), attributes, added);
}

#endif

}  // namespace cdib::detail
