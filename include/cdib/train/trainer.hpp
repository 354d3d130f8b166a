#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cdib/eval/ranking.hpp"
#include "cdib/eval/variance.hpp"
#include "cdib/serve/probe.hpp"
#include "cdib/train/checkpoint.hpp"
#include "cdib/train/choose_trends.hpp"
#include "cdib/train/job.hpp"
#include "cdib/train/learner.hpp"
#include "cdib/train/options.hpp"
#include "cdib/train/trained.hpp"

namespace cdib::detail {

/// Epochs, validation, early stopping and checkpoints, for any learner.
class Trainer {
 public:
  Trainer(const Job& job, Learner& learner, const FitOptions& options, const Deadline& deadline)
      : job_(job),
        learner_(learner),
        options_(options),
        deadline_(deadline),
        steps_deadline_(deadline.part(0.9)),
        checkpoint_(options.checkpoint, job) {}

  Trained run() {
    start();
    while (learner_.takes_steps() && !finished() && run_epoch()) {
      std::optional<Ranks> ranks;
      TensorFile weights = learner_.averaged_weights();
      if (!validate(weights, ranks)) {
        note_interruption(true);
        break;
      }
      end_epoch(std::move(weights), ranks);
      if (!options_.checkpoint_only_on_stop) save();
      notify(position_.epochs(), &report().epochs.back());
    }
    if (report().stopped || report().out_of_time) save();
    // After the checkpoint, so that a resumed run knows nothing of this early look.
    if (report().out_of_time && position_.batch > 0) {
      std::optional<Ranks> ranks;
      TensorFile weights = learner_.averaged_weights();
      validate(weights, ranks);
      end_epoch(std::move(weights), ranks);
      notify(position_.epochs(), &report().epochs.back());
    }
    return result();
  }

 private:
  static constexpr int steps_between_checks = 64;  // of the loss, for which a GPU has to catch up
  static constexpr double seconds_between_checkpoints = 60;

  const Settings& settings() const { return job_.info.settings; }
  TrainingReport& report() { return position_.report; }
  double seconds() const { return earlier_seconds_ + clock_.seconds(); }

  void start() {
    if (options_.resume && options_.checkpoint.empty()) throw InputError("resuming needs the checkpoint's path");
    if (writes_checkpoint()) require_writable(options_.checkpoint);
    TensorFile start = options_.from && learner_.takes_steps() ? start_update() : TensorFile();
    if (options_.resume && std::filesystem::exists(options_.checkpoint)) position_ = checkpoint_.read(learner_);
    if (report().best_epoch == 0) position_.best = std::move(start);
    earlier_seconds_ = report().seconds + job_.seconds_to_prepare;
    report().targets = job_.new_targets();
    first_step_ = position_.steps;
    require_alike(options_.cluster, subkey(subkey(job_.epochs, position_.steps), checkpoint_.identity()),
                  "other data, settings or another checkpoint");
  }

  /// Returns the first weights, which are the best until an epoch replaces them.
  TensorFile start_update() {
    learner_.start_from(starting_weights(*options_.from, job_.events, settings().threads));
    TensorFile weights = learner_.averaged_weights();
    validate(weights, start_ranks_);
    return weights;
  }

  /// Sets `ranks` if there are cases. False if that was interrupted, after which it never tries again.
  bool validate(const TensorFile& weights, std::optional<Ranks>& ranks) {
    if (job_.valid.warm.empty()) return true;
    can_validate_ = can_validate_ && deadline_.completes([&] {
      ranks = rank_warm(*checked_scorers(weights).model, job_.valid, job_.info.excludes_seen, settings().threads,
                        options_.cluster);
    });
    return can_validate_;
  }

  /// The mean by which an update's validation cases have gained in `merit(rank)` since its start, and its error.
  template <class Merit>
  std::pair<double, double> gain_over(const Ranks& start, const Ranks& ranks, const Merit& merit) const {
    std::vector<double> gains(ranks.ranks.size());
    std::vector<std::int32_t> users(gains.size());
    for (std::size_t i = 0; i < gains.size(); ++i) {
      gains[i] = merit(ranks.ranks[i]) - merit(start.ranks[i]);
      users[i] = job_.valid.warm[i].user;
    }
    const double variance = variance_over_users(gains, users).value;  // NaN for one user
    return {std::reduce(gains.begin(), gains.end()) / static_cast<double>(gains.size()),
            variance > 0 ? std::sqrt(variance) : 0};
  }

