#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cdib/io/attribute_values.hpp"
#include "cdib/train/job.hpp"
#include "cdib/train/options.hpp"

// An item table's way into a fit.
namespace cdib::detail {

inline std::string fingerprint_of(const Attributes& attributes) {
  Crc32 checksum;
  checksum.add(std::as_bytes(std::span(attributes.of_items.offsets)));
  checksum.add(std::as_bytes(std::span(attributes.of_items.entries)));
  return std::to_string(checksum.value());
}

/// They are named as the table names them, or as the model of an update does.
inline void choose_columns(ModelInfo& info, const ItemAttributes& items, const std::optional<Trained>& previous) {
  const ItemRows& table = items.table.rows();
  const bool has_table = table.ids.size() > 0, has_columns = !items.columns.empty() || !items.text.empty();
  if (has_columns && !has_table) throw InputError("attributes need an item table; give it with --items");
  const auto names = [&](const std::vector<std::string>& given) {
    std::vector<std::string> found;
    for (const std::string& name : given) add_once(found, table.columns[table.column(name)]);
    return found;
  };
  info.attribute_columns = names(items.columns);
  info.text_columns = names(items.text);
  if (!previous) return;

  const ModelInfo& earlier = previous->info();
  const std::string refusal = concat("cannot go on from ", file_of(*previous).source, ": it was trained with");
  if (earlier.has_attributes() && !has_table)
    throw InputError(refusal + " attributes, so give their table with --items");
  if (has_columns &&
      (info.attribute_columns != names(earlier.attribute_columns) || info.text_columns != names(earlier.text_columns)))
    throw InputError(refusal + (earlier.has_attributes() ? " other attributes" : "out attributes"));
  info.attribute_columns = earlier.attribute_columns;
  info.text_columns = earlier.text_columns;
}

/// A respelled column would quietly lose what was learned of it.
inline void warn_of_lost_values(const Attributes& earlier, const Lists& lists, const std::string& source,
                                std::vector<std::string>& warnings) {
  std::vector<std::int64_t> lost(earlier.values.size());
  for (std::int32_t item = 0; item < earlier.of_items.size(); ++item) {
    for (const std::int32_t value : earlier.of_items[item])
      lost[value] += std::ranges::count(lists[item], value) == 0 ? 1 : 0;
  }
  const std::int64_t total = std::reduce(lost.begin(), lost.end()), all = std::ssize(earlier.of_items.entries);
  if (10 * total <= all) return;
  const auto most = static_cast<std::int32_t>(std::ranges::max_element(lost) - lost.begin());
  warnings.push_back(concat("in ", source, ", known items have lost ", 100 * total / all, "% of their values, such as ",
                            shown(earlier.values[most]), "; if those are respelled, what was learned of them is lost"));
}

/// Gives a job's items their attributes. In an update, an item that has left the table keeps those that it had.
inline void join_items(Job& job, const ItemAttributes& items, const std::optional<Trained>& previous) {
  choose_columns(job.info, items, previous);
  if (!job.info.has_attributes()) return;
  const ItemRows& table = items.table.rows();
  const Attributes* earlier = previous ? served(*previous).catalogue->attributes.get() : nullptr;
  const AttributeValues cells(table, job.info);
  Vocabulary values = earlier != nullptr ? earlier->values : Vocabulary();
  cells.extend(values);
  if (values.size() == 0) throw InputError(table.source + ": no two items share a value in the attributes' columns");

  const Vocabulary& ids = job.catalogue->ids;
  Lists lists;
  std::vector<std::int32_t> missing;
  for (std::int32_t item = 0; item < ids.size(); ++item) {
    if (const auto row = table.ids.find(ids[item])) {
      cells.add_list(*row, values, lists);
      continue;
    }
    const auto kept = earlier != nullptr && item < earlier->of_items.size() ? earlier->of_items[item] : History();
    if (kept.empty()) missing.push_back(item);
    lists.entries.insert(lists.entries.end(), kept.begin(), kept.end());
    lists.close_list();
  }
  if (std::ssize(missing) == ids.size()) throw InputError(describe_missing_rows(table, ids, missing));
  if (!missing.empty()) job.warnings.push_back(describe_missing_rows(table, ids, missing));

  if (earlier != nullptr) warn_of_lost_values(*earlier, lists, table.source, job.warnings);

  const auto catalogue = std::make_shared<Catalogue>(*job.catalogue);
  catalogue->attributes = job.events.attributes =
      std::make_shared<const Attributes>(std::move(values), std::move(lists));
  job.catalogue = catalogue;
  job.info.attribute_fingerprint = fingerprint_of(*catalogue->attributes);
}

/// With the table's items that have no events, or else with a warning that says why not.
inline Trained with_eventless_items(const Trained& model, const ItemVectors& vectors, const FitOptions& options) {
  if (!model.info().has_attributes() || !options.items.adds_items) return model;
  try {
    const Vocabulary& listed = options.items.table.ids();
    for (std::int32_t i = 0; i < listed.size(); ++i) {
      if (!model.items().find(listed[i]))
        return model.with_listed_items(options.items.table, model.info().vector_width > 0 ? vectors : ItemVectors());
    }
    return model;
  } catch (const InputError& error) {
    TrainingReport report = model.report();
    report.warnings.push_back(concat("the items without events are left out: ", error.what()));
    if (options.on_warning) options.on_warning(report.warnings.back());
    return with_report(model, std::move(report));
  }
}

/// Training would learn that nobody wants those, so an update adds them anew afterwards.
inline Trained without_eventless_items(const Trained& model) {
  const Catalogue& catalogue = *served(model).catalogue;
  if (!catalogue.attributes) return model;
  const TensorFile& file = file_of(model);
  const std::int64_t learned =
      file.tensors.contains(ItemTable::learned_name) ? file.at(ItemTable::learned_name).shape.at(0) : 1;
  std::int32_t size = catalogue.ids.size();
  while (size > learned && catalogue.counts[size - 1] == 0) --size;
  if (size == catalogue.ids.size()) return model;

  Vocabulary ids;
  for (std::int32_t item = 0; item < size; ++item) ids.add(catalogue.ids[item]);
  Lists lists = catalogue.attributes->of_items;
  lists.offsets.resize(size + 1);
  lists.entries.resize(lists.offsets.back());
  const auto attributes = std::make_shared<const Attributes>(catalogue.attributes->values, std::move(lists));
  return with_catalogue(model, Recommender(resized(served(model), std::move(ids), attributes, {})));
}

}  // namespace cdib::detail
