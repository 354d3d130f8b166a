#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cdib/data/batches.hpp"
#include "cdib/data/renumber.hpp"
#include "cdib/data/split.hpp"
#include "cdib/data/training_events.hpp"
#include "cdib/data/training_targets.hpp"
#include "cdib/eval/affordable.hpp"
#include "cdib/io/crc32.hpp"
#include "cdib/io/settings_json.hpp"
#include "cdib/train/plan_update.hpp"
#include "cdib/train/recipe.hpp"
#include "cdib/train/trained.hpp"

namespace cdib::detail {

/// What is to be learned, and from which events, whatever the model's type.
struct Job {
  ModelInfo info;
  TrainingEvents events;
  Cases valid;
  std::shared_ptr<const Catalogue> catalogue;
  int epochs = 0;            // at most
  std::uint32_t origin = 0;  // a checksum of the weights that an update starts from
  double seconds_to_prepare = 0;
  std::vector<std::int32_t> known_end{};  // of each user's events that validation may replay
  std::vector<float> earlier_trends{};    // those of the model that an update starts from, if it has any
  Servable served{};
  bool gets_live_state = false;  // with a ranker or a rule, in place of hand-weighted terms
  std::vector<std::string> warnings{};
  std::int64_t replayed = 0;  // of the events' targets, those that an update's starting point had learned

  std::int64_t new_targets() const { return typed_targets(events) - replayed; }

  /// The time up to which `earlier_trends` stand for the log's events.
  std::optional<std::int64_t> counted_until() const {
    return earlier_trends.empty() ? std::nullopt : info.updated_after;
  }
};

inline std::string fingerprint_of(const Vectors& vectors) {
  Crc32 checksum;
  checksum.add(std::as_bytes(std::span(vectors.values)));
  return std::to_string(checksum.value());
}

/// Under a split by time, the test events are later than any validation case, and so can't reach one.
inline std::vector<std::int32_t> ends_before_test(const Split& data) {
  if (std::holds_alternative<AtTime>(data.rule)) return {data.log->offsets.begin() + 1, data.log->offsets.end()};
  std::vector<std::int32_t> ends = data.train_end;
  for (const auto [user, target] : data.valid.warm) ends[user] = std::max(ends[user], target + 1);
  return ends;
}

/// Training events up to time `known_until` are only context. `counts` are those of the events before.
inline Job job_for(const Split& data, ModelInfo info, std::optional<std::int64_t> known_until,
                   std::vector<std::int64_t> counts) {
  const EventLog& log = *data.log;
  Job job{std::move(info),
          {data.log, {}, data.train_end},
          known_until ? cases_after(data.valid, *known_until) : data.valid,
          nullptr};
  std::int64_t last_time = known_until.value_or(std::numeric_limits<std::int64_t>::min());
  counts.resize(log.item_count());
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    std::int32_t e = log.offsets[user];
    while (known_until && e < data.train_end[user] && log.times[e] <= *known_until) ++e;
    const int most = job.info.settings.last_targets;
    job.events.first_target.push_back(std::max({e, log.offsets[user] + 1, most > 0 ? data.train_end[user] - most : 0}));
    for (; e < data.train_end[user]; ++e) {
      ++counts[log.items[e]];
      last_time = std::max(last_time, log.times[e]);
    }
  }
  const auto catalogue = std::make_shared<Catalogue>(log.item_ids, std::move(counts));
  catalogue->types = log.type_ids;
  job.catalogue = catalogue;
  if (job.info.vector_width > 0) {
    job.events.vectors = normalised(data.item_vectors.of(log.item_ids));
    job.info.vector_fingerprint = fingerprint_of(job.events.vectors);
    job.info.item_text = data.item_vectors.text();
  }
  job.known_end = ends_before_test(data);
  job.info.fingerprint = data.fingerprint;
  job.info.split = data.rule;
  job.info.filters = data.filters;
  job.info.time_unit = log.time_unit;
  job.info.baskets = log.has_baskets();
  job.info.target_types = log.target_types;
  job.info.last_time = last_time;
  job.info.updated_after = known_until;
  return job;
}

/// How many passes over the log the annealing takes, which on a tiny log are more than the setting says.
inline double annealing_epochs(const Job& job) {
  const Settings& settings = job.info.settings;
  if (settings.anneal_epochs == 0) return std::numeric_limits<double>::infinity();
  const auto targets = static_cast<double>(job.events.targets());
  return std::round(settings.anneal_epochs * steps_an_epoch(targets, batch_of(settings)) * batch_of(settings) /
                    targets);
}

inline int usual_epochs(const Job& job) {
  return job.valid.warm.empty() ? static_cast<int>(std::min(annealing_epochs(job), 30.0)) : 300;
}

inline bool has_targets(const TrainingEvents& events) {
  if (predicts_every_next_event(*events.log)) return events.targets() > 0;
  return std::ranges::any_of(predicted_events(events), [](std::int32_t event) { return event >= 0; });
}

