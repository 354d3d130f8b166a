#pragma once

#include <cstddef>
#include <span>

#include "cdib/methods/ec4srec/negative_contrast.hpp"
#include "cdib/nn/nn.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib {
/// EC4SRec's objective, for pairs of positive views and then one negative view. InfoNCE pulls each pair together, and
/// the batch's negative views are drawn to one another, away from the first pair.
class SignedContrast {
 public:
  using Declared = Declaration<SignedContrast>;

  explicit SignedContrast(const nn::Builder& builder)
      : positive_(builder.setting("view_contrast", 0.1, {0, 1e9}, "weight of the InfoNCE between two views")),
        negative_(builder.setting("negative_contrast", 0.05, {0, 1e9}, "weight of the loss on the negative views")) {}

  template <class Step, class Pass>
  void operator()(Step& step, const Encoded<nn::Tensor<Pass>>& /*original*/,
                  std::span<const Encoded<nn::Tensor<Pass>>> views) const {
    if (views.size() < 3 || views.size() % 2 == 0)
      throw Error(detail::concat("SignedContrast needs pairs of views and one more, but got ", views.size()));
    // As in ViewContrast, a contrasted position weighs what its target does.
    const nn::RowWeights weights = step.batch().last.weights, even = step.batch().window_weights;
    for (std::size_t i = 0; i + 1 < views.size(); i += 2)
      step.add_loss(i == 0 ? "view_nce" : "further_nce", positive_,
                    nn::pooled_nce(views[i].last, views[i + 1].last, weights));
    step.add_loss("negative_nce", negative_,
                  detail::FindOtherNegatives<Pass>{nn::unit_rows(views.back().last), nn::unit_rows(views[0].last),
                                                   nn::unit_rows(views[1].last), weights, even});
  }

 private:
  double positive_, negative_;
};

}  // namespace cdib
