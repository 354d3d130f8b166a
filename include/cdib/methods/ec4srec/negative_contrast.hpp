#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// Row r of the first of three sets is listed as "seen" by itself, and its answer is row r of the second.
struct ListThreeSets {
  nn::RowWeights weights;
  int *numbers, *ones;
  float* biases;

  CDIB_SHARED void operator()(int r, int /*c*/) const {
    numbers[r] = r;
    ones[r] = 1;
    biases[r] = weights[r % weights.count] > 0 ? 0 : CrossEntropyOp::impossible;
  }
};

/// The mean of the other rows, from that of all. A row that is alone takes its `fallback`.
struct MeanOfOthers {
  CDIB_SHARED auto operator()(auto mean, auto own, auto fallback, auto weight) const {
    const float alone = nn::is_positive(weight - 0.999F);
    return alone * fallback + (1 - alone) * (mean - weight * own) / (1 + alone - weight);
  }
};

/// The mean over rows of the cross-entropy of picking any other row of `negatives` among all other rows of the three
/// sets, by cosine over a temperature.
template <class Pass>
struct FindOtherNegatives {
  static constexpr float temperature = 0.1F;

  nn::Tensor<Pass> negatives, first, second;  // of unit length
  nn::RowWeights weights, even;               // in the loss; and alike, adding up to 1

  /// The kernel takes one answer a row. Another answer changes only the logit that is subtracted.
  nn::Tensor<Pass> minimise(float weight) const {
    Pass& pass = *first.pass;
    const int count = weights.count;
    const auto integers = [&] { return pass.device().template take<int>(3 * count); };
    const ListThreeSets list{weights, integers(), integers(), pass.device().template take<float>(3 * count)};
    for_each(pass.device(), 3 * count, 1, list);

    const nn::Tensor<Pass> pickers = 1 / temperature * negatives;
    const nn::Tensor<Pass> never = nn::tabulated(pass, 1, 1, Constant{CrossEntropyOp::impossible});
    const nn::CrossEntropy<Pass> pick_first{
        {pickers, nn::stack(negatives, nn::stack(first, second)), never, list.biases},
        {{list.numbers + count, count}, weights, {list.numbers, list.numbers, list.ones}}};
    const nn::Tensor<Pass> loss = pick_first.minimise(weight);
    const nn::Tensor<Pass> others = nn::map(MeanOfOthers{}, nn::column_means(negatives, even), negatives, first,
                                            nn::per_row(pass.constant({even.data, count, 1})));
    return loss + nn::mean(nn::row_sums(pickers * (first - others)), weights);
  }
};

}  // namespace cdib::detail
