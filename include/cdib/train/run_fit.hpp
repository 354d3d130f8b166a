#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/live/state_file.hpp"
#include "cdib/model/unread_settings.hpp"
#include "cdib/train/choose_transitions.hpp"
#include "cdib/train/fit_counts.hpp"
#include "cdib/train/introspection.hpp"
#include "cdib/train/job.hpp"
#include "cdib/train/join_items.hpp"
#include "cdib/train/learn_ranker.hpp"
#include "cdib/train/trainer.hpp"

// From a model's introspection to its trainer.

namespace cdib::detail {

inline std::vector<std::string> warnings_of_unread(const Settings& given, const Job& job, const Introspection& model,
                                                   const WeightLayout& layout, const FitOptions& options) {
  ModelInfo untouched = job.info;
  untouched.settings = {};
  std::vector<Settings> origins{with_recipe(untouched, job.events, model.recipe)};
  if (options.from) origins.push_back(options.from->info().settings);
  std::vector<std::string> unread = unread_settings(layout, model.learns);
  // `fit` itself overrides these, so a trained model's settings have them so.
  if (given.positions == Positions::last && !model.trains_at_every_position) std::erase(unread, "positions");
  if (!given.repeat_bias && !model.has_repeat_bias) std::erase(unread, "repeat_bias");
  if (given.width % Settings{}.heads != 0) std::erase(unread, "heads");  // `check` demands it

  std::vector<std::string> warnings;
  for (const std::string& name : set_in_vain(given, unread, origins))
    warnings.push_back(concat("the setting ", name, " has no effect, since ", job.info.name, " doesn't read it"));
  return warnings;
}

inline Trained run_fit(const Introspection& model, std::string_view name, const Split& data, const Settings& settings,
                       const FitOptions& options);

inline void augment(Job& job, const Introspection& model, const Split& data, const FitOptions& options,
                    const Deadline& deadline) {
  if (!options.checkpoint.empty() && rank_in(options.cluster) == 0) require_writable(options.checkpoint);
  const Stopwatch clock;
  const Settings& settings = job.info.settings;
  bool is_cut = false;
  const auto go_on = [&](int epoch, int epochs) {
    if (options.on_progress)
      options.on_progress({epoch, epochs, 0, 1, 0, clock.seconds(), nullptr, &settings, &job.valid});
    const int goes_on = options.stop.stop_requested() || deadline.has_passed() ? 0 : 1;
    const bool all_go_on = std::ranges::min(gathered(options.cluster, std::vector{goes_on})) == 1;
    is_cut = !all_go_on;
    return all_go_on;
  };
  const auto trained_without = [&](int epochs) {
    if (options.from) return file_of(*options.from);
    Introspection plain = model;
    plain.augment = nullptr;
    Settings brief = settings;
    brief.epochs = std::min(epochs, usual_epochs(job));  // not the setting epochs, which a resumed run may raise
    brief.trend_weight = brief.pair_weight = 0;
    brief.transition_window = 0;
    FitOptions inner{.on_progress = options.on_progress,
                     .stop = options.stop,
                     .time_limit = deadline.as_time_limit(),
                     .items = options.items,
                     .on_activity = options.on_activity};
    inner.items.adds_items = false;
    return file_of(run_fit(plain, job.info.name, data, brief, inner));
  };

  TrainingEvents events = model.augment({job.events, settings, go_on, trained_without});
  const EventLog& real = *job.events.log;
  if (!events.log || events.log->user_ids != real.user_ids || events.log->item_ids != real.item_ids ||
      std::ssize(events.first_target) != real.user_count() || std::ssize(events.end) != real.user_count())
    throw Error("an augmenter must keep the log's users and items");
  if (is_cut && !options.stop.stop_requested()) {
    job.warnings.emplace_back(
        "half of the time limit did not suffice to augment the histories, so they stay as they are");
    if (options.on_warning) options.on_warning(job.warnings.back());
  }
  events.attributes = job.events.attributes;
  events.text = job.events.text;
  job.events = std::move(events);
  job.seconds_to_prepare = clock.seconds();
}

inline ModelInfo with_ranker(ModelInfo info) {
  info.has_ranker = true;
  return info;
}

/// The same model for a fifth of its epochs, and without its augmenter.
inline AuxiliaryFit auxiliary_fit(const Trained& network, Introspection model, const Split& data,
                                  const FitOptions& options, const Deadline& deadline) {
  const TrainingReport& report = network.report();
  const bool is_tested = gets_trends(with_ranker(network.info()), data.test, std::nullopt);
  if (report.stopped || report.out_of_time || !(options.for_serving || is_tested)) return nullptr;
  model.augment = nullptr;
  return [&network, &options, &deadline, model](const Split& earlier, double half_life) {
    Settings brief = network.info().settings;
    brief.epochs = std::max((network.info().epochs + 4) / 5, 1);
    if (brief.anneal_epochs > 0) brief.anneal_epochs = *brief.epochs;
    brief.trend_half_life = half_life;
    // To a watcher, who may ask for a stop, this is still the end of the main network's last epoch.
    const auto notify = [&](Progress progress) {
      const auto epochs = static_cast<int>(network.report().epochs.size());
      if (!options.on_progress || epochs == 0) return;
      options.on_progress({epochs, epochs, 1, 1, network.report().best_epoch,
                           network.report().seconds + progress.seconds, nullptr, &network.info().settings,
                           progress.valid});
    };
    return run_fit(model, network.info().name, earlier, brief,
                   {.on_progress = notify,
                    .stop = options.stop,
                    .time_limit = deadline.part(0.8).as_time_limit(),
                    .cluster = options.cluster,
                    .items = options.items,
                    .on_activity = options.on_activity});
  };
}

inline Trained add_ranker(const Trained& network, const Introspection& model, const Split& data,
                          const FitOptions& options, const Deadline& deadline) {
  const Stopwatch clock;
  const ServedModel& plain = served(network);
  std::vector<std::string> warnings;
  const auto state = std::make_shared<const live::State>(first_live_state(
      plain, data, options, deadline, auxiliary_fit(network, model, data, options, deadline), warnings));
  ModelInfo info = with_ranker(plain.info);
  info.settings.trend_half_life = state->counts.half_life;
  const auto whole =
      std::make_shared<const ServedModel>(info, plain.catalogue, plain.scorers, std::vector<float>(), state);

  TensorFile file = file_of(network);
  live::put_state(file, *state);
  describe(file, *whole, model.served);
  TrainingReport report = network.report();
  report.ranker_seconds = clock.seconds();
  report.seconds += report.ranker_seconds;
  if (report.stopped) warnings.clear();
  if (!warnings.empty() && !options.stop.stop_requested()) report.out_of_time = true;
  for (const std::string& warning : warnings) {
    report.warnings.push_back(warning);
    if (options.on_warning) options.on_warning(warning);
  }
  return {whole, std::move(file), std::move(report)};
}

/// Adds the defaults of the policies' own settings. Defaults and rules may have changed since a run's file was
/// written, so what they would decide stays as the file has it.
inline Settings with_earlier_choices(Settings settings, const Introspection& model, const FitOptions& options) {
  const std::vector<OwnSetting> declared = model.own_settings(settings);
  const bool resumes = model.learns && options.resume && std::filesystem::exists(options.checkpoint);
  if (!resumes && !options.from) return completed(settings, declared);
  Settings before = (resumes ? model_info_in(options.checkpoint) : options.from->info()).settings;
  for (const OwnSetting& own : declared) {
    if (own.earlier) settings.own.insert(*before.own.emplace(own.name, *own.earlier).first);
  }
  if (resumes && !settings.negatives) settings.negatives = before.negatives;
  if (resumes && !settings.batch && before.batch) {
    settings.batch = before.batch;
    if (settings.averaging == Settings{}.averaging) settings.averaging = before.averaging;  // which a GPU's rule sets
  }
  return completed(resumes ? settled(settings, before) : settings, declared);
}

/// A model, and whether it is yet to get a ranker.
struct FirstStage {
  Trained model;
  bool wants_ranker = false;
};

/// `epochs` overrides the setting, and may be 0.
inline FirstStage fit_without_ranker(const Introspection& model, std::string_view name, const Split& data,
                                     const Settings& settings, const FitOptions& options, const Deadline& deadline,
                                     std::optional<int> epochs = {}) {
  ModelInfo info{.name = std::string(name),
                 .encoder = std::string(model.served.encoder),
                 .head = std::string(model.served.head),
                 .settings = with_earlier_choices(settings, model, options),
                 .row_filter = options.row_filter,
                 .policies = model.policies,
                 .reading = options.reading,
                 .session_gap = options.session_gap};
  if (!model.trains_at_every_position) info.settings.positions = Positions::last;
  // A cloze would see the next basket, which holds its targets.
  if (!model.is_causal && data.log && data.log->has_baskets()) info.settings.positions = Positions::last;
  if (!model.has_repeat_bias) info.settings.repeat_bias = false;

  Job job = plan_job(data, info, options.from, model.recipe);
  job.served = model.served;
  job.epochs = epochs.value_or(job.epochs);
  // The recipe has set a trend_weight of 0 wherever there can be no live terms.
  const bool is_live = model.takes_ranker || model.counting.has_live_rule;
  job.gets_live_state = is_live && !job.info.settings.trend_weight && !job.info.settings.pair_weight;
  const EventLog& log = *job.events.log;
  const WeightLayout layout =
      model.layout(job.info.settings, log.item_count(), log.user_count(), job.info.vector_width);
  if (layout.serves_users) {
    const auto catalogue = std::make_shared<Catalogue>(*job.catalogue);
    catalogue->users = log.user_ids;
    job.catalogue = catalogue;
  }
  job.warnings = warnings_of_unread(settings, job, model, layout, options);
  if (options.from)
    job.warnings.insert(job.warnings.end(), layout.update_warnings.begin(), layout.update_warnings.end());
  if (model.learns || (model.takes_ranker && job.gets_live_state)) {
    join_items(job, options.items, options.from);
  } else if (!options.items.columns.empty() || !options.items.text.empty()) {
    job.warnings.push_back(concat("the attributes have no effect, since ", name, " doesn't read them"));
  }
  if (!model.learns && is_live && log.time_unit == TimeUnit::order)
    job.warnings.push_back(
        concat("without times in the log, ", name, " knows only the popularity of all training events"));
  for (const std::string& warning : job.warnings) {
    if (options.on_warning) options.on_warning(warning);
  }

  if (model.counting.tunables != nullptr)
    return {CountFit(std::move(job), model.counting, data, options, deadline).run()};
  if (model.augment != nullptr) augment(job, model, data, options, deadline.part(0.5));
  const std::unique_ptr<Learner> learner = model.learner(job.events, job.info.settings, options.cluster);
  return {with_transitions(Trainer(job, *learner, options, deadline).run(), model.served, data, options, deadline),
          job.gets_live_state};
}

/// Not where a checkpoint has begun on all events.
inline bool may_hold_out(const Introspection& model, const FitOptions& options) {
  if (!model.learns || !options.resume || !std::filesystem::exists(options.checkpoint)) return model.learns;
  return !std::holds_alternative<NoSplit>(model_info_in(options.checkpoint).split);
}

/// Where it can, an update first leaves its newest events out, to see how many epochs help. It then starts again on all
/// events for as many. That has no checkpoint of its own, so a stop there goes back to the first stage's.
inline FirstStage fit_update(const Introspection& model, std::string_view name, const Split& data,
                             const Settings& settings, FitOptions options, const Deadline& deadline,
                             const Trained& previous) {
  const std::optional<Split> earlier =
      may_hold_out(model, options) ? with_newest_held_out(data, previous) : std::nullopt;
  options.from = previous;
  const bool has_spare_checkpoint = earlier && std::exchange(options.checkpoint_only_on_stop, false);
  FirstStage stage =
      fit_without_ranker(model, name, earlier ? *earlier : data, settings, options, deadline.part(earlier ? 0.45 : 1));
  TrainingReport report = stage.model.report();
  if (earlier && !report.stopped) {
    std::int64_t steps = 0;
    const FitOptions again{.on_progress =
                               [&](const Progress&) {
                                 if (options.on_activity) options.on_activity({"steps on all events", ++steps});
                               },
                           .stop = options.stop,
                           .from = previous,
                           .row_filter = options.row_filter,
                           .cluster = options.cluster,
                           .items = options.items,
                           .reading = options.reading,
                           .session_gap = options.session_gap};
    stage = fit_without_ranker(model, name, data, settings, again, deadline, report.best_epoch);
    const TrainingReport& last = stage.model.report();
    report.stopped = last.stopped;
    report.out_of_time |= last.out_of_time;
    if (has_spare_checkpoint && !report.stopped && !report.out_of_time && rank_in(options.cluster) == 0) {
      std::error_code absent;
      std::filesystem::remove(options.checkpoint, absent);
    }
    report.targets = last.targets;
    report.seconds += last.seconds;
    report.update.value().replayed_targets = last.update.value().replayed_targets;
  }
  UpdateReport& update = report.update ? *report.update : report.update.emplace();
  update.new_items = stage.model.items().size() - previous.items().size();
  update.new_users = count_new_users(data, previous);
  stage.model = with_report(stage.model, std::move(report));
  return stage;
}

inline Trained run_fit(const Introspection& model, std::string_view name, const Split& data, const Settings& settings,
                       const FitOptions& options) {
  const Deadline deadline(options);
  const InterruptionScope scope([&](const Activity& activity) {
    if (options.on_activity) options.on_activity(activity);
  });
  FirstStage stage = options.from && data.log ? fit_update(model, name, data, settings, options, deadline,
                                                           without_eventless_items(*options.from))
                                              : fit_without_ranker(model, name, data, settings, options, deadline);
  stage.model = with_eventless_items(stage.model, data.item_vectors, options);
  return stage.wants_ranker ? add_ranker(stage.model, model, data, options, deadline) : std::move(stage.model);
}

}  // namespace cdib::detail
