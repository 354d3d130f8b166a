#pragma once

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "cdib/cli/backends.hpp"
#include "cdib/cli/caller.hpp"
#include "cdib/cli/commands.hpp"
#include "cdib/cli/data_options.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/cli/item_options.hpp"
#include "cdib/cli/model_options.hpp"
#include "cdib/cli/outputs.hpp"
#include "cdib/cli/ranks.hpp"
#include "cdib/cli/results.hpp"
#include "cdib/cli/split_options.hpp"
#include "cdib/cli/watched_fit.hpp"
#include "cdib/eval/affordable.hpp"
#include "cdib/eval/evaluate.hpp"
#include "cdib/io/settings_text.hpp"
#include "cdib/train/fit.hpp"

namespace cdib::detail::cli {

class TrainCommand {
 public:
  void add_to(CLI::App& command) {
    command.add_option("DATA", path_, "A file, a folder that is one log, or - for standard input")->required();
    model_.add_to(command);
    command.add_option("--out", out_, "Where to save the model")->type_name("MODEL")->check(not_empty());
    CLI::Option* refit =
        command.add_flag("--refit", refit_, "Then train again on all events, for the epochs that validation chose");
    if (!caller().is_program()) refit->needs("--out");
    add_validation_flag(command, trains_on_validation_)->excludes(refit);
    command.add_option("--checkpoint", checkpoint_, "Save the run here after each epoch and each minute")
        ->type_name("FILE")
        ->check(not_empty());
    command.add_flag("--resume", resume_, "Go on from the checkpoint, or from where Ctrl-C stopped a run with --out");
    command.add_option("--from", from_, "Go on from this model, learning the events that are newer than it")
        ->type_name("MODEL")
        ->check(not_empty());
    command
        .add_option("--item-vectors", vectors_, "A vector for each item, as .npy or .safetensors, with NAME.ids.txt")
        ->type_name("NAME.npy")
        ->check(not_empty());
    items_.add_to_training(command, items_.path);
    items_.add_text_model_to_training(command);
    add_time_limit_option(command, time_limit_);
    results_.add_to(command);
    split_.add_to(command);
    data_.add_to(command);
  }

  void run() {
    survive_failed_writes();
    run_as_rank([this](const Rank& rank) {
      rank_ = rank;
      train();
    });
  }

 private:
  void train() {
    if (rank_.cluster != nullptr && path_ == "-")
      throw InputError("every rank must read the log, so it can't be standard input");
    const Backend backend = backend_named(model_.backend);
    if (rank_.cluster != nullptr) backend.claim_processor(*rank_.cluster);
    FitOptions options = fit_options(backend);
    const std::string name = !model_.model.empty() ? model_.model
                             : options.from        ? options.from->info().name
                                                   : backend.methods.front().name;
    const Settings settings = model_.settings(inherited_settings(options.from));
    detail::completed(settings, backend.method(name).anatomy.own_settings(settings));  // refuses them before reading

    Data data = read_in_time(options, backend, settings.threads);
    data.describe_in(options);
    if (options.from) {
      data.compare_filters(options.from->info());
      follow(options.from->info(), data.log);
    }
    if (resume_ && !data.log.baskets && std::filesystem::exists(options.checkpoint))
      data.log.baskets = checkpoint_info(options.checkpoint).baskets;
    const std::optional<Data> everything = refit_ ? std::optional(data) : std::nullopt;
    // An update is there to learn the newest events, which any other split would hold out.
    if (options.from && !split_.chosen()) split_.name = "none";
    const Split split = split_.apply(std::move(data));

    const Trained model = fit_and_save(backend, name, split, everything, settings, options);
    if (const int added = model.items().size() - split.log->item_count(); added > 0 && !options.from)
      note("  The model also ranks {} items that have attributes and no training events.\n", added);
    if (const int others = split.item_vectors.ids().size() - model.items().size(); others > 0 && !out_.empty())
      note("  {} more items have a vector; recommend and export add them with {}.\n", others,
           vectors_.empty() ? "--items and --text-model" : "--new-items");
    if (model.report().update) print_update(*model.report().update);
    if (std::ranges::max(gathered(rank_.cluster, std::vector{SignalWatch::received()})) != 0) exit_as_stopped();
    print(model, split);
  }

