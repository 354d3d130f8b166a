#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cdib/compare/backtest/periods.hpp"
#include "cdib/compare/plan.hpp"
#include "cdib/compare/ranked_events.hpp"
#include "cdib/compare/record.hpp"
#include "cdib/compare/run_folder.hpp"
#include "cdib/io/time_text.hpp"

namespace cdib::detail::comparing {

/// What one policy did in one period.
struct Outcome {
  Ranks live{}, alone{};  // in the order of the cases' events
  Json facts = Json::object();
};

using Outcomes = std::map<std::string, std::vector<Outcome>>;  // by policy, and then by period

/// Trains and scores each policy through the periods, and keeps each step, so that a later walk goes on from there.
class Walk {
 public:
  struct Stopped {};

  /// The periods' log is the whole one.
  Walk(const std::vector<Period>& periods, const BacktestOptions& options)
      : periods_(periods), log_(*periods.front().cases.log), options_(options) {
    if (options.out.empty()) return;
    Json identity =
        Json::array({fingerprint(log_), describe_targets(log_), log_.dropped ? fingerprint(*log_.dropped) : "",
                     options.method.name, options.method.anatomy.policies, distinctive_settings(options.settings),
                     periods.front().start, options.every, options.fit.time_limit});
    if (!options.fit.items.columns.empty() || !options.fit.items.text.empty())
      identity.push_back(key_of(options.fit.items));
    folder_ = options.out / "runs" /
              concat(plain_name(options.method.name), '-', hexadecimal(subkey(1, dumped(identity)), 12));
    build_ = options.build.empty() ? build_of({this_program}) : plain_name(options.build);
  }

  /// `counts` is the ranker without a network.
  Outcomes run(const Method& counts) {
    RunFolder whole(folder_, build_);
    if (!folder_.empty() && !whole.claim())
      throw InputError(concat("another backtest is at work in ", folder_.string()));
    const Settings plain{
        .seed = options_.settings.seed, .threads = options_.settings.threads, .seen = options_.settings.seen};
    Outcomes outcomes;
    outcomes["counts"] = without_training("counts", first_model("counts", counts, plain).model);
    const Step first = first_model("first", options_.method, options_.settings);
    outcomes["live"] = without_training("live", first.model);
    if (options_.method.anatomy.counting.count == nullptr)
      outcomes["update"] = chain("update", first, outcomes["live"].front());
    if (options_.retrain) outcomes["retrain"] = chain("retrain", first, outcomes["live"].front());
    outcomes["live"].front().facts["first"] = first.facts;
    return outcomes;
  }

 private:
  /// A model, and what making it took.
  struct Step {
    Trained model;
    Json facts;
  };

  static double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

  RunFolder files(const std::string& name) const { return {folder_ / name, build_}; }
  static std::string step_name(const std::string& policy, std::size_t period) {
    return concat(policy, '-', period + 1);
  }

  std::optional<std::filesystem::path> find(const std::string& name, const char* extension) const {
    return folder_.empty() ? std::nullopt : files(name).find(extension, options_.reuse_other_builds);
  }

  static Trained load(const Method& method, const std::filesystem::path& path) {
    TensorFile file = read_model(path, true);
    auto model = serve(file, {&method.anatomy.served, 1});
    return {std::move(model), std::move(file), {}};
  }

  Trained fit(const std::string& name, const Method& method, const Split& data, const Settings& settings,
              FitOptions fit) const {
    fit.items.adds_items = false;  // the table has items that didn't exist yet
    if (options_.on_note) options_.on_note(concat("Training ", name, ", on ", data.log->event_count(), " events"));
    if (!folder_.empty()) {
      make_folder(folder_ / name);
      fit.checkpoint = files(name).own(".checkpoint");
      fit.resume = fit.checkpoint_only_on_stop = true;
    }
    Trained model = method.fit(data, settings, fit);
    if (model.report().stopped) throw Stopped();
    if (!folder_.empty()) std::filesystem::remove(fit.checkpoint);
    return model;
  }

  /// `make` gives a model, unless it is there already.
  template <class Make>
  Step step(const std::string& name, const Method& method, const Make& make) const {
    if (const auto facts = find(name, ".made");
        facts && std::filesystem::exists(facts->parent_path() / (facts->stem() += ".model")))
      return {load(method, facts->parent_path() / (facts->stem() += ".model")), read_record(*facts).facts};
    const double before = processor_seconds();
    const Trained model = make();
    Step made{model,
              {{"seconds", processor_seconds() - before},
               {"epochs", model.info().epochs},
               {"settings", detail::to_json(model.info().settings)}}};
    if (const auto& update = model.report().update) made.facts["kept_old_weights"] = update->kept_old_weights;
    if (folder_.empty()) return made;
    make_folder(folder_ / name);
    model.save(files(name).own(".model"));
    write_record(files(name).own(".made"), {made.facts});
    return made;
  }

  Split past_of(std::size_t period, const SplitRule& rule = NoSplit{}) const {
    return split(events_before(log_, periods_[period].start), rule);
  }

