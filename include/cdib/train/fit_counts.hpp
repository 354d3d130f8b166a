#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "cdib/live/state_file.hpp"
#include "cdib/train/learn_ranker.hpp"
#include "cdib/train/search.hpp"
#include "cdib/train/trainer.hpp"

namespace cdib::detail {

/// What has been counted, as the trainer takes it.
class Counted final : public Learner {
 public:
  Counted(const Job& job, TensorFile file) : job_(job), file_(std::move(file)) {}

  TensorFile averaged_weights() override { return file_; }
  Scorers scorers(const TensorFile& file, const std::shared_ptr<const Catalogue>& catalogue) const override {
    return job_.served.scorers(file, job_.info.settings, catalogue);
  }

 private:
  const Job& job_;
  TensorFile file_;
};

/// Fits a count method. Its open settings are chosen by NDCG@10 on the validation cases, as a network's epoch is.
class CountFit {
 public:
  CountFit(Job job, const Counting& method, const Split& data, const FitOptions& options, const Deadline& deadline)
      : job_(std::move(job)),
        method_(method),
        data_(data),
        options_(options),
        deadline_(deadline),
        search_deadline_(deadline.part(0.9)) {
    for (const Tunable& one : method.tunables()) {
      if (settings().own.emplace(one.info.name, one.first).second) open_.push_back(one);
    }
  }

  Trained run() {
    if (options_.from && method_.count != nullptr)
      throw InputError(concat(job_.info.name, " counts a whole log, and so can't go on from a model"));
    const Trained frozen = fit_frozen();
    TensorFile file = file_of(frozen);
    ModelInfo info = frozen.info();
    std::shared_ptr<const live::State> state;
    if (job_.gets_live_state) {
      state = fit_live();
      info = live_info();
      live::put_state(file, *state);
    }
    const auto model = std::make_shared<const ServedModel>(
        info, job_.catalogue, state ? scorers() : served(frozen).scorers, served(frozen).trends, state);
    describe(file, *model, job_.served);
    TrainingReport report = frozen.report();
    report.warnings = job_.warnings;
    report.seconds = clock_.seconds();
    report.stopped = on_any_rank(options_.stop.stop_requested());
    report.out_of_time = out_of_time_;
    return {model, std::move(file), std::move(report)};
  }

 private:
  static constexpr std::size_t fewest_cases = 50;

  Settings& settings() { return job_.info.settings; }
  Scorers scorers() { return job_.served.scorers(counted_, settings(), job_.catalogue); }