  /// Gives the model whose cases were held out. With `everything`, another that is trained on that is saved.
  Trained fit_and_save(const Backend& backend, const std::string& name, const Split& split,
                       const std::optional<Data>& everything, const Settings& settings, FitOptions options) {
    std::optional<SignalWatch> until_saved;
    if (!caller().is_program()) until_saved.emplace();
    const bool held_out = !std::holds_alternative<NoSplit>(split.rule);
    options.for_serving = (!out_.empty() || caller().is_program()) && !(everything && held_out);
    const auto saved_at = last_change_of(options.checkpoint);
    options.time_limit = time_left(everything && held_out ? 0.4 : 1);
    Trained model = watched_fit(backend, name, split, settings, options);
    out_of_time_ = model.report().out_of_time;
    const bool has_written = last_change_of(options.checkpoint) != saved_at;
    owns_checkpoints_ = has_written || resume_ || !options.checkpoint_only_on_stop;
    if (rank_.leads && refit_ && has_written) remove_refit_checkpoint(options);
    if (rank_.cluster != nullptr) gathered(rank_.cluster, std::vector{0});  // so that no rank reads it meanwhile
    if (everything && held_out) {
      options.time_limit = time_left();
      const Trained second = refitted(backend, model, *everything, options);
      out_of_time_ = out_of_time_ || second.report().out_of_time;
      save(second);
      note("  The metrics are those of the first model, which had not seen their cases.\n");
    } else {
      save(model);
      if (held_out && !out_.empty())
        note("  It has not learned the newest events, which were held out; --refit adds them.\n");
    }
    if (!out_of_time_ && SignalWatch::received() == 0) remove_implicit_checkpoints();
    return model;
  }

  /// Whether there were any.
  bool remove_implicit_checkpoints() const {
    if (!rank_.leads || !owns_checkpoints_ || !checkpoint_.empty() || stop_file().empty()) return false;
    const bool had_first = std::filesystem::remove(stop_file());
    return std::filesystem::remove(stop_file() + ".refit") || had_first;
  }

  /// That fraction of it, as a fit's limit.
  double time_left(double fraction = 1) const {
    return time_limit_ > 0 ? fraction * std::max(time_limit_ - clock_.seconds(), 1e-9) : 0;
  }

  bool is_overdue() const { return time_limit_ > 0 && clock_.seconds() > time_limit_ + 1.5; }

  Data read_in_time(FitOptions& options, const Backend& backend, int threads) const {
    const InterruptionScope scope([&](const Activity& activity) {
      if (is_overdue())
        throw Error(
            concat("the time limit passed with ", activity.done, ' ', activity.what, ", so nothing was trained"));
    });
    options.items = items_.load_to_learn(options.from && options.from->info().has_attributes());
    std::optional<ItemEncoder> encoder = items_.load_encoder(backend);  // before a long log is read
    Data data = options.from ? data_.load_for(options.from->info(), options.from->items(), path_, Purpose::training)
                             : data_.load(path_);
    data.item_vectors = encoder ? encoder->vectors_to_learn(options, data.log, items_.text, items_.text_prefix, threads)
                                : load_item_vectors(vectors_);
    return data;
  }

  /// Without cases if the time runs out. The model is saved by now.
  Metrics score(const Trained& model, const Split& split, const Cases& cases, const char* kind) const {
    const ModelInfo& info = model.info();
    const Cases newer = info.updated_after ? cases_after(cases, *info.updated_after) : cases;
    const InterruptionScope scope([&](const Activity& /*activity*/) {
      if (is_overdue()) throw Interrupted();
    });
    try {
      return watched([&] {
        return evaluate(model, affordable(newer, split, info.settings),
                        {.threads = info.settings.threads, .cluster = rank_.cluster});
      });
    } catch (const Interrupted&) {
      note("warning: the time limit left no time to score the {} cases; cdib evaluate scores a saved model\n", kind);
      return {{}, {}, "not scored within the time limit"};
    }
  }

