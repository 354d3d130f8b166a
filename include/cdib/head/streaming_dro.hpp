#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "cdib/data/mainstream.hpp"
#include "cdib/head/softmax.hpp"
#include "cdib/methods/streaming_dro/groups.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
/// S-DRO shifts weight towards the group of users whose loss has lately been the highest. A step uses the weights that
/// the step before left, since one kernel makes both the losses and their gradient.
template <class Head = Softmax>
class StreamingDro : public Head {
 public:
  using Declared = DeclarationOver<StreamingDro, Head>;

  explicit StreamingDro(const nn::Builder& builder)
      : Head(builder),
        memory_rate_(static_cast<float>(
            builder.setting("dro_memory", 0.01, {0, 1}, "update rate of each group's running loss"))),
        step_size_(
            static_cast<float>(builder.setting("dro_step", 0.001, {0, 100}, "step size of the groups' weights"))),
        mix_(
            static_cast<float>(builder.setting("dro_mix", 1.0, {0, 1}, "fraction of the loss that is group-weighted"))),
        groups_(builder.for_training().state("groups", builder.users(), 1, group_users)),
        running_(builder.for_training().state("running_losses", 1, detail::user_groups, nn::filled_with(0))),
        log_weights_(builder.for_training().state("log_weights", 1, detail::user_groups,
                                                  nn::filled_with(-std::log(float{detail::user_groups})))) {}

  template <class Step, class Pass>
  struct Loss {
    const Step& step;
    nn::Weighted<Pass> weighted;
    detail::GroupTerm term;
    detail::UpdateGroups update;  // without places to write to, unless the step is taken

    nn::Tensor<Pass> minimise(float weight) const {
      const nn::Tensor<Pass> losses = weighted.row_losses(weight);
      if (update.running != nullptr) {
        detail::UpdateGroups with_losses = update;
        with_losses.loss_sums = group_sums(step, {term.groups, term.weights, term.batch_share, losses.data});
        for_each(losses.pass->device(), 1, 1, with_losses);
      }
      return weighted.mean_of(losses);
    }
  };

  template <class Step, class Pass>
  Loss<Step, Pass> loss(const Step& step, const nn::Tensor<Pass>& states, nn::Outputs outputs) const {
    Pass& pass = *states.pass;
    const nn::Tensor<Pass> groups = nn::gather(step[groups_], step.users(outputs));
    const detail::GroupTerm term{groups.data, step.batch().targets(outputs).weights, step.batch().share, nullptr};
    const float* shares = group_sums(step, term);
    const detail::GroupFactor factor{groups.data, shares, step[log_weights_].data, mix_};
    return {step,
            {Head::loss(step, states, outputs), nn::tabulated(pass, states.rows, 1, factor)},
            term,
            {shares, nullptr, memory_rate_, step_size_, step.to_update(running_), step.to_update(log_weights_)}};
  }

 private:
  template <class Step>
  static const float* group_sums(const Step& step, const detail::GroupTerm& term) {
    auto& device = step.item_vectors().pass->device();
    const nn::Matrix sums = nn::take_matrix(device, detail::user_groups, 1);
    sum_rows(device, sums.rows, term.weights.count, term, nn::PutRow{{sums.data}});
    step.sum_over_ranks(sums);
    return sums.data;
  }

  /// The fifth of the users with the fewest popular items, the fifth with the most, and those between.
  static void group_users(nn::Matrix groups, const nn::Start& start) {
    const std::vector<std::int32_t> order = detail::from_niche_to_mainstream(start.events);
    std::fill_n(groups.data, groups.rows, 1.F);
    for (std::size_t i = 0; i < order.size() / 5; ++i) {
      groups(order[i], 0) = 0;
      groups(order[order.size() - 1 - i], 0) = 2;
    }
  }

  float memory_rate_, step_size_, mix_;
  nn::Weight groups_, running_, log_weights_;
};

}  // namespace cdib
