#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/compare/diagnoses.hpp"
#include "cdib/compare/record.hpp"
#include "cdib/compare/study.hpp"
#include "cdib/eval/new_items.hpp"
#include "cdib/eval/ranking.hpp"
#include "cdib/train/checkpoint.hpp"
#include "cdib/train/job.hpp"
#include "cdib/train/method.hpp"

/// From a trained model to its record.
namespace cdib::detail::comparing {

/// The layout lacks the attributes' vectors, of `more` numbers.
inline Json parameters_json(const WeightLayout& layout, std::int64_t more) {
  std::int64_t training = more, serving = more;
  for (const WeightLayout::Entry& entry : layout.entries()) {
    if (entry.learning == Learning::none) continue;
    training += entry.weight.size();
    serving += entry.name.starts_with(training_part) ? 0 : entry.weight.size();
  }
  return {{"training", training}, {"serving", serving}};
}

/// Null for a model that has vectors but can't take new items.
inline Json new_items_json(const Trained& model, const Split& split) {
  try {
    const Metrics metrics = evaluate_new_items(model, split, {.threads = model.info().settings.threads});
    return {{"hr@10", metrics.hr(10)}, {"ndcg@10", metrics.ndcg(10)}};
  } catch (const InputError&) {
    return nullptr;
  }
}

/// By the words that head their columns.
inline Json breakdowns_json(const Metrics& metrics) {
  Json json = Json::object();
  if (const BasketRanks& baskets = metrics.baskets; baskets.cases() > 0)
    json = {{"basket precision@10", baskets.precision(10)},
            {"basket recall@10", baskets.recall(10)},
            {"basket NDCG@10", baskets.ndcg(10)}};
  if (metrics.untied && metrics.untied->cases() > 0) json["untied NDCG@10"] = metrics.untied->ndcg(10);
  for (const auto& [type, ranks] : metrics.by_type) json[concat("type ", type, ": NDCG@10")] = ranks.ndcg(10);
  return json;
}

/// Each of some users' last training events.
inline std::vector<Window> windows_to_show(const TrainingEvents& events, const Settings& settings) {
  std::vector<Window> windows;
  for (std::int32_t user = 0; user < events.log->user_count(); ++user) {
    const std::int32_t end = events.end[user] - 1;
    const std::int32_t length = std::min<int>(settings.max_length, end - events.log->offsets[user]);
    if (length > 0) windows.push_back({user, end - length, length, settings.positions == Positions::all ? length : 1});
  }
  return thinned(windows, 200);
}

/// Keeps what the policies show for each position, without dropout: all of a column, and some rows of anything wider.
inline void add_shown(Record& record, const Study& study, const Method& method, const Trained& model) {
  Settings settings = model.info().settings;
  settings.dropout = 0;
  TrainingEvents events = first_job(study.split, model.info()).events;
  events.attributes = served(model).catalogue->attributes;
  const auto learner = method.anatomy.learner(events, settings, nullptr);
  learner->start_from(file_of(model));
  learner->take_states(file_of(model));
  const std::vector<Window> windows = windows_to_show(events, settings);
  for (std::size_t w = 0; w < windows.size(); ++w) {
    const Window& window = windows[w];
    record.windows.insert(record.windows.end(), {window.user, window.first, window.length});
    for (const auto& [name, width, values] : learner->shown({&window, 1}, static_cast<std::int64_t>(w) + 1)) {
      if (name == scored_states || std::ssize(values) < std::ptrdiff_t{window.length} * width) continue;
      Vectors& kept = record.shown.try_emplace(name, Vectors{width}).first->second;
      const int step = width == 1 ? 1 : (window.length + 1) / 2;
      for (int row = (window.length - 1) % step; row < window.length; row += step)
        kept.values.insert(kept.values.end(), values.begin() + row * width, values.begin() + (row + 1) * width);
    }
  }
}

/// How often each item is among a warm test case's first ten.
inline std::vector<std::int32_t> recommended_counts(const Study& study, const Trained& model,
                                                    std::optional<bool> trends) {
  const Cases& cases = study.cases_of(CaseSet::test);
  const std::optional<Replay> replay = replay_for(served(model), cases, trends);
  const Scorer& scorer = served(model).scorers.pick({true, replay.has_value()});
  std::vector<std::int32_t> counts(study.log().item_count());
  if (const auto ranker = ranker_replay_for(served(model), cases, trends)) {
    ranker->play(model.info().excludes_seen, model.info().settings.threads,
                 [&](std::size_t number, const live::Ranking& ranking, std::string_view /*target*/) {
                   for (const auto& entry : ranking.top(number < cases.warm.size() ? 10 : 0)) {
                     if (const auto item = model.items().find(entry.id)) ++counts[*item];
                   }
                 });
    return counts;
  }
  const auto count = [&](const Request& request, std::span<const int> /*places*/) {
    for (const int item : scorer.top(request, std::min(10, study.log().item_count()), {}, {}).items) {
      if (item >= 0) ++counts[item];
    }
  };
  const Queries queries(study.log(), cases.warm);
  const Request request = queries.request(model.info().excludes_seen, model.info().settings.threads);
  replay ? replay->play(request, queries.times, count) : count(request, {});
  return counts;
}

inline Record measured(const Study& study, const Method& method, const Trained& model) {
  const ModelInfo& info = model.info();
  const int threads = info.settings.threads;
  // T1's cases are no later than the model, yet must be ranked as the other periods' are.
  const std::optional<bool> trends = study.by_time() ? std::optional(true) : std::nullopt;
  Record record;
  Json& facts = record.facts;
  for (const CaseSet source : {CaseSet::valid, CaseSet::test, CaseSet::inside}) {
    const Metrics metrics = source == CaseSet::valid && model.report().validation
                                ? *model.report().validation
                                : evaluate(model, study.cases_of(source), {.threads = threads, .trends = trends});
    const std::vector<int> ranks = metrics.all().ranks;
    record.ranks.insert(record.ranks.end(), ranks.begin(), ranks.end());
    if (source != CaseSet::test) continue;
    facts["protocol"] = metrics.protocol;
    facts["breakdowns"] = breakdowns_json(metrics);
    facts["live"] = metrics.with_trends;
    facts["test_seconds"] = metrics.seconds;
  }

  const Scorer& scorer = *served(model).scorers.model;
  record.recommended = recommended_counts(study, model, trends);
  if (method.anatomy.learns && method.anatomy.learner != nullptr) {
    for (std::size_t crowd = 0; crowd < study.crowds.size(); ++crowd) {
      const Queries queries(study.log(), study.crowds[crowd]);
      record.shown[crowd_name(crowd)] = scorer.query_vectors(queries.request(false, threads));
    }
    if (method.anatomy.has_second_view && method.anatomy.recipe.text_recipe == nullptr)
      add_shown(record, study, method, model);
  }

  const TrainingReport& report = model.report();
  facts["model"] = method.name;
  facts["title"] = method.title.empty() ? method.name : method.title;
  facts["settings"] = detail::to_json(info.settings);
  const auto& attributes = served(model).catalogue->attributes;
  facts["parameters"] = parameters_json(
      method.anatomy.layout(info.settings, study.log().item_count(), study.log().user_count(), info.vector_width),
      attributes && method.anatomy.learns ? std::int64_t{attributes->values.size()} * info.settings.width : 0);
  if (!study.split.new_items.warm.empty()) facts["new_items"] = new_items_json(model, study.split);
  facts["diagnoses"] = diagnoses_json(method, model, study.cases_of(CaseSet::test));
  facts["learns"] = method.anatomy.learns;
  facts["threads"] = threads;
  facts["epochs"] = report.epochs.size();
  facts["best_epoch"] = report.best_epoch;
  facts["train_seconds"] = report.seconds;
  facts["out_of_time"] = report.out_of_time;
  facts["history"] = Json::array();
  for (const EpochResult& epoch : report.epochs) facts["history"].push_back(to_json(epoch));
  return record;
}

}  // namespace cdib::detail::comparing