  std::string stop_file() const { return out_.empty() ? caller().spare_checkpoint().string() : out_ + ".checkpoint"; }

  static std::filesystem::file_time_type last_change_of(const std::filesystem::path& path) {
    std::error_code absent;
    return std::filesystem::last_write_time(path, absent);
  }

  /// It belongs to another first stage than this one.
  static void remove_refit_checkpoint(const FitOptions& options) {
    std::filesystem::remove(options.checkpoint.string() + ".refit");
  }

  FitOptions fit_options(const Backend& backend) const {
    if (rank_.leads)
      require_output("--out", out_, {path_, checkpoint_, model_.config, items_.path, vectors_, ids_of(vectors_)});

    FitOptions options{.checkpoint = checkpoint_,
                       .resume = resume_,
                       .cluster = rank_.cluster,
                       .on_warning = print_warning,
                       .train_on_validation = trains_on_validation_};
    if (checkpoint_.empty() && !stop_file().empty()) {
      options.checkpoint = stop_file();
      // A stop during the refit must not lose the first stage, and mpirun leaves a second to stop in.
      options.checkpoint_only_on_stop = !refit_ && rank_.cluster == nullptr;
    }
    if (resume_ && options.checkpoint.empty()) throw InputError("--resume needs --checkpoint FILE");
    const std::string checkpoint = options.checkpoint.string();
    if (rank_.leads)
      require_output("the checkpoint", checkpoint,
                     {path_, from_, model_.config, items_.path, vectors_, ids_of(vectors_)});
    if (rank_.leads && (refit_ || trains_on_validation_))
      require_output("the refit's checkpoint", checkpoint + ".refit", {path_, from_, model_.config, out_});
    const bool goes_on = resume_ && std::filesystem::exists(checkpoint);
    if (resume_) note("{} {}\n", goes_on ? "Resuming from" : "Starting afresh: there is no", checkpoint);
    if (rank_.leads && refit_ && !goes_on) remove_refit_checkpoint(options);
    if (from_.empty()) return options;

    options.from = backend.load_whole(from_);
    const SplitRule& earlier = options.from->info().split;
    if (!std::holds_alternative<NoSplit>(earlier) && !std::holds_alternative<AtTime>(earlier)) {
      note(
          "warning: {} never learned the events that its split held out, and an update takes only newer ones; "
          "train it with --refit to include them\n",
          from_);
    }
    return options;
  }

  static std::optional<Settings> inherited_settings(const std::optional<Trained>& previous) {
    if (!previous) return std::nullopt;
    Settings settings = previous->info().settings;
    settings.epochs.reset();
    settings.trend_weight = settings.pair_weight = std::nullopt;  // the library passes these on, as a pair
    settings.threads = 0;
    return settings;
  }

  static Trained refitted(const Backend& backend, const Trained& first, const Data& everything, FitOptions options) {
    const Settings settings = settings_to_refit(first);
    const bool learns = !first.info().encoder.empty();
    note("Training again on all events{}\n", learns ? fmt::format(", for {} epochs", *settings.epochs) : "");
    if (!options.checkpoint.empty()) options.checkpoint += ".refit";
    options.for_serving = true;
    if (std::holds_alternative<AtTime>(first.info().split) || first.info().has_transitions())
      options.ranker_from = first;
    options.on_warning = [&](const std::string& warning) {
      if (std::ranges::count(first.report().warnings, warning) == 0) print_warning(warning);
    };
    return watched_fit(backend, first.info().name, split_and_report(everything, NoSplit{}), settings,
                       std::move(options));
  }

  void save(const Trained& model) const {
    caller().take(model);
    if (out_.empty() || !rank_.leads) return;
    try {
      model.save(out_);
    } catch (const Error& error) {
      const bool lacks_room = error.what() == cannot_write(out_, ENOSPC) || error.what() == cannot_write(out_, EDQUOT);
      if (!lacks_room || !remove_implicit_checkpoints()) throw;
      note("warning: {} is removed, to make room for the model\n", stop_file());
      model.save(out_);
    }
    note("Saved {}\n", out_);
  }

