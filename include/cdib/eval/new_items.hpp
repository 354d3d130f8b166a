#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cdib/data/split.hpp"
#include "cdib/eval/evaluate.hpp"

namespace cdib {

/// The accuracy on `data.new_items`, where the catalogue and all new items compete. A model without item vectors can't
/// take them, and misses every case. By default a live ranker is off, since it finds new items without their vectors.
inline Metrics evaluate_new_items(const Recommender& model, const Split& data, const EvaluateOptions& options = {}) {
  const Cases& cases = data.new_items;
  if (cases.warm.empty() || model.info().vector_width == 0)
    return {{std::vector<int>(cases.warm.size(), Ranks::unranked)}};
  const Vocabulary& items = cases.log->item_ids;
  std::vector<std::string_view> ids(items.size());
  for (std::int32_t item = 0; item < items.size(); ++item) ids[item] = items[item];
  EvaluateOptions by_vectors = options;
  if (model.info().ranks_new_items()) by_vectors.trends = options.trends.value_or(false);
  return evaluate(model.with_items({ids, data.item_vectors.of(items)}), cases, by_vectors);
}

}  // namespace cdib
