#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "cdib/head/softmax.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {

/// Inverse propensity scoring weighs each row by how rare its target is, and leaves the batch's mean weight at 1:
///   w_i = (c_i + 1)^-power
template <class Head = Softmax>
class Ips : public Head {
 public:
  using Declared = DeclarationOver<Ips, Head>;

  explicit Ips(const nn::Builder& builder)
      : Head(builder),
        weights_(builder.for_training().state("propensity_weights", builder.items(), 1, weights(builder))) {}

  template <class Step, class Pass>
  nn::Weighted<Pass> loss(const Step& step, const nn::Tensor<Pass>& states, nn::Outputs outputs) const {
    const nn::Targets& targets = step.batch().targets(outputs);
    const nn::Tensor<Pass> weights = nn::gather(step[weights_], targets.items);
    const nn::Tensor<Pass> typical =
        nn::mean(weights, targets.weights) / nn::mean(nn::filled_column(weights, 1), targets.weights);
    return {Head::loss(step, states, outputs), weights / nn::repeated(typical, weights.rows)};
  }

 private:
  /// As multiples of the commonest item's.
  static nn::Init weights(const nn::Builder& builder) {
    const double power = builder.setting("ips_power", 0.05, {0, 2},
                                         "exponent of the inverse popularity; 1: plain inverse propensity scoring");
    const double cap = builder.setting("ips_cap", 1e30, {1, 1e30}, "the largest weight, as a multiple of the least");
    return [power, cap](nn::Matrix weights, const nn::Start& start) {
      const std::vector<std::int64_t> counts = start.events.target_counts();
      const auto most = static_cast<double>(*std::max_element(counts.begin(), counts.end()) + 1);
      for (int item = 0; item < weights.rows; ++item)
        weights(item, 0) =
            static_cast<float>(std::min(cap, std::pow(most / static_cast<double>(counts[item] + 1), power)));
    };
  }

  nn::Weight weights_;
};

}  // namespace cdib
