#pragma once

#include <span>

#include "cdib/nn/nn.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib {

/// The objective of CL4SRec and DuoRec, which pulls two views of a history together and leaves the original out. A
/// generator's only view is paired with the original.
class ViewContrast {
 public:
  using Declared = Declaration<ViewContrast>;

  explicit ViewContrast(const nn::Builder& builder)
      : weight_(builder.setting("view_contrast", 0.1, {0, 1e9}, "weight of the InfoNCE between two views")) {}

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    const Tensor& other = views.size() > 1 ? views[1].last : original.last;
    // A contrasted position has its target's weight, so the ratio to the prediction loss is the same under any
    // `positions`.
    step.add_loss("view_nce", weight_, nn::pooled_nce(views[0].last, other, step.batch().last.weights));
  }

 private:
  double weight_;
};

}  // namespace cdib