  /// As `train --split time --refit` makes it.
  Step first_model(const std::string& name, const Method& method, const Settings& settings) const {
    const Step chosen = step(name + "-chosen", method, [&] {
      return fit(name + "-chosen", method, past_of(0, AtTime{.valid = 0.05, .test = 0}), settings, options_.fit);
    });
    return step(name, method, [&] {
      FitOptions refit = options_.fit;
      refit.ranker_from = chosen.model;
      return fit(name, method, past_of(0), settings_to_refit(chosen.model), refit);
    });
  }

  Ranks in_periods(const RankedEvents& ranked) const {
    Ranks all;
    for (const Period& period : periods_) {
      const Ranks some = ranked.between(period.start, period.end);
      all.ranks.insert(all.ranks.end(), some.ranks.begin(), some.ranks.end());
    }
    return all;
  }

  Ranks ranks_of(const Trained& model, const Cases& cases, bool live) const {
    const Metrics metrics = evaluate(model, cases, {.threads = options_.settings.threads, .trends = live});
    return in_periods(RankedEvents(cases, model.items(), metrics));
  }

  std::optional<Outcome> kept(const std::string& name) const {
    const auto path = find(name, ".run");
    if (!path) return std::nullopt;
    const Record record = read_record(*path);
    const auto middle = record.ranks.begin() + std::ssize(record.ranks) / 2;
    return Outcome{{{record.ranks.begin(), middle}}, {{middle, record.ranks.end()}}, record.facts};
  }

  Outcome keep(const std::string& name, Outcome outcome) const {
    if (folder_.empty()) return outcome;
    Record record{outcome.facts, outcome.live.ranks};
    record.ranks.insert(record.ranks.end(), outcome.alone.ranks.begin(), outcome.alone.ranks.end());
    make_folder(folder_ / name);
    write_record(files(name).own(".run"), record);
    return outcome;
  }

  /// One replay through all periods, since the ranker goes on learning.
  std::vector<Outcome> without_training(const std::string& policy, const Trained& model) const {
    const std::string name = concat(policy, '-', periods_.size(), "-periods");
    std::optional<Outcome> whole = kept(name);
    if (!whole) {
      Cases cases = periods_.front().cases;
      for (const Period& period : std::span(periods_).subspan(1)) {
        cases.warm.insert(cases.warm.end(), period.cases.warm.begin(), period.cases.warm.end());
        cases.cold.insert(cases.cold.end(), period.cases.cold.begin(), period.cases.cold.end());
      }
      whole = keep(name, {ranks_of(model, cases, true), ranks_of(model, cases, false)});
    }
    std::vector<Outcome> outcomes;
    std::ptrdiff_t first = 0;
    for (const Period& period : periods_) {
      const std::ptrdiff_t count = std::ssize(period.cases.warm) + std::ssize(period.cases.cold);
      const auto part = [&](const Ranks& all) {
        return Ranks{{all.ranks.begin() + first, all.ranks.begin() + first + count}};
      };
      outcomes.push_back({part(whole->live), part(whole->alone)});
      first += count;
    }
    return outcomes;
  }

  Trained next_model(const std::string& policy, std::size_t period, const Trained& first,
                     const Trained& previous) const {
    const Split data = past_of(period);
    FitOptions options = options_.fit;
    Settings settings = settings_to_refit(first);
    settings.threads = options_.settings.threads;
    if (policy == "retrain") {
      options.ranker_from = with_state_caught_up(previous, data);
    } else {
      options.from = previous;
      settings.epochs.reset();
      if (periods_[period - 1].cases.warm.empty()) return previous;  // it has nothing new to learn
    }
    return fit(step_name(policy, period), options_.method, data, settings, options);
  }

  /// Only the latest model stays on the disk.
  std::vector<Outcome> chain(const std::string& policy, const Step& first, const Outcome& at_first) const {
    std::vector<Outcome> outcomes{at_first};
    while (outcomes.size() < periods_.size()) {
      std::optional<Outcome> outcome = kept(step_name(policy, outcomes.size()));
      if (!outcome) break;
      outcomes.push_back(std::move(*outcome));
    }
    const auto model_file = [&](std::size_t period) { return find(step_name(policy, period), ".model"); };
    while (outcomes.size() > 1 && outcomes.size() < periods_.size() && !model_file(outcomes.size() - 1))
      outcomes.pop_back();
    if (outcomes.size() == periods_.size()) return outcomes;

    Trained model = outcomes.size() > 1 ? load(options_.method, model_file(outcomes.size() - 1).value()) : first.model;
    for (std::size_t period = outcomes.size(); period < periods_.size(); ++period) {
      const std::string name = step_name(policy, period);
      const Step made = step(name, options_.method, [&] { return next_model(policy, period, first.model, model); });
      model = made.model;
      const Cases& cases = periods_[period].cases;
      outcomes.push_back(keep(name, {ranks_of(model, cases, true), ranks_of(model, cases, false), made.facts}));
      if (!folder_.empty()) std::filesystem::remove(files(step_name(policy, period - 1)).own(".model"));
    }
    return outcomes;
  }

  const std::vector<Period>& periods_;
  const EventLog& log_;
  const BacktestOptions& options_;
  std::filesystem::path folder_;
  std::string build_;
};

}  // namespace cdib::detail::comparing