  std::size_t affordable_cases() const { return std::clamp(400'000'000 / job_.catalogue->ids.size(), 2000, 25'000); }

  void warn(const std::string& warning) {
    if (std::ranges::count(job_.warnings, warning) > 0) return;
    job_.warnings.push_back(warning);
    if (options_.on_warning) options_.on_warning(warning);
  }

  /// Each rank searches alone, and all must end at the same settings.
  bool on_any_rank(bool holds) const {
    return std::ranges::max(gathered(options_.cluster, std::vector{holds ? 1 : 0})) == 1;
  }

  bool go_on() {
    if (options_.on_progress)
      options_.on_progress({trials_ + 1, 0, 0, 1, 0, clock_.seconds(), nullptr, &settings(), &job_.valid});
    out_of_time_ = on_any_rank(search_deadline_.has_passed());
    return !out_of_time_ && !on_any_rank(options_.stop.stop_requested());
  }

  /// Leaves the settings at the best point.
  void search(const std::vector<Tunable>& open, const std::function<double()>& merit) {
    const auto move_to = [&](const CoordinateSearch::Point& point) {
      for (std::size_t i = 0; i < open.size(); ++i) {
        const std::string name(open[i].info.name);
        (name == "trend_half_life" ? settings().trend_half_life.emplace() : settings().own[name]) = point[i];
      }
    };
    const auto merit_at = [&](const CoordinateSearch::Point& point) {
      move_to(point);
      ++trials_;
      double found = 0;
      return deadline_.completes_on_each_rank([&] { found = merit(); }) ? found : -1;
    };
    move_to(CoordinateSearch(open, merit_at, [&] { return go_on(); }).run());
  }

  std::vector<double> counting_settings() {
    std::vector<double> values;
    for (const Tunable& one : method_.tunables()) {
      if (one.read_in == Tunable::counting) values.push_back(value_of(settings(), std::string(one.info.name)));
    }
    return values;
  }

  /// Brings `counted_` up to the settings. The best so far is kept too, since the search returns to it.
  void count() {
    const std::vector<double> wanted = counting_settings();
    if (method_.count == nullptr || wanted == counted_with_) return;
    counted_with_ = wanted == best_with_ ? best_with_ : std::nullopt;
    counted_ = wanted == best_with_ ? best_ : TensorFile();
    if (wanted == best_with_) return;
    counted_ = method_.count({job_.events, settings(), method_.multiply_add(settings().threads),
                              [&](const std::string& warning) { warn(warning); }});
    if (job_.info.baskets) put_list<std::uint8_t>(counted_, counted_baskets_name, {});
    counted_with_ = wanted;
  }

  Trained fit_frozen() {
    if (!deadline_.completes_on_each_rank([&] { count(); })) {
      throw Error(concat(options_.stop.stop_requested() ? "the stop came" : "the time limit passed", " before ",
                         job_.info.name, " had counted the log once, so there is no model"));
    }
    std::tie(best_, best_with_) = std::tie(counted_, counted_with_);
    if (job_.valid.warm.size() >= fewest_cases) {
      const Cases cases = sample(job_.valid, affordable_cases());
      double best = -1;
      search(open_, [&] {
        count();
        const double merit = rank_warm(*scorers().model, cases, job_.info.excludes_seen, settings().threads).ndcg(10);
        if (merit > best) std::tie(best, best_, best_with_) = std::tie(merit, counted_, counted_with_);
        return merit;
      });
    } else if (!open_.empty()) {
      warn(concat("with fewer than ", fewest_cases, " validation cases, the settings of ", job_.info.name,
                  " are not tuned"));
    }
    count();
    Counted learner(job_, counted_);
    return Trainer(job_, learner, {.cluster = options_.cluster}, deadline_).run();
  }

  ModelInfo live_info() const {
    ModelInfo info = job_.info;
    info.has_live_rule = true;
    return info;
  }

  std::shared_ptr<const live::State> live_state(const Job& job, const RecentTraining& recent) {
    return std::make_shared<const live::State>(
        counted_state(job.info, job.catalogue->ids.size(), settings().trend_half_life.value(), recent, options_.from));
  }

  /// On all validation cases of a split by time, replayed. A service would rank new items too.
  void tune_live(const Split& by_time, std::vector<Tunable> open) {
    Job job = job_for(by_time, live_info(), std::nullopt, {});
    const Cases later = job_.info.updated_after ? cases_after(job.valid, *job_.info.updated_after) : job.valid;
    const Cases cases = sample(later, affordable_cases());
    if (cases.warm.size() + cases.cold.size() < fewest_cases) return;
    const RecentTraining recent(by_time);
    std::shared_ptr<const live::State> state;
    for (Tunable& one : open) {
      if (const auto chosen = settings().own.find(std::string(one.info.name)); chosen != settings().own.end())
        one.first = chosen->second;
    }
    search(open, [&] {
      if (!state || state->counts.half_life != settings().trend_half_life) state = live_state(job, recent);
      const ServedModel model(job.info, job.catalogue, job_.served.scorers(counted_, settings(), job.catalogue), {},
                              state);
      return RankerReplay(model, cases, true)
          .ranks(cases.warm.size(), job.info.excludes_seen, settings().threads)
          .all()
          .ndcg(10);
    });
  }

  std::shared_ptr<const live::State> fit_live() {
    const RecentTraining recent(data_);
    std::vector<Tunable> open;
    if (!settings().trend_half_life) {
      Tunable& half_life = open.emplace_back(Tunable{{"trend_half_life", "", 0, 0}, recent.half_life_in_days(), {}});
      for (const double factor : {1 / 256., 1 / 64., 1 / 16., 1 / 4., 1 / 2., 1., 2., 4., 16., 64.})
        half_life.grid.push_back(std::clamp(factor * half_life.first, shortest_half_life, 1e9));
      settings().trend_half_life = half_life.first;
    }
    if (has_ranker_cases(data_)) {
      open.insert(open.end(), open_.begin(), open_.end());
      tune_live(data_, open);
    } else if (const auto earlier = options_.for_serving && !open.empty() ? recent.cut_by_time() : std::nullopt) {
      tune_live(*earlier, open);
    }
    bool is_cut = false;
    live::State state = counted_in_time(job_.info, job_.catalogue->ids.size(), settings().trend_half_life.value(),
                                        recent, options_.from, deadline_, is_cut);
    if (is_cut) warn(counts_are_cut);
    return std::make_shared<const live::State>(std::move(state));
  }

  Job job_;
  const Counting& method_;
  const Split& data_;
  const FitOptions& options_;
  Deadline deadline_, search_deadline_;
  std::vector<Tunable> open_;
  TensorFile counted_, best_;
  std::optional<std::vector<double>> counted_with_, best_with_;
  int trials_ = 0;
  bool out_of_time_ = false;
  Stopwatch clock_;
};

}  // namespace cdib::detail
