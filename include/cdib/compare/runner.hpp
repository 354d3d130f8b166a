#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <exception>
#include <filesystem>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "cdib/compare/measure.hpp"
#include "cdib/compare/plan.hpp"
#include "cdib/compare/run_folder.hpp"
#include "cdib/live/state_file.hpp"
#include "cdib/serve/probe.hpp"
#include "cdib/train/choose_trends.hpp"

namespace cdib::detail::comparing {

/// Gives each run its record: from disk if it is there, and otherwise by training.
class Runner {
 public:
  explicit Runner(const CompareOptions& options)
      : options_(options),
        folder_(options.runs.empty() ? options.out / "runs" : options.runs),
        build_(options.build.empty() ? build_of({this_program}) : plain_name(options.build)) {
    make_folder(options.out);
    require_writable(options.out / "results.json");
    make_folder(folder_);
  }

  /// False if it was stopped. Runs that another comparison is at come last, when they may well be done.
  bool finish(const Study& study, std::vector<Run>& runs) const {
    const std::string data = hexadecimal(study.key(), 16);
    std::vector<Run*> left(runs.size());
    std::transform(runs.begin(), runs.end(), left.begin(), [](Run& run) { return &run; });
    for (bool first_round = true;; first_round = false) {
      share_among_jobs(left.size(), [&](std::size_t i) {
        Run& run = *left[i];
        const std::string title =
            concat(study.name, ", run ", &run - runs.data() + 1, " of ", runs.size(), ": ", run.model, ", ",
                   describe(run.point), run.point.empty() ? "" : ", ", "seed ", run.settings.seed);
        if (attempt(study, data, run, title)) left[i] = nullptr;
      });
      if (options_.fit.stop.stop_requested()) return false;
      std::erase(left, nullptr);
      if (left.empty()) return true;
      if (first_round && options_.jobs == 1)
        note(concat("Waiting for another comparison, which is at ", left.size(), " of these runs"));
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
  }

 private:
  /// Calls `work(i)` for each number below `count`, in order, until a stop or an exception. One job is this thread.
  template <class Work>
  void share_among_jobs(std::size_t count, const Work& work) const {
    std::atomic<std::size_t> next = 0;
    const auto job = [&] {
      try {
        for (std::size_t i = next++; i < count && !options_.fit.stop.stop_requested(); i = next++) work(i);
      } catch (...) {
        next = count;
        throw;
      }
    };
    std::vector<std::future<void>> others;
    while (others.size() + 1 < std::min<std::size_t>(options_.jobs, count))
      others.push_back(std::async(std::launch::async, job));
    job();
    for (std::future<void>& other : others) other.get();
  }

  void note(const std::string& text) const {
    const std::lock_guard lock(one_note_at_a_time_);
    if (options_.on_note) options_.on_note(text);
  }

  Json identity_of(const std::string& data, const Run& run) const {
    Json identity{{"data", data}, {"model", run.model}, {"settings", distinctive_settings(run.settings)}};
    if (options_.fit.time_limit > 0) identity["time_limit"] = options_.fit.time_limit;
    if (options_.fit.time_limit > 0 && options_.jobs > 1) identity["jobs"] = options_.jobs;
    if (options_.fit.train_on_validation) identity["train_on_validation"] = true;
    if (!method_for(run).revision.empty()) identity["revision"] = method_for(run).revision;
    if (run.trained_as) identity["trained_as"] = distinctive_settings(*run.trained_as);
    return identity;
  }

  std::filesystem::path folder_of(const std::string& data, const Run& run) const {
    const std::string hash = hexadecimal(subkey(1, dumped(identity_of(data, run))), 16);
    return folder_ / concat(plain_name(run.model), "-seed", run.settings.seed, '-', hash);
  }

  /// Takes the settings under which the first release kept this run, if it did.
  void adopt_first_release(const std::string& data, Run& run) const {
    if (!options_.reuse_other_builds || !run.first_release || std::filesystem::exists(folder_of(data, run))) return;
    Run earlier = run;
    earlier.settings = run.first_release->first;
    if (run.trained_as) earlier.trained_as = run.first_release->second;
    if (std::filesystem::exists(folder_of(data, earlier))) run = earlier;
  }

  /// False if another comparison is at it.
  bool attempt(const Study& study, const std::string& data, Run& run, const std::string& title) const {
    adopt_first_release(data, run);
    const Json identity = identity_of(data, run);
    RunFolder files(folder_of(data, run), build_);
    try {
      const auto finished = [&] { return files.find(".run", options_.reuse_other_builds); };
      if (options_.train && !finished() && !files.claim()) return false;
      if (options_.train && !finished() && !run.trained_as) train(study, run, identity, files, title);
      if (options_.train && !finished() && run.trained_as) {
        Run source{.model = run.model, .settings = *run.trained_as};
        if (!attempt(study, data, source, title)) return false;
        if (source.record) rank_anew(study, run, *source.record, identity, files);
        run.error = source.error;
      }
      if (const auto path = finished()) run.record = kept_record(*path, study, identity);
    } catch (const std::exception& error) {
      run.error = error.what();
      note(concat(title, " failed: ", run.error));
    }
    return true;
  }

  const Method& method_for(const Run& run) const {
    return *std::find_if(options_.methods.begin(), options_.methods.end(),
                         [&](const Method& one) { return one.name == run.model; });
  }

  void train(const Study& study, const Run& run, const Json& identity, const RunFolder& files,
             const std::string& title) const {
    const Method& method = method_for(run);
    FitOptions fit = options_.fit;
    const auto begun = files.find(".checkpoint", options_.reuse_other_builds);
    fit.checkpoint = begun.value_or(files.own(".checkpoint"));
    fit.checkpoint_only_on_stop = false;
    fit.resume = true;
    fit.for_serving = false;
    fit.items = study.items;
    note(title + (begun                      ? ", from its checkpoint"
                  : files.find(".run", true) ? ", again, since another build made the finished run"
                                             : ""));
    Settings settings = run.settings;
    if (fit.train_on_validation) settings.eval_cases = study.valid_sample;  // since the fit measures those cases
    const Trained model = method.fit(study.split, settings, fit);
    if (model.report().stopped) return;

    model.save(files.own(".model"));
    Record record = measured(study, method, model);
    record.facts["identity"] = identity;
    record.facts["jobs"] = options_.jobs;
    const std::string began = fit.checkpoint.stem().string();
    record.facts["build"] = began == build_ ? build_ : began + '+' + build_;
    write_record(files.own(".run"), record);
    std::filesystem::remove(fit.checkpoint);
  }

  static Trained with_settings_of(const Run& run, const Study& study, const Method& method, TensorFile file) {
    ModelInfo info = read_description(file, model_info_from_json);
    const bool loses_ranker = info.ranks_new_items() && run.settings.pair_weight == 0;
    for (const auto& [name, value] : run.settings.own) {
      if (method.anatomy.only_ranks(run.settings, name)) info.settings.own[name] = value;
    }
    if (run.settings.pair_weight == 0) info.settings.pair_weight = 0;
    if (run.settings.trend_weight == 0) info.settings.trend_weight = 0;
    info.settings.threads = run.settings.threads;
    const auto catalogue = catalogue_in(file);
    const Servable& type = method.anatomy.served;
    const Scorers scorers = type.scorers(file, info.settings, catalogue);
    std::vector<float> trends = trends_in(file, *catalogue);
    if (loses_ranker) {
      info.has_ranker = info.has_live_rule = false;
      info.settings.trend_half_life = run.settings.trend_half_life;
      const Job job = plan_job(study.split, info, std::nullopt, method.anatomy.recipe);
      const FitOptions unlimited;
      choose_trends(info.settings, job, scorers, true, Deadline(unlimited), nullptr);
      trends = last_trends(job, info.settings);
      live::erase_state(file);
    }
    const auto served =
        std::make_shared<const ServedModel>(info, catalogue, scorers, std::move(trends), live::state_of(file, info));
    put_items(file, *served);
    detail::describe(file, *served, type);
    return {served, std::move(file), {}};
  }

  /// Gives another run's model this run's settings, which only change how it ranks.
  void rank_anew(const Study& study, const Run& run, const Record& source, const Json& identity,
                 const RunFolder& files) const {
    const Method& method = method_for(run);
    const std::string path = source.facts.at("file");
    const Trained model = with_settings_of(run, study, method, read_model_file(true, path, path));
    model.save(files.own(".model"));
    Record record = measured(study, method, model);
    for (const char* fact : {"build", "epochs", "best_epoch", "train_seconds", "out_of_time", "history"})
      record.facts[fact] = source.facts.at(fact);
    record.facts["jobs"] = source.facts.value("jobs", 1);
    record.facts["identity"] = identity;
    write_record(files.own(".run"), record);
  }

  static Record kept_record(std::filesystem::path path, const Study& study, const Json& identity) {
    try {
      Record record = read_record(path);
      if (dumped(record.facts.value("identity", Json())) != dumped(identity) ||
          record.ranks.size() != study.facts.size() || record.recommended.size() != study.counts.size()) {
        throw InputError(path.string() + " is the record of another run");
      }
      record.facts["file"] = path.replace_extension(".model").string();
      return record;
    } catch (const InputError& error) {
      throw InputError(concat(error.what(), "; remove it to train that run again"));
    }
  }

  const CompareOptions& options_;
  std::filesystem::path folder_;
  std::string build_;
  mutable std::mutex one_note_at_a_time_;
};

}  // namespace cdib::detail::comparing
