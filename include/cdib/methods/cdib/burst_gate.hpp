#pragma once

#include <cmath>

#include "cdib/methods/cdib/bursts.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// -ln((1 - c) + c exp(evidence)), for the prior c = sigmoid(logit)
struct MixtureSurprise {
  CDIB_SHARED auto operator()(auto logit, auto evidence) const {
    return nn::softplus(logit) - nn::softplus(logit + evidence);
  }
};

struct DrawBernoulli {
  nn::Draws draws;
  const float* probabilities;

  CDIB_SHARED float operator()(int r, int /*c*/) const { return draws.row(r).uniform(0) < probabilities[r] ? 1 : 0; }
};

/// A target's weight times 1 - M, where the target is the next row; elsewhere times the mean of that.
struct TasteWeight {
  nn::Batch batch;
  const float *mask, *mean;

  CDIB_SHARED float operator()(int r, int /*c*/) const {
    const bool is_next_row =
        r + 1 < batch.windows.offsets[batch.windows.window_of[r] + 1] && batch.items[r + 1] == batch.every.items[r];
    return batch.every.weights.data[r] * (1 - (is_next_row ? mask[r + 1] : *mean));
  }
};

/// The mask under equations=gated. An event is caused by taste or by a burst. The mask's network gives the prior of a
/// burst, an item's lift at the time is the evidence, and M is the posterior. The view's losses don't train it: a
/// fashion predicts well within the training period, so they would teach it to protect just those events.
class BurstGate {
 public:
  explicit BurstGate(const nn::Builder& builder)
      : timeline_(builder.lookup("timeline", event_timeline)),
        catalogue_(builder.items()),
        even_lift_(builder.setting("burst_lift", 2.0, {1, 1e6},
                                   "under equations=gated, the lift in popularity that favours neither cause")),
        replacement_(builder.setting("replacement", 1.0, {0, 1},
                                     "under equations=gated, a position is replaced with this probability times M")) {}

  /// Gives 1 for the positions to replace, and weighs the targets of the view.
  template <class Step, class Tensor>
  Tensor operator()(Step& step, const Tensor& prior_logits, double loss_weight) const {
    const nn::Batch& batch = step.batch();
    auto& tape = *prior_logits.pass;
    const int rows = prior_logits.rows;
    const Tensor lifts = nn::tabulated(tape, rows, 1,
                                       LogLift{tape[timeline_], catalogue_, batch.items, batch.windows.window_of,
                                               batch.last_events, batch.windows.offsets});
    const Tensor evidence = lifts - std::log(even_lift_);
    step.add_loss("mask", loss_weight, nn::mean(nn::map(MixtureSurprise{}, prior_logits, evidence), batch.row_weights));
    const Tensor mask = nn::stop_gradient(nn::sigmoid(prior_logits + evidence));
    step.show("lift", lifts);
    step.show("prior", prior_logits);
    step.show("mask", mask);

    const Tensor mean = nn::mean(mask, batch.row_weights);
    const Tensor weights = nn::tabulated(tape, rows, 1, TasteWeight{batch, mask.data, mean.data});
    step.weigh_targets({weights.data, rows});
    const Tensor probabilities = replacement_ * mask;
    return nn::tabulated(tape, rows, 1, DrawBernoulli{tape.draws(), probabilities.data});
  }

 private:
  nn::Lookup timeline_;
  int catalogue_;
  double even_lift_, replacement_;
};

}  // namespace cdib::detail
