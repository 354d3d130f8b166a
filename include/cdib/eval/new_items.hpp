#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cdib/data/split.hpp"
#include "cdib/eval/evaluate.hpp"

namespace cdib {

/// The accuracy on `data.new_items`, where the catalogue and all new items compete. A model without item vectors can't
/// take them, and misses every case.
inline Metrics evaluate_new_items(const Recommender& model, const Split& data, const EvaluateOptions& options = {}) {
  const Cases& cases = data.new_items;
  if (cases.warm.empty() || model.info().vector_width == 0)
    return {{std::vector<int>(cases.warm.size(), Ranks::unranked)}};
  const Vocabulary& items = cases.log->item_ids;
  std::vector<std::string_view> ids(items.size());
  for (std::int32_t item = 0; item < items.size(); ++item) ids[item] = items[item];
  return evaluate(model.with_items({ids, data.item_vectors.of(items)}), cases, options);
}

}  // namespace cdib
