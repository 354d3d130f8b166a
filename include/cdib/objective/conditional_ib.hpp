#pragma once

#include <span>

#include "cdib/nn/contrast.hpp"
#include "cdib/objective/conformity.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib {

/// CDIB's conditional information bottleneck. Given the user, a view is pushed away from the original, yet must still
/// predict the same item:
///   beta CE(h~) + InfoNCE(h, e_u) - InfoNCE(h, h~)
class ConditionalIB {
 public:
  explicit ConditionalIB(const nn::Builder& builder) : conformity_(builder) {}

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    const Settings& settings = step.settings();
    const bool printed = settings.equations == Equations::paper;
    const auto nce = [&](const Tensor& other) {
      const nn::RowWeights weights = step.batch().window_weights;
      return printed ? nn::one_way_nce(original.last, other, weights) : nn::pooled_nce(original.last, other, weights);
    };
    // The authors' code has the view's two terms in the paper's ratio, but divided by beta.
    const double scale = settings.alpha2 / (printed ? 1 : settings.beta);

    step.add_loss("user_nce", settings.alpha2 * (printed ? 1 : 0.01), nce(conformity_(step)));
    for (const Encoded<Tensor>& view : views) {
      step.add_loss("view_prediction", scale * settings.beta, step.prediction_loss(view));
      step.add_loss("view_nce", -scale, nce(view.last));
    }
  }

 private:
  detail::Conformity conformity_;
};

}  // namespace cdib
