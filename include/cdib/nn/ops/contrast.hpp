#pragma once

#include "cdib/nn/ops/cross_entropy.hpp"

// Contrastive losses are cross-entropies in which the candidates are the batch's own rows.
namespace cdib::detail {

/// Row r's answer is candidate r, and rows without a weight are no candidates. With two copies of the rows, candidate
/// r + half is the row itself, which is listed as "seen" under an impossible bias.
struct ListCandidates {
  nn::RowWeights weights;
  int copies;
  int* numbers;
  int* selves;
  int* ones;
  float* shares;
  float* biases;

  CDIB_SHARED void operator()(int r, int /*c*/) const {
    const float weight = weights[r % weights.count];
    numbers[r] = r;
    selves[r] = (r + weights.count) % (copies * weights.count);
    ones[r] = 1;
    shares[r] = weight / static_cast<float>(copies);
    biases[r] = weight > 0 ? 0 : CrossEntropyOp::impossible;
  }
};

template <class Pass>
nn::CrossEntropy<Pass> pick_partners(const nn::Tensor<Pass>& pickers, const nn::Tensor<Pass>& partners,
                                     nn::RowWeights weights, int copies) {
  const int count = copies * weights.count;
  require_shape("a contrastive loss", partners, count, pickers.cols);
  auto& device = pickers.pass->device();
  const auto integers = [&] { return device.template take<int>(count); };
  const auto floats = [&] { return device.template take<float>(count); };
  const ListCandidates list{weights, copies, integers(), integers(), integers(), floats(), floats()};
  for_each(device, count, 1, list);
  return {{.states = pickers, .table = partners, .item_bias = list.biases},
          {{list.numbers, count}, {list.shares, count}, {list.selves, list.numbers, list.ones}}};
}

}  // namespace cdib::detail

namespace cdib::nn {

/// Each row of a picks its partner among the rows of b, by dot product. They must be two tensors.
template <class Pass>
CrossEntropy<Pass> one_way_nce(const Tensor<Pass>& a, const Tensor<Pass>& b, RowWeights weights) {
  return detail::pick_partners(a, b, weights, 1);
}

/// Each row of a and of b picks its partner among all the other rows of both, by dot product.
template <class Pass>
CrossEntropy<Pass> pooled_nce(const Tensor<Pass>& a, const Tensor<Pass>& b, RowWeights weights) {
  const Tensor<Pass> pickers = stack(a, b);
  CrossEntropy<Pass> loss = detail::pick_partners(pickers, stack(b, a), weights, 2);
  loss.logits.seen_bias = filled_column(row(a, 0), detail::CrossEntropyOp::impossible);
  return loss;
}

}  // namespace cdib::nn