  /// An update has few validation cases. So its latest epoch is its best, unless that is two standard errors behind its
  /// start or an earlier one. A second pass can overfit, and so needs a gain in the log rank, which is less
  /// noisy.
  bool is_best(const Ranks& ranks) const {
    const std::vector<EpochResult>& earlier = position_.report.epochs;
    double peak = start_ranks_ ? start_ranks_->ndcg(10) : -1;
    for (const EpochResult& epoch : earlier) peak = std::max(peak, epoch.valid_ndcg.value_or(-1));
    if (!start_ranks_) return ranks.ndcg(10) > peak;
    const double noise = gain_over(*start_ranks_, ranks, [](int rank) { return Ranks{{rank}}.ndcg(10); }).second;
    const auto [gain, error] = gain_over(*start_ranks_, ranks, [](int rank) { return -std::log(rank); });
    return ranks.ndcg(10) >= peak - 2 * noise && (earlier.empty() || gain > error);
  }

  bool writes_checkpoint() const { return !options_.checkpoint.empty() && rank_in(options_.cluster) == 0; }

  /// Whether to leave off here. What one rank decides holds for all.
  bool interrupted() {
    // A run with time for nothing still takes one step, so that its model has been trained.
    return note_interruption(position_.steps > first_step_ && steps_deadline_.has_passed());
  }

  bool note_interruption(bool late) {
    enum Cause : int { none, time, request };
    const std::vector<Cause> all = gathered(options_.cluster, std::vector{options_.stop.stop_requested() ? request
                                                                          : late                         ? time
                                                                                                         : none});
    const Cause cause = *std::max_element(all.begin(), all.end());
    report().stopped = cause == request;
    report().out_of_time = cause == time;
    return cause != none;
  }

  bool finished() const {
    const int waited = position_.epochs() - std::max(position_.report.best_epoch, learner_.warm_up());
    const bool has_annealed = position_.epochs() >= annealing_epochs(job_);
    return position_.epochs() >= job_.epochs || waited >= (start_ranks_ || has_annealed ? 1 : +settings().patience);
  }

  /// False if it was interrupted.
  bool run_epoch() {
    Stopwatch stepping;
    const auto catch_up = [&] {
      learner_.losses();
      position_.step_seconds += std::exchange(stepping, {}).seconds();
    };
    const EpochPlan plan(job_.events, settings(), position_.epochs() + 1);
    batches_ = plan.batches();
    learner_.start_epoch(position_.epochs() + 1, job_.events, position_.batch > 0);
    if (options_.from && position_.steps == 0)
      learner_.warm_optimiser(plan.batch(0), job_.catalogue->counts, update_rate_fraction);
    learner_.start_losses(std::exchange(position_.losses, {}));
    while (position_.batch < batches_ && !interrupted()) {
      const auto batch = plan.batch(position_.batch++);
      learner_.step(batch, ++position_.steps);
      for (const Window& window : batch) position_.targets += window.targets;
      notify(position_.epochs() + 1, nullptr);
      if (position_.steps % steps_between_checks != 0 || position_.batch == batches_) continue;
      catch_up();
      if (since_saved_.seconds() < seconds_between_checkpoints || options_.checkpoint_only_on_stop) continue;
      save();
      stepping = {};
    }
    catch_up();
    return position_.batch >= batches_;
  }

  /// Weights that there was no time to validate are kept only if no others are.
  void end_epoch(TensorFile weights, const std::optional<Ranks>& ranks) {
    EpochResult result{.epoch = position_.epochs() + 1, .losses = learner_.losses()};
    if (ranks) {
      result.valid_hr = ranks->hr(10);
      result.valid_ndcg = ranks->ndcg(10);
    }
    if (ranks ? is_best(*ranks) : job_.valid.warm.empty() || position_.best.tensors.empty()) {
      report().best_epoch = result.epoch;
      position_.best = std::move(weights);
    }
    report().epochs.push_back(std::move(result));
    position_.batch = 0;
    position_.losses.clear();
  }