  static void print_update(const UpdateReport& update) {
    note("The update met {} new items and {} new users, and replayed {} older targets.\n", update.new_items,
         update.new_users, update.replayed_targets);
    if (update.kept_old_weights) {
      note(
          "warning: training did worse than the old model on {} validation cases, so the update keeps the old "
          "weights, and adds only the new items and the counts\n",
          update.valid_cases);
    }
  }

  static nlohmann::json to_json(const std::optional<UpdateReport>& update) {
    if (!update) return nullptr;
    return {{"new_items", update->new_items},
            {"new_users", update->new_users},
            {"replayed_targets", update->replayed_targets},
            {"valid_cases", update->valid_cases},
            {"start_ndcg@10", update->start_ndcg ? nlohmann::json(*update->start_ndcg) : nullptr},
            {"kept_old_weights", update->kept_old_weights}};
  }

  static void print_tuned(const ModelInfo& info) {
    if (!info.encoder.empty() || info.head.empty()) return;
    std::string values;
    for (const auto& [name, value] : info.settings.own) values += fmt::format(" {}={:g}", name, value);
    if (info.has_live_rule) values += fmt::format(" trend_half_life={:g}", info.settings.trend_half_life.value_or(0));
    if (!values.empty()) fmt::print("Counted {} with{}.\n", info.name, values);
  }

  void print(const Trained& model, const Split& split) const {
    const ModelInfo& info = model.info();
    const TrainingReport& report = model.report();
    const Metrics test = score(model, split, split.test, "test");
    const Metrics valid = report.validation ? *report.validation : score(model, split, split.valid, "validation");
    warn_of_unreachable(test, info.excludes_seen);
    if (!results_.json) {
      if (!report.epochs.empty()) {
        fmt::print("Trained {} for {} epochs of {} targets in {:.1f} s, at {:.0f} a second, and kept epoch {}.\n",
                   info.name, report.epochs.size(), report.targets, report.seconds, report.targets_per_second,
                   report.best_epoch);
      }
      print_tuned(info);
      results_.print_table({{"validation", valid}, {"test", test}}, std::holds_alternative<AtTime>(split.rule));
      return;
    }
    nlohmann::json history = nlohmann::json::array();
    for (const EpochResult& epoch : report.epochs) {
      nlohmann::json losses;
      for (const LossTerm& term : epoch.losses) losses[term.name] = term.value;
      history.push_back({{"epoch", epoch.epoch},
                         {"losses", losses},
                         {"valid_ndcg@10", epoch.valid_ndcg ? nlohmann::json(*epoch.valid_ndcg) : nullptr}});
    }
    print_json({{"data", counts_json(*split.log)},
                {"model", info.name},
                {"protocol", protocol_json(name_of(split.rule), info, info.excludes_seen, test)},
                {"settings", detail::to_json(info.settings)},
                {"train",
                 {{"targets", report.targets},
                  {"epochs", report.epochs.size()},
                  {"best_epoch", report.best_epoch},
                  {"seconds", report.seconds},
                  {"ranker_seconds", report.ranker_seconds},
                  {"out_of_time", out_of_time_},
                  {"targets_per_second", report.targets_per_second},
                  {"history", history}}},
                {"update", to_json(report.update)},
                {"valid", results_.to_json(valid)},
                {"test", results_.to_json(test)}});
  }

  std::string path_, out_, checkpoint_, from_, vectors_;
  bool refit_ = false, trains_on_validation_ = false;
  bool resume_ = false;
  bool owns_checkpoints_ = false;  // they are not those of another run that was stopped
  bool out_of_time_ = false;       // in either stage
  double time_limit_ = 0;
  Stopwatch clock_;
  Rank rank_;
  ItemOptions items_;
  ModelOptions model_;
  ResultOptions results_;
  SplitOptions split_;
  DataOptions data_;
};

inline void add_train(CLI::App& app) {
  add_command<TrainCommand>(app, "train", "Train a model, and score it on held-out events");
}

}  // namespace cdib::detail::cli
