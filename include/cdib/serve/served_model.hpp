#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "cdib/data/event_log.hpp"
#include "cdib/io/model_info.hpp"
#include "cdib/io/model_tensors.hpp"
#include "cdib/serve/catalogue.hpp"
#include "cdib/serve/scorer.hpp"

namespace cdib::detail {

namespace live {
struct State;
}

/// What the handles to one model share.
class ServedModel {
 public:
  ServedModel(ModelInfo model_info, std::shared_ptr<const Catalogue> items, Scorers model_scorers,
              std::vector<float> item_trends = {}, std::shared_ptr<const live::State> live_state = {})
      : info(std::move(model_info)),
        catalogue(std::move(items)),
        scorers(std::move(model_scorers)),
        trends(std::move(item_trends)),
        live(std::move(live_state)) {}

  const ModelInfo info;
  const std::shared_ptr<const Catalogue> catalogue;
  const Scorers scorers;
  const std::vector<float> trends;  // the items' decayed counts at `info.last_time`, for hand-weighted terms
  const std::shared_ptr<const live::State> live;  // at that time, if it ranks new items

  /// Made on first use, since it doubles the memory of the item vectors.
  const Scorer& similarity() const {
    if (!scorers.make_similarity) throw InputError(concat("a ", info.name, " model has no notion of similar items"));
    const std::lock_guard lock(mutex_);
    if (!similarity_) similarity_ = scorers.make_similarity();
    return *similarity_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Scorer> similarity_;
};

inline void put_items(TensorFile& file, const ServedModel& model) {
  put_ids(file, item_ids_name, model.catalogue->ids);
  put_list<std::int64_t>(file, item_counts_name, model.catalogue->counts);
  if (model.catalogue->types.size() > 0) put_ids(file, type_ids_name, model.catalogue->types);
  if (const auto& attributes = model.catalogue->attributes) {
    put_ids(file, attribute_values_name, attributes->values);
    put_lists(file, attributes_name, attributes->of_items);
  }
  if (!model.trends.empty()) put_list<float>(file, item_trends_name, model.trends);
}

inline std::vector<float> trends_in(const TensorFile& file, const Catalogue& catalogue) {
  if (!file.tensors.contains(item_trends_name)) return {};
  const auto counts = counts_in(file, item_trends_name, catalogue.ids.size());
  return {counts.begin(), counts.end()};
}

inline std::shared_ptr<const Catalogue> catalogue_in(const TensorFile& file) {
  Vocabulary ids = ids_in(file, item_ids_name);
  const auto counts = list_in<std::int64_t>(file, item_counts_name);
  if (ids.size() == 0 || std::ssize(counts) != ids.size()) {
    throw InputError(
        concat(file.source, " is damaged: it has ", ids.size(), " item ids and ", counts.size(), " counts"));
  }
  const auto catalogue = std::make_shared<Catalogue>(std::move(ids), std::vector(counts.begin(), counts.end()));
  if (file.tensors.contains(concat(served_user_ids_name, ".ends")))
    catalogue->users = ids_in(file, served_user_ids_name);
  if (file.tensors.contains(concat(type_ids_name, ".ends"))) catalogue->types = ids_in(file, type_ids_name);
  if (catalogue->types.size() > most_types) throw InputError(concat(file.source, " is damaged: it has too many types"));
  if (file.tensors.contains(concat(attribute_values_name, ".ends"))) {
    Vocabulary values = ids_in(file, attribute_values_name);
    Lists lists = lists_in(file, attributes_name, values.size());
    require_sound(lists.size() == catalogue->ids.size(), file, attributes_name);
    catalogue->attributes = std::make_shared<const Attributes>(std::move(values), std::move(lists));
  }
  return catalogue;
}

}  // namespace cdib::detail