inline Job first_job(const Split& data, const ModelInfo& info) {
  Job job = job_for(data, info, std::nullopt, {});
  if (job.events.targets() == 0) {
    throw InputError(concat("nothing to train on: none of the ", data.log->user_count(),
                            " users has two training events. Check which column is the user's"));
  }
  if (!has_targets(job.events)) {
    throw InputError(concat("nothing to train on: no user has a training target after an earlier ",
                            data.log->has_baskets() ? "basket; --basket none takes the rows' order instead" : "event"));
  }
  job.info.excludes_seen = share_of_repeats(job.events) < 0.01;
  return job;
}

inline void require_same_architecture(const ModelInfo& wanted, const ModelInfo& previous, const std::string& source) {
  const auto require = [&](const char* what, const auto& here, const auto& there) {
    if (here != there)
      throw InputError(concat("cannot go on from ", source, ": its ", what, " is ", there, ", not ", here));
  };
  require("model", wanted.name, previous.name);
  require("item vectors' width", wanted.vector_width, previous.vector_width);
  const nlohmann::json here = detail::to_json(wanted.settings), there = detail::to_json(previous.settings);
  for_each_setting(wanted.settings, [&](const auto& /*value*/, const SettingInfo& setting) {
    const std::string key(setting.name);
    if (setting.shapes_weights) require(key.c_str(), here.at(key), there.at(key));
  });
  if (previous.settings.lookback == 0) require("lookback", +wanted.settings.lookback, 0.0);
}

inline Job update_job(const Split& data, const ModelInfo& info, const Trained& previous) {
  const TensorFile& file = file_of(previous);
  const std::string refusal = "cannot go on from " + file.source;
  if (data.item_vectors.width() == 0 && !previous.info().item_text.encoder.empty())
    throw InputError(refusal + ": it was trained with a text encoder, so give --items and --text-model");
  require_same_text(data.item_vectors.text(), previous.info().item_text, refusal);
  require_same_architecture(info, previous.info(), file.source);
  if (data.log->time_unit == TimeUnit::order || previous.info().time_unit == TimeUnit::order) {
    throw InputError(
        concat("cannot go on from ", file.source, ": without times in both logs, nothing says which events are new"));
  }
  const std::int64_t known_until = learned_until(previous, *data.log);
  const Vocabulary& types = served(previous).catalogue->types;
  if (data.log->types.empty() != (types.size() == 0)) {
    throw InputError(
        concat("cannot go on from ", file.source, ": it was trained ",
               types.size() > 0 ? "with event types, so name their column with --type" : "without event types"));
  }
  Job job = job_for(renumbered_after(data, users_of(previous), previous.items(), types), info, known_until,
                    served(previous).catalogue->counts);
  if (!has_targets(job.events)) {
    throw InputError(concat("nothing new to train on: ", file.source, " was trained up to time ",
                            format_time(known_until, data.log->time_unit),
                            ", and no later training event follows another of its user's"));
  }
  if (job.info.item_text.encoder.empty()) job.info.item_text = previous.info().item_text;
  Crc32 origin;
  for (const auto& named : file.tensors) origin.add(named.second.bytes);
  job.origin = origin.value();
  const Settings& earlier = previous.info().settings;
  if (!info.settings.trend_weight) job.info.settings.trend_weight = earlier.trend_weight;
  if (!info.settings.pair_weight && info.settings.trend_weight != 0)
    job.info.settings.pair_weight = earlier.pair_weight;
  if (!info.settings.trend_half_life) job.info.settings.trend_half_life = earlier.trend_half_life;
  job.info.settings.item_decay = 0;  // few items have new events, which would make up for it
  if (!info.settings.negatives) job.info.settings.negatives = earlier.negatives;
  job.earlier_trends = served(previous).trends;
  job.info.excludes_seen = previous.info().excludes_seen;
  job.epochs = job.valid.warm.empty() ? 1 : update_epochs;
  job.replayed = -typed_targets(job.events);
  add_replay(job.events, known_until, subkey(subkey(info.settings.seed, "replay"), known_until));
  job.replayed += typed_targets(job.events);
  return job;
}

inline Job plan_job(const Split& data, ModelInfo info, const std::optional<Trained>& previous, RecipeFit suits = {}) {
  check(info.settings);
  if (!data.log) throw InputError("the data is empty: make it with cdib::split");
  if (!info.encoder.empty() && info.settings.item_vectors != UseOfVectors::none && suits.text_recipe == nullptr)
    info.vector_width = data.item_vectors.width();
  if (info.settings.item_vectors == UseOfVectors::alone && data.item_vectors.width() == 0)
    throw InputError("the setting item_vectors is alone, but the data has no item vectors");
  if (previous) info.settings = settled(info.settings, previous->info().settings);
  Job job = previous ? update_job(data, info, *previous) : first_job(data, info);
  // Soft labels are for rows whose next rows have targets too.
  if (!data.log->target_types.empty()) job.info.settings.lookahead = 0;
  if (suits.text_recipe != nullptr) job.events.text = data.item_vectors.tokenized(job.events.log->item_ids);
  job.info.settings = with_recipe(job.info, job.events, suits);
  if (job.events.text) job.info.item_text = data.item_vectors.text();
  job.info.excludes_seen = job.info.excludes(info.settings.seen);
  job.valid = affordable(std::move(job.valid), data, job.info.settings);
  job.epochs = info.settings.epochs.value_or(previous ? job.epochs : usual_epochs(job));
  return job;
}

}  // namespace cdib::detail
