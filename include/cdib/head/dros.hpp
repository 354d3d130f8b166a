#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "cdib/head/softmax.hpp"
#include "cdib/methods/dros/robust_errors.hpp"
#include "cdib/methods/dros/score_tiles.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
/// DROS adds the worst-case error over distributions of items near the training one:
///   R = logsumexp_i(q_i (s_i - [i = y])^2 / beta),   q_i = (fraction of i among the targets)^0.05
template <class Head = Softmax>
class Dros : public Head {
 public:
  using Declared = DeclarationOver<Dros, Head>;
  static constexpr bool reads_all_items = true;

  explicit Dros(const nn::Builder& builder)
      : Head(builder),
        alpha_(static_cast<float>(
            builder.setting("dros_weight", 0.1, {0, 1e9}, "weight of the distributionally robust term"))),
        nominal_(builder.for_training().state("nominal", builder.items(), 1, nominal(builder))) {}

  template <class Base, class Tensor>
  struct Loss {
    Base base;
    float alpha;
    Tensor states, table, nominal;
    nn::Targets targets;

    Tensor minimise(float weight) const {
      auto& device = states.pass->device();
      auto* tops = device.template take<float>(states.rows);
      auto* totals = device.template take<float>(states.rows);
      detail::differentiate_scores(states, table, [&](int first, nn::Matrix scores) {
        const detail::RobustErrors errors{scores, targets.items.data + first, nominal.data, tops + first,
                                          totals + first};
        max_rows(device, scores.rows, scores.cols, errors, nn::PutRow{{errors.tops}});
        sum_rows(device, scores.rows, scores.cols, detail::RobustExponential{errors}, nn::PutRow{{errors.totals}});
        for_each(device, scores.rows, scores.cols,
                 detail::RobustGradient{errors, targets.weights.data + first, weight * alpha});
      });
      const Tensor robust =
          nn::mean(nn::tabulated(*states.pass, states.rows, 1, detail::LogOfTotal{tops, totals}), targets.weights);
      return nn::detached(nn::mix(1, base.minimise(weight), alpha, robust));
    }
  };

  template <class Step, class Tensor>
  auto loss(const Step& step, const Tensor& states, nn::Outputs outputs) const {
    const auto base = Head::loss(step, states, outputs);
    return Loss<decltype(base), Tensor>{
        base, alpha_, states, step.item_table(), step[nominal_], step.batch().targets(outputs)};
  }

 private:
  static nn::Init nominal(const nn::Builder& builder) {
    const double beta = builder.setting("dros_beta", 1.0, {1e-6, 1e9},
                                        "temperature of the robust term; lower values stress the worst items");
    return [beta](nn::Matrix shares, const nn::Start& start) {
      const std::vector<std::int64_t> counts = start.events.target_counts();
      const auto total = static_cast<double>(start.events.targets() + shares.rows);
      for (int item = 0; item < shares.rows; ++item)
        shares(item, 0) = static_cast<float>(std::pow(static_cast<double>(counts[item] + 1) / total, 0.05) / beta);
    };
  }

  float alpha_;
  nn::Weight nominal_;
};

}  // namespace cdib
