#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cdib/compare/record.hpp"
#include "cdib/compare/study.hpp"
#include "cdib/train/method.hpp"

// What a model's policies measure of it, through their hook `diagnose`.

namespace cdib::detail::comparing {

inline std::vector<nn::Diagnosis> diagnoses(const Method& method, const Trained& model, const Cases& cases) {
  if (method.anatomy.diagnose == nullptr) return {};
  const ModelInfo& info = model.info();
  const EventLog& log = *cases.log;
  WeightLayout layout;
  nn::DiagnosisContext context;
  context.values = [&](nn::Weight weight) {
    const std::string& name = layout.entries().at(weight.number).name;
    return ConstMatrix{weight_in(file_of(model), name, weight).data(), weight.rows, weight.cols};
  };
  context.test_cases = [&](int most) {
    std::vector<nn::DiagnosisContext::TestCase> chosen;
    for (const auto [user, target] : thinned(cases.warm, most))
      chosen.push_back(
          {{log.items.data() + log.offsets[user], log.items.data() + target}, subkey(info.settings.seed, target)});
    return chosen;
  };
  context.top = [&](std::span<const History> histories, int k, History seen) {
    std::vector<std::uint8_t> denied(log.item_count());
    for (const std::int32_t item : seen) denied[item] = info.excludes_seen ? 1 : 0;
    const TopItems best = served(model).scorers.model->top({histories, false, info.settings.threads}, k, {}, denied);
    return nn::DiagnosisContext::Lists{best.items, best.scores};
  };
  return method.anatomy.diagnose({layout, info.settings, log.item_count(), log.user_count(), info.vector_width},
                                 context);
}

inline Json diagnoses_json(const Method& method, const Trained& model, const Cases& cases) {
  constexpr std::array<const char*, 3> formats{"count", "decimal", "percent"};
  Json all = Json::array();
  for (const nn::Diagnosis& one : diagnoses(method, model, cases)) {
    if (one.figures.empty()) continue;
    Json json{{"key", one.key}, {"title", one.title}, {"explanation", one.explanation}, {"caption", one.caption}};
    for (const auto& [key, label, value, format] : one.figures) {
      const Json number = format == nn::Diagnosis::Format::count ? Json(static_cast<std::int64_t>(value)) : Json(value);
      json["figures"].push_back({{"key", key},
                                 {"label", label},
                                 {"value", number},
                                 {"format", formats.at(static_cast<std::size_t>(format))}});
    }
    all.push_back(json);
  }
  return all;
}

}  // namespace cdib::detail::comparing
