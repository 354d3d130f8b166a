#pragma once

#include <optional>

#include "cdib/head/head.hpp"
#include "cdib/methods/prefergrow/fading_times.hpp"
#include "cdib/methods/prefergrow/growing.hpp"
#include "cdib/methods/prefergrow/score_entropy.hpp"
#include "cdib/nn/layers/guided_linear.hpp"

namespace cdib::detail {

struct StartAt {
  int state;
  int* states;

  CDIB_SHARED void operator()(int r, int /*c*/) const { states[r] = state; }
};

/// As `gather` from the table with the mask stacked below it, without that copy.
struct VectorOfState {
  ConstMatrix table;
  const float* mask;
  const int* states;

  CDIB_SHARED float operator()(int r, int c) const { return (states[r] < table.rows ? table.row(states[r]) : mask)[c]; }
};

struct PutLastColumn {
  Matrix scores;

  CDIB_SHARED void operator()(int r, float score) const { scores(r, scores.cols - 1) = score; }
};

struct TimesRow {
  ConstMatrix x;
  const float* row;

  CDIB_SHARED float operator()(int r, int c) const { return x(r, c) * row[c]; }
};

/// All of PreferGrow that is the same for every fading.
class PreferenceRatios {
 public:
  PreferenceRatios(const nn::Builder& builder, bool has_mask, bool reaches_items)
      : linear_(builder, 1, nn::filled_with(0)),
        time_(builder / "time", builder.width(), builder.width(), builder.width()),
        reaches_items_(reaches_items) {
    if (has_mask) mask_ = builder.weight("mask", 1, builder.width());
    if (!reaches_items) return;
    has_offset_ =
        builder.setting("ratio_offset", 1, {0, 1},
                        "1: scores start from the known ln(pi_y / pi_x); 0: the first release's head", 0) == 1;
    steps_ = builder.ranking_setting("reverse_steps", 0, {0, 1e4},
                                     "reverse diffusion steps at ranking, before the final prediction");
    by_q_ =
        builder.ranking_setting("rank_by_q", 0, {0, 1},
                                "1: rank by the reverse transition q, which favours the chain's last state", 1) == 1;
    if (steps_ == 0) by_q_ = false;  // the state is then drawn without regard to the user
  }

  template <class Tape>
  ScoreEntropy<Tape> loss(const nn::Tensor<Tape>& users, const nn::Tensor<Tape>& items, const nn::Tensor<Tape>& shares,
                          const nn::Targets& targets) const {
    using Tensor = nn::Tensor<Tape>;
    constexpr FadingTimes times{20, 1e-3F};
    Tape& tape = *users.pass;
    const Indices time_of = choose_evenly(tape, users.rows, times.steps + 1);
    int* states = choose_by(shares, tape.draws(), users.rows);
    const Matrix odds = take_matrix(tape.device(), users.rows, 1), rates = take_matrix(tape.device(), users.rows, 1);
    for_each(tape.device(), users.rows, 1,
             FadeTargets{times, time_of, targets.items, tape.draws(), states, odds.data, rates.data});

    const Indices x{states, users.rows};
    const Tensor table = mask_ ? nn::stack(items, tape[*mask_]) : items;
    const Tensor some_users = linear_.with_dropouts(users);
    const Tensor queries = linear_(nn::gather(table, x), some_users, nn::gather(clocks(users, times), time_of));
    const ScoreEntropy<Tape> entropy{queries,    table, shares, targets, x, tape.constant(odds), tape.constant(rates),
                                     has_offset_};
    return reaches_items_ ? entropy : entropy.from_even_ratios();
  }

  template <class Pass>
  nn::Logits<Pass> logits(const Histories<Pass>& histories, const nn::Tensor<Pass>& shares) const {
    using Tensor = nn::Tensor<Pass>;
    Pass& pass = *shares.pass;
    auto& device = pass.device();
    const FadingTimes times{steps_, 1e-5F};
    const Tensor users = linear_.guided(histories.states), clock = clocks(users, times);
    const HistoryDraws draws = draws_for(histories);
    const ConstMatrix table = histories.table.view();
    const float* mask = mask_ ? pass[*mask_].data : nullptr;

    int* x = choose_by(shares, draws.at(steps_), users.rows);
    if (mask_ && steps_ == 0) for_each(device, users.rows, 1, StartAt{table.rows, x});

    const Matrix scores = take_matrix(device, users.rows, shares.rows);
    Tensor queries;
    const auto grow = [&](int i, float to_sigma) {
      queries =
          linear_(nn::tabulated(pass, users.rows, users.cols, VectorOfState{table, mask, x}), users, nn::row(clock, i));
      all_dots(device, ScoringOp{queries.view(), pass.item_index(), table.rows, {}}, scores);
      if (mask_) sum_rows(device, users.rows, users.cols, TimesRow{queries.view(), mask}, PutLastColumn{scores});
      // Pinned to 0, a chain's last state would lose its place among the other items.
      const bool ranks_own_state = has_offset_ && i == steps_ && !by_q_;
      if (!ranks_own_state) for_each(device, scores.rows, 1, ZeroOwnScore{scores, x});
      if (has_offset_) for_each(device, scores.rows, scores.cols, AddOffset{scores, shares.data});
      return growth_from(device, scores, shares.data, x, times.sigma(i) - to_sigma);
    };
    for (int i = 0; i < steps_; ++i) {
      device.briefly([&] {
        choose_columns(device, scores.rows, scores.cols, grow(i, times.sigma(i + 1)), draws.at(i), scores.rows, x);
      });
    }
    const ConstMatrix ranked = ranking_scores(device, grow(steps_, 0), table.rows, by_q_);
    return {.states = queries, .own_scores = ranked};
  }

 private:
  /// A row for each time.
  template <class Tensor>
  Tensor clocks(const Tensor& users, FadingTimes times) const {
    const Tensor codes = nn::tabulated(*users.pass, times.steps + 1, users.cols, FadingTimeCode{times, users.cols / 2});
    return nn::map(formula::Silu{}, time_(codes));
  }

  GuidedLinear linear_;
  nn::Mlp time_;
  bool reaches_items_;
  std::optional<nn::Weight> mask_;
  int steps_ = 0;
  bool has_offset_ = false, by_q_ = false;
};

}  // namespace cdib::detail
