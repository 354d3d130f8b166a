#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "cdib/io/item_metadata.hpp"
#include "cdib/serve/query.hpp"

namespace cdib::detail::service {

/// What the command prints and the server answers, with some columns of an item table.
inline nlohmann::json hits_json(const Recommendations& result, const ItemMetadata& table,
                                const std::vector<std::string>& columns) {
  nlohmann::json answer, &items = answer["items"] = nlohmann::json::array();
  for (const Hit& hit : result) {
    nlohmann::json& item = items.emplace_back();
    item["id"] = hit.id;
    item["score"] = hit.score;
    for (const std::string& column : columns) item["show"][column] = table.at(hit.id, column);
  }
  answer["fell_back"] = result.fell_back;
  answer["unknown"] = result.unknown;
  return answer;
}

}  // namespace cdib::detail::service