  /// The last step can spoil the weights without any loss showing it.
  Scorers checked_scorers(const TensorFile& weights) const {
    const auto require = [&](bool finite, const std::string& what) {
      if (finite) return;
      throw Error(concat(what, " no longer finite after step ", position_.steps, "; try a lower learning_rate"));
    };
    for (const auto& named : weights.tensors)
      require(named.second.dtype != dtype_of<float>() || all_finite(named.second.as<float>()),
              concat("the weight '", named.first, "' is"));
    Scorers scorers = learner_.scorers(weights, job_.catalogue);
    const History any_item(job_.events.log->items.data(), 1);
    require(all_finite(scorers.model->scores({{&any_item, 1}}, any_item)), "the scores are");
    return scorers;
  }

  void notify(int epoch, const EpochResult* result) {
    if (!options_.on_progress) return;
    options_.on_progress({epoch, job_.epochs, result != nullptr ? batches_ : position_.batch, batches_,
                          report().best_epoch, seconds(), result, &settings(), &job_.valid});
  }

  void warn(const std::string& warning) {
    if (std::ranges::count(warnings_, warning) > 0) return;
    warnings_.push_back(warning);
    if (options_.on_warning) options_.on_warning(warning);
  }

  void save() {
    if (!writes_checkpoint()) return;
    report().seconds = seconds();
    try {
      if (position_.batch > 0) position_.losses = learner_.loss_sums();
      checkpoint_.write(learner_, position_);
    } catch (const Error& error) {
      if (report().stopped) throw;  // it is all that such a run leaves
      warn(concat(error.what(), "; training goes on without that checkpoint"));
    }
    since_saved_ = {};
  }

  Trained result() {
    learner_.end_steps();
    ModelInfo info = job_.info;
    info.epochs = report().best_epoch;
    TensorFile file = position_.best.tensors.empty() ? learner_.averaged_weights() : std::move(position_.best);
    learner_.complete(file);
    Scorers scorers = checked_scorers(file);
    if (!can_validate_ && !report().stopped) warn("the time limit cut validation short, so an epoch went unscored");
    if (!job_.gets_live_state &&
        !choose_trends(info.settings, job_, scorers, !report().stopped, deadline_, options_.cluster))
      warn("the search for the trends' settings was cut short, so they are first guesses");
    const auto model = std::make_shared<const ServedModel>(
        info, job_.catalogue, std::move(scorers),
        job_.gets_live_state ? std::vector<float>() : last_trends(job_, info.settings));
    file.source = "the model";
    put_items(file, *model);
    const bool serves_users = job_.catalogue->users.size() > 0;
    if (serves_users) put_ids(file, served_user_ids_name, job_.catalogue->users);
    if (serves_users || file.tensors.contains(std::string(user_table_name)))
      put_ids(file, user_ids_name, job_.events.log->user_ids);
    describe(file, *model, job_.served);
    report().warnings = job_.warnings;
    report().warnings.insert(report().warnings.end(), warnings_.begin(), warnings_.end());
    if (options_.from) {
      report().update = {.replayed_targets = job_.replayed,
                         .valid_cases = std::ssize(job_.valid.warm),
                         .start_ndcg = start_ranks_ ? std::optional(start_ranks_->ndcg(10)) : std::nullopt,
                         .kept_old_weights = position_.epochs() > 0 && report().best_epoch == 0};
    }

    report().seconds = seconds();
    if (position_.step_seconds > 0)
      report().targets_per_second = static_cast<double>(position_.targets) / position_.step_seconds;
    return {model, std::move(file), std::move(report())};
  }

  const Job& job_;
  Learner& learner_;
  const FitOptions& options_;
  Deadline deadline_, steps_deadline_;  // the time between them is for validation and what follows training
  Checkpoint checkpoint_;
  Position position_;
  std::optional<Ranks> start_ranks_;  // of an update
  std::vector<std::string> warnings_;
  bool can_validate_ = true;
  int batches_ = 0;
  std::int64_t first_step_ = 0;  // of this call
  double earlier_seconds_ = 0;
  Stopwatch clock_;
  Stopwatch since_saved_;
};

}  // namespace cdib::detail
